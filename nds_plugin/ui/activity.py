"""The job that the user is waiting for: its progress, Cancel, and how it ended."""

from collections.abc import Callable
from typing import Any

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QProgressBar, QPushButton, QVBoxLayout, QWidget

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Job
from nds_plugin.ui.widgets import Message, row, tr
from nds_plugin.worker.engine import Engine
from nds_plugin.worker.task import JobTask


class Activity(QWidget):
    busy_changed = pyqtSignal(bool)

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine
        self.task: JobTask | None = None
        self.bar = QProgressBar()
        self.cancel = QPushButton(tr("Cancel"))
        self.message = Message()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(row(self.bar, self.cancel))
        layout.addWidget(self.message)
        self.cancel.clicked.connect(lambda: self.task and self.task.cancel())
        self._set_task(None)

    def start(self, title: str, make_job: Callable[[], Job], on_result: Callable[[Any, Any], None]) -> None:
        """`on_result` gets the job and its result. A fault in making the job is shown like any other."""
        try:
            job = make_job()
            task = self._engine.start(title, job, lambda result: on_result(job, result))
        except NdsError as error:
            self._show_failure(str(error))
            return
        task.progressChanged.connect(self._show_progress)
        task.stage_changed.connect(self._show_stage)
        task.ended.connect(self._finish)
        task.failed.connect(self._show_failure)
        self._show_stage(tr("Starting"))
        self.bar.setValue(0)
        if self.message.is_problem:
            self.message.say()
        self._set_task(task)

    def abandon(self) -> None:
        if self.task:
            self.task.abandon()
        self.message.say()
        self._finish()

    def _finish(self) -> None:
        self._set_task(None)

    def _set_task(self, task: JobTask | None) -> None:
        self.task = task
        self.bar.setVisible(task is not None)
        self.cancel.setVisible(task is not None)
        self.busy_changed.emit(task is not None)

    def _show_progress(self, percent: float) -> None:
        self.bar.setValue(round(percent))

    def _show_stage(self, stage: str) -> None:
        self.bar.setFormat(f"{stage}… %p%")

    def _show_failure(self, message: str) -> None:
        self.message.say(message or tr("Cancelled. Nothing was saved."), problem=True)
