"""The worker process, seen from QGIS: started on demand, kept warm, and killed to cancel all but a check."""

import os
import queue
import subprocess  # nosec B404
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from nds_plugin import ENGINE_PYTHON
from nds_plugin.bundled import PACKAGE
from nds_plugin.jobs.errors import Failure, NdsError, OutdatedEngineError, remedy
from nds_plugin.jobs.protocol import GIVE_UP, Workspace, from_line, to_line
from nds_plugin.jobs.requests import DatesJob, InspectJob, Job
from nds_plugin.jobs.results import Progress, Result
from nds_plugin.worker.environment import clean_environment

POLL_S = 0.05
GRACE_S = 2.5  # for a check to end by itself; a new worker takes longer than this to start
NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_OUT_OF_MEMORY = (-9, 0xC0000017, 0xC000012D)  # killed by Linux or macOS; and two statuses of Windows
Report = Callable[[Progress], None]
IsCancelled = Callable[[], bool]


class CancelledError(Exception):
    """The user gave the job up."""


class Worker:
    """It does one job at a time, and writes whatever it prints to `log`."""

    def __init__(self, log: Path) -> None:
        self.log = log
        self.process: subprocess.Popen[bytes] | None = None
        self._interpreter = Path()
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._turn = threading.Lock()

    def do(
        self, job: Job, workspace: Workspace, interpreter: Path, report: Report, is_cancelled: IsCancelled
    ) -> Result:
        """Blocks until the job ends, after any job that another thread is doing."""
        while not self._turn.acquire(timeout=POLL_S):
            if is_cancelled():
                raise CancelledError
        try:
            self._send(to_line(workspace) + to_line(job), interpreter)
            while isinstance(reply := self._receive(is_cancelled), Progress):
                report(reply)
        except BaseException:
            # Any new choice of flights ends a check, which changes no field and so is not worth a cold start.
            if not (isinstance(job, DatesJob | InspectJob) and is_cancelled() and self._gives_up()):
                self.stop()  # before the caller removes the folder that it is writing to
            raise
        finally:
            self._turn.release()
        if isinstance(reply, Failure):
            raise reply.error()
        return reply

    def stop(self) -> None:
        """Kills the process, if there is one."""
        process = self.process
        self.process = None
        if process:
            process.kill()
            with suppress(OSError):
                cast(IO[bytes], process.stdin).close()
            process.wait()

    def _send(self, lines: bytes, interpreter: Path) -> None:
        if not self.process or self.process.poll() is not None or interpreter != self._interpreter:
            self.stop()
            self.process = self._start(interpreter)
        _write(lines, self.process)

    def _gives_up(self) -> bool:
        """Asks the process to end its job, and tells whether it soon has."""
        deadline = time.monotonic() + GRACE_S
        if process := self.process:
            _write(GIVE_UP, process)
            with suppress(CancelledError, NdsError):
                while isinstance(self._receive(lambda: time.monotonic() > deadline), Progress):
                    pass
                return True
        return False

    def _start(self, interpreter: Path) -> "subprocess.Popen[bytes]":
        try:
            with self.log.open("wb") as log:
                process = subprocess.Popen(  # nosec B603
                    [interpreter, "-I", "-X", "utf8", PACKAGE / "launch.py"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=clean_environment(),
                    creationflags=NO_WINDOW,
                )
        except OSError as error:
            raise NdsError(f"{interpreter} does not start ({error.strerror}): choose another Python.") from error
        self._interpreter = interpreter
        self._replies = queue.SimpleQueue()
        threading.Thread(target=_forward, args=(process.stdout, self._replies), daemon=True).start()
        return process

    def _receive(self, is_cancelled: IsCancelled) -> Result | Progress | Failure:
        while not is_cancelled():
            with suppress(queue.Empty):
                line = self._replies.get(timeout=POLL_S)
                if not line.endswith(b"\n"):
                    raise self._cause_of_death()
                return cast(Result | Progress | Failure, from_line(line))
        raise CancelledError

    def _cause_of_death(self) -> NdsError:
        last_words = self.log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
        kind, _, detail = last_words.partition(": ")
        if kind == "OldPython":
            return _too_old(self._interpreter, detail)
        if kind in ("ModuleNotFoundError", "ImportError", "SyntaxError", "OSError"):
            return NdsError(f"{self._interpreter} cannot run the engine ({last_words}): {remedy(last_words)}.")
        status = self.process.wait() if self.process else 0
        cause = "perhaps for lack of memory" if status in _OUT_OF_MEMORY else f"with the code {status:#x}"
        return NdsError(
            f"The engine stopped unexpectedly, {cause}, and nothing was saved: try again. Its log is {self.log}."
        )


def _too_old(interpreter: Path, version: str) -> NdsError:
    fault = f"The engine runs on Python {version}, and this release needs {ENGINE_PYTHON}"
    if interpreter == Path(os.environ.get("NDS_PYTHON", "")):  # which would override a new engine too
        return NdsError(f"{fault}: name a newer Python in the variable NDS_PYTHON, or remove that variable.")
    return OutdatedEngineError(f"{fault}: click Update the engine, under Raster > Crop Stress > Engine.")


def _write(lines: bytes, process: "subprocess.Popen[bytes]") -> None:
    requests = cast(IO[bytes], process.stdin)
    with suppress(OSError, ValueError):  # if it has died or been stopped, its replies end, and that is reported
        requests.write(lines)
        requests.flush()


def _forward(replies: IO[bytes], inbox: "queue.SimpleQueue[bytes]") -> None:
    with replies:
        for line in replies:
            inbox.put(line)
    inbox.put(b"")
