"""The worker process: does the jobs that arrive on standard input, one at a time, until that closes."""

import importlib
import os
import queue
import threading
import traceback
from concurrent.futures import CancelledError
from typing import Any, BinaryIO

from nds_plugin.engine.process import tune_process
from nds_plugin.jobs.errors import Failure, InternalError, NdsError
from nds_plugin.jobs.protocol import GIVE_UP, from_line, to_line
from nds_plugin.jobs.results import Progress, Result


def main() -> None:
    """Serves until the pipe closes."""
    tune_process()
    requests, replies = _take_pipes()
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    given_up = threading.Event()
    threading.Thread(target=_listen, args=(requests, inbox, given_up), daemon=True).start()

    def send(message: Result | Progress | Failure) -> None:
        replies.write(to_line(message))
        replies.flush()

    def report(progress: Progress) -> None:
        if given_up.is_set():
            raise CancelledError
        send(progress)

    # Only now: on Windows, importing NumPy hangs while a thread waits on the real standard input (numpy#24290).
    # And torch first, whose DLLs can fail to load after another library's.
    importlib.import_module("torch")
    from nds_plugin.engine.pipeline import execute

    while True:
        workspace = inbox.get()
        job = inbox.get()
        try:
            send(execute(job, workspace, report))
        except CancelledError:
            send(Failure.of(NdsError("The job was given up.")))
        except NdsError as error:
            send(Failure.of(error))
        except Exception as error:  # noqa: BLE001 - the user must hear of it, and the next job must still run
            traceback.print_exc()
            send(Failure.of(InternalError.of(error)))
        if inbox.empty():  # while the user looks at the dock, get ready for the click
            importlib.import_module("nds_plugin.engine.inference.probability")


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Keeps the protocol to ourselves: whatever a library prints goes to the log."""
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def _listen(requests: BinaryIO, inbox: queue.SimpleQueue[Any], given_up: threading.Event) -> None:
    try:
        for line in requests:
            if line == GIVE_UP:
                given_up.set()
            else:
                given_up.clear()
                inbox.put(from_line(line))
    finally:
        os._exit(0)  # QGIS has gone, so stop even in the middle of a job
