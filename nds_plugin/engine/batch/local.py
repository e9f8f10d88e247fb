"""Sharing the fields out among processes on this computer, which talk over pipes and open no port."""

import multiprocessing
import os
import shutil
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from queue import SimpleQueue

import psutil
lazy import torch

from nds_plugin.engine.batch.one_field import do_field
from nds_plugin.engine.batch.work import Outcome, Work
from nds_plugin.engine.imagery.once import files_taken_as_unchanged
from nds_plugin.engine.process import tune_process
from nds_plugin.jobs.farm import BatchSettings

WORKER_BYTES = 2 * 2**30
FEW_FIELDS = 3  # so many are mapped sooner in turn, since each new process takes seconds to load its libraries
TRIES = 3
KILLED = "It stopped every worker that tried it."
_FOR_LIFE = ExitStack()  # of a worker's process, which serves one batch


class _Worker:
    """One process, which is started again if it dies. Apart, one's death spoils no other's field."""

    def __init__(self, variables: dict[str, str]) -> None:
        self._variables = variables
        self._pool = self._new_pool()

    def do(self, work: Work, settings: BatchSettings) -> Outcome:
        """Maps one field in this process."""
        for _ in range(TRIES):
            try:
                return self._pool.submit(do_field, work, settings).result()
            except BrokenProcessPool:
                self._pool = self._new_pool()
        return work.failed(KILLED)

    def close(self) -> None:
        """Ends the process."""
        self._pool.shutdown()

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (self._variables,))


def map_locally(works: Sequence[Work], settings: BatchSettings) -> Iterator[tuple[int, Outcome]]:
    """Each field's place in `works`, and its outcome, as they finish."""
    workers = list(map(_Worker, _worker_variables(settings.device, len(works))))
    idle: SimpleQueue[_Worker] = SimpleQueue()

    def do(number: int) -> tuple[int, Outcome]:
        worker = idle.get()
        try:
            return number, worker.do(works[number], settings)
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        for worker in workers:
            idle.put(worker)
            stack.callback(worker.close)
        threads = ThreadPoolExecutor(len(workers))
        stack.callback(threads.shutdown, cancel_futures=True)
        for future in as_completed([threads.submit(do, number) for number in range(len(works))]):
            yield future.result()


def _worker_variables(device: str, fields: int) -> list[dict[str, str]]:
    """A worker for each core, or two for each GPU, since reading would keep it waiting."""
    cores = os.process_cpu_count() or 1
    count = max(1, min(cores, psutil.virtual_memory().total // WORKER_BYTES, fields))
    if gpus := _gpus(device):
        return [{"CUDA_VISIBLE_DEVICES": gpu} for gpu in 2 * gpus][:count]
    return [{"OMP_NUM_THREADS": str(cores // count)}] * count


def _gpus(device: str) -> list[str]:
    if device == "cpu" or not shutil.which("nvidia-smi"):  # spares most users the wait for torch
        return []
    count = torch.cuda.device_count()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else list(map(str, range(count)))


def _start(variables: dict[str, str]) -> None:
    os.environ.update(variables)
    tune_process()
    _FOR_LIFE.enter_context(files_taken_as_unchanged())
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
