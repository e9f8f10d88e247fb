"""A QgsTask that supervises one job. It owns the staging folder, so a killed worker leaves nothing behind."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import QgsTask
from qgis.PyQt.QtCore import pyqtSignal

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.protocol import Workspace
from nds_plugin.jobs.requests import InspectJob, Job
from nds_plugin.jobs.results import Progress, Result
from nds_plugin.jobs.staging import staged
from nds_plugin.worker.process import CancelledError, Worker


class JobTask(QgsTask):
    stage_changed = pyqtSignal(str)
    failed = pyqtSignal(str)  # with no message if it was cancelled
    ended = pyqtSignal()  # however it ended, and before its outcome is told

    def __init__(
        self, title: str, job: Job, worker: Worker, interpreter: Path, cache: Path, on_result: Callable[[Any], None]
    ) -> None:
        flags = QgsTask.Flag.CanCancel | QgsTask.Flag.CancelWithoutPrompt | QgsTask.Flag.Silent
        super().__init__(title, flags | QgsTask.Flag.Hidden if isinstance(job, InspectJob) else flags)
        self.job, self._worker, self._interpreter, self._cache = job, worker, interpreter, cache
        self._on_result = on_result
        self._result: Result | None = None
        self._fault = ""
        self._abandoned = False

    def abandon(self) -> None:
        """Cancels, and tells nobody the outcome: whoever asked has moved on or is gone."""
        self._abandoned = True
        self.cancel()

    def run(self) -> bool:
        try:
            with staged(self.job.out) as staging:
                workspace = Workspace(staging, self._cache)
                result = self._worker.do(self.job, workspace, self._interpreter, self._report, self.isCanceled)
            self._result = result
        except NdsError as error:
            self._fault = str(error)
        except CancelledError:
            pass
        except Exception as error:  # noqa: BLE001 - an exception must not cross into QGIS's thread pool
            self._fault = f"The plugin met a fault of its own ({error!r}): please report it."
        return self._result is not None

    def finished(self, succeeded: bool) -> None:
        if self._abandoned:
            return
        self.ended.emit()
        if self._result is not None:
            self._on_result(self._result)
        else:
            self.failed.emit(self._fault)

    def _report(self, progress: Progress) -> None:
        self.stage_changed.emit(progress.stage)
        self.setProgress(100 * progress.fraction)
