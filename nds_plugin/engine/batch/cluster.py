"""Sharing the fields out among Dask's workers, here or on a cluster that sees the same files."""

import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager

from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, Worker, WorkerPlugin, as_completed
from distributed.system import MEMORY_LIMIT

from nds_plugin.engine.batch.work import RUNS_FOLDER, Outcome, Work, do_field
from nds_plugin.engine.stages import Report
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import BatchSettings
from nds_plugin.jobs.results import Progress
from nds_plugin.records.staging import clear_leftovers, staged

WORKER_BYTES = 2 * 2**30
LOOPBACK = "127.0.0.1"


def map_fields(fields: Sequence[Work], settings: BatchSettings, scheduler: str | None, report: Report) -> list[Outcome]:
    """In the order given. Dask does again whatever a worker that dies was doing."""
    with staged(settings.out / RUNS_FOLDER):
        pass  # makes the folder, or says why it cannot
    outcomes = {}
    with _client(scheduler, settings.device, len(fields)) as client:
        futures = client.map(_do_or_explain, fields, settings=settings, pure=False)
        numbers = {future.key: number for number, future in enumerate(futures)}
        for future in as_completed(futures, loop=client.loop):
            work = fields[numbers[future.key]]
            try:
                outcomes[numbers[future.key]] = future.result()
            except KilledWorker:
                outcomes[numbers[future.key]] = Outcome(
                    work.name, work.outline, "It stopped every worker that tried it."
                )
            except CancelledError as error:
                raise NdsError("The scheduler was lost: run the same command again to go on from here.") from error
            future.release()
            report(Progress(f"Mapped {len(outcomes)} of {len(fields)} fields", len(outcomes) / len(fields)))
    clear_leftovers(settings.out / RUNS_FOLDER)
    return [outcomes[number] for number in range(len(fields))]


def _do_or_explain(work: Work, settings: BatchSettings) -> Outcome:
    try:
        return do_field(work, settings)
    except Exception as error:
        logging.getLogger(__name__).exception("While mapping %s", work.name)
        return Outcome(work.name, work.outline, f"The engine met a fault of its own ({error!r}): please report it.")


@contextmanager
def _client(scheduler: str | None, device: str, fields: int) -> Iterator[Client]:
    if scheduler:
        try:
            client = Client(scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise NdsError(f"No Dask scheduler answers at {scheduler}: check the address.") from error
        with client:
            yield client
        return
    cards, cores = _cards(device), max(1, min(CPU_COUNT, MEMORY_LIMIT // WORKER_BYTES, fields))
    with (
        LocalCluster(
            n_workers=len(cards) or cores,
            threads_per_worker=max(1, cores // len(cards)) if cards else 1,  # reading keeps a card waiting
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            worker_dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        if cards:
            client.register_plugin(_OneCardEach(cards))
        yield client


def _cards(device: str) -> list[str]:
    if device == "cpu" or not shutil.which("nvidia-smi"):  # spares most users the wait for torch
        return []
    import torch

    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else list(map(str, range(count)))


class _OneCardEach(WorkerPlugin):
    def __init__(self, cards: list[str]) -> None:
        self.cards = cards

    def setup(self, worker: Worker) -> None:
        os.environ["CUDA_VISIBLE_DEVICES"] = self.cards[int(worker.name)]
