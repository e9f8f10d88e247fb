"""The work that the user is waiting for: its progress, Cancel, and how it ended."""

from collections.abc import Callable
from typing import Any

from qgis.PyQt.QtCore import QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QProgressBar, QPushButton, QVBoxLayout, QWidget

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Job
from nds_plugin.translation import tr
from nds_plugin.ui.widgets import Message, row
from nds_plugin.worker.engine import Engine
from nds_plugin.worker.task import Task, Work

QUICK_MS = 400  # a job that ends sooner shows no bar, which would only make the dock jump


class Activity(QWidget):
    """One job runs at a time. Any that is asked for meanwhile waits its turn."""

    busy_changed = pyqtSignal(bool)
    refused = pyqtSignal(object)  # with the NdsError

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine
        self._is_for_project = False
        self._waiting: list[Callable[[], None]] = []
        self._turn = QTimer(self, singleShot=True, interval=0, timeout=self._start_next)
        self._patience = QTimer(self, singleShot=True, interval=QUICK_MS, timeout=self._show_bar)
        self.task: Task | None = None
        self.bar = QProgressBar()
        self.cancel = QPushButton(tr("Cancel"))
        self.message = Message()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(row(self.bar, self.cancel))
        layout.addWidget(self.message)
        self.cancel.clicked.connect(self._cancel)
        self._set_task(None)

    @property
    def is_busy(self) -> bool:
        """Whether a job is running or waiting."""
        return self.task is not None or bool(self._waiting)

    def start(
        self, title: str, make_job: Callable[[], Job], on_result: Callable[[Any, Any], None], if_cancelled: str = ""
    ) -> None:
        """`on_result` gets the job and its result. A fault in making the job is shown like any other."""

        def begin() -> None:
            try:
                job = make_job()
                work = self._engine.work(job)
            except NdsError as error:
                self._refuse(error)
                self._set_task(None)
                return
            self.start_work(title, work, lambda result: on_result(job, result), if_cancelled)
            self._is_for_project = True

        self.drop_refusal()
        self._waiting.append(begin)
        self._start_next()

    def start_work(self, title: str, work: Work, on_result: Callable[[Any], None], if_cancelled: str = "") -> None:
        """Starts work that is no job of the engine's, such as setting that up."""
        task = self._engine.start_work(title, work, on_result)
        cancelled = NdsError(if_cancelled or tr("Cancelled. Nothing was saved."))
        task.progressChanged.connect(self._show_progress)
        task.stage_changed.connect(self._show_stage)
        task.ended.connect(self._finish)
        task.failed.connect(lambda error: self._refuse(error or cancelled))
        self._show_stage(tr("Starting"))
        self.bar.setValue(0)
        self._is_for_project = False
        self._set_task(task)

    def drop_refusal(self) -> None:
        """Takes the last refusal off show, as the user has gone on to mend it."""
        if self.message.is_problem and not self.is_busy:
            self.message.say()

    def when_free(self, go_on: Callable[[], None]) -> None:
        """Calls `go_on` once the jobs that were asked for before it have ended."""

        def take_turn() -> None:
            go_on()
            self.busy_changed.emit(self.is_busy)
            self._turn.start()

        self._waiting.append(take_turn)
        self._start_next()

    def leave_project(self) -> None:
        """Gives up any job, or its result would land in the next project. Setting up the engine goes on."""
        self._waiting.clear()
        if self.task and self._is_for_project:
            self.task.abandon()
            self._finish()
        self.message.say()

    def _start_next(self) -> None:
        if self._waiting and self.task is None:
            self._waiting.pop(0)()

    def _cancel(self) -> None:
        self._waiting.clear()
        if self.task:
            self.task.cancel()

    def _refuse(self, error: NdsError) -> None:
        self.message.refuse(error)
        self.refused.emit(error)

    def _finish(self) -> None:
        self._set_task(None)

    def _set_task(self, task: Task | None) -> None:
        self.task = task
        if task is None:
            self._show_bar()
        else:
            self._patience.start()
        self.busy_changed.emit(self.is_busy)
        self._turn.start()

    def _show_bar(self) -> None:
        for widget in (self.bar, self.cancel):
            widget.setVisible(self.task is not None)

    def _show_progress(self, percent: float) -> None:
        self.bar.setValue(round(percent))

    def _show_stage(self, stage: str) -> None:
        self.bar.setFormat(f"{tr(stage)}… %p%")
