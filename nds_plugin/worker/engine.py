"""The engine as the plugin uses it: one warm worker, its scratch space, and the tasks that are under way."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication
from qgis.PyQt import sip

from nds_plugin.jobs.requests import Job
from nds_plugin.worker.interpreter import find_interpreter
from nds_plugin.worker.process import Worker
from nds_plugin.worker.task import JobTask


class Engine:
    def __init__(self) -> None:
        self._scratch = Path(tempfile.mkdtemp(prefix="nds-"))
        self._cache = self.scratch_folder()
        self._tasks: list[JobTask] = []  # QGIS crashes if Python lets go of a running task
        self.worker = Worker(Path(QgsApplication.qgisSettingsDirPath(), "crop-stress-engine.log"))

    def scratch_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def start(self, title: str, job: Job, on_result: Callable[[Any], None]) -> JobTask:
        task = JobTask(title, job, self.worker, find_interpreter(), self._cache, on_result)
        self._tasks = [*self._live_tasks(), task]
        QgsApplication.taskManager().addTask(task)
        return task

    def close(self) -> None:
        for task in self._live_tasks():
            task.abandon()
        for task in self._live_tasks():
            if task.isActive():
                task.waitForFinished(3000)
        self.worker.stop()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _live_tasks(self) -> list[JobTask]:
        return [task for task in self._tasks if not sip.isdeleted(task)]
