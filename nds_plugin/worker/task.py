"""A QgsTask that does one piece of work, and tells its outcome on the main thread."""

from collections.abc import Callable
from typing import Any

from qgis.core import QgsTask
from qgis.PyQt.QtCore import pyqtSignal

from nds_plugin.jobs.errors import InternalError, NdsError
from nds_plugin.jobs.results import Progress
from nds_plugin.worker.process import CancelledError, IsCancelled, Report

Work = Callable[[Report, IsCancelled], object]


class Task(QgsTask):
    """`on_result` gets what `work` returns."""

    stage_changed = pyqtSignal(str)
    failed = pyqtSignal(object)  # with the NdsError, or None if it was cancelled
    ended = pyqtSignal()  # however it ended, and before its outcome is told

    def __init__(self, title: str, work: Work, on_result: Callable[[Any], None], hidden: bool) -> None:
        flags = QgsTask.Flag.CanCancel | QgsTask.Flag.CancelWithoutPrompt | QgsTask.Flag.Silent
        super().__init__(title, flags | QgsTask.Flag.Hidden if hidden else flags)
        self._work = work
        self._on_result = on_result
        self._result: object = None
        self._fault: NdsError | None = None
        self._abandoned = False

    def abandon(self) -> None:
        """Cancels, and tells nobody the outcome: whoever asked has moved on or is gone."""
        self._abandoned = True
        self.cancel()

    def run(self) -> bool:
        """On a thread of QGIS's pool."""
        try:
            self._result = self._work(self._report, self.isCanceled)
        except NdsError as error:
            self._fault = error
        except CancelledError:
            pass
        except Exception as error:  # noqa: BLE001 - an exception must not cross into QGIS's thread pool
            self._fault = InternalError.of(error)
        return self._result is not None

    def finished(self, succeeded: bool) -> None:
        """On the main thread."""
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
