"""The work that the user is waiting for: its progress, Cancel, and how it ended."""

from collections.abc import Callable
from typing import Any

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QProgressBar, QPushButton, QVBoxLayout, QWidget

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Job
from nds_plugin.translation import tr
from nds_plugin.ui.widgets import Message, row
from nds_plugin.worker.engine import Engine
from nds_plugin.worker.task import Task, Work


class Activity(QWidget):
    busy_changed = pyqtSignal(bool)

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine, self._is_for_project = engine, False
        self.task: Task | None = None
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
            work = self._engine.work(job := make_job())
        except NdsError as error:
            self.message.say(str(error), problem=True)
            return
        self.start_work(title, work, lambda result: on_result(job, result))
        self._is_for_project = True

    def start_work(self, title: str, work: Work, on_result: Callable[[Any], None], if_cancelled: str = "") -> None:
        task, cancelled = (
            self._engine.start_work(title, work, on_result),
            if_cancelled or tr("Cancelled. Nothing was saved."),
        )
        task.progressChanged.connect(self._show_progress)
        task.stage_changed.connect(self._show_stage)
        task.ended.connect(self._finish)
        task.failed.connect(lambda problem: self.message.say(problem or cancelled, problem=True))
        self._show_stage(tr("Starting"))
        self.bar.setValue(0)
        if self.message.is_problem:
            self.message.say()
        self._is_for_project = False
        self._set_task(task)

    def leave_project(self) -> None:
        """A job is given up, or its result would land in the next project. Setting up the engine goes on."""
        if self.task and self._is_for_project:
            self.task.abandon()
            self._finish()
        self.message.say()

    def _finish(self) -> None:
        self._set_task(None)

    def _set_task(self, task: Task | None) -> None:
        self.task = task
        self.bar.setVisible(task is not None)
        self.cancel.setVisible(task is not None)
        self.busy_changed.emit(task is not None)

    def _show_progress(self, percent: float) -> None:
        self.bar.setValue(round(percent))

    def _show_stage(self, stage: str) -> None:
        self.bar.setFormat(f"{tr(stage)}… %p%")
