"""Setting up, repairing and removing the engine. It is on show only while there is none, or when asked for."""

import platform
from dataclasses import replace
from pathlib import Path
from typing import cast

from qgis.core import Qgis
from qgis.PyQt.QtCore import QT_VERSION_STR, pyqtSignal
from qgis.PyQt.QtWidgets import QApplication, QCheckBox, QFileDialog, QGroupBox, QMenu, QPushButton, QVBoxLayout

from nds_plugin import __version__
from nds_plugin.installer import host, install
from nds_plugin.jobs.errors import NdsError, OutdatedEngineError
from nds_plugin.jobs.requests import DoctorJob
from nds_plugin.jobs.results import Diagnosis
from nds_plugin.settings import remember
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.widgets import Message, ask, primary, row
from nds_plugin.worker.engine import Engine
from nds_plugin.worker.interpreter import HOME_NAME, chosen_interpreter, engine_home, remember_interpreter
from nds_plugin.worker.process import IsCancelled, Report

LOG_LINES = 40


class EnginePanel(QGroupBox):
    """It takes the place of the steps while it is wanted."""

    examined = pyqtSignal(str)  # the device; none if the engine does not work
    wanted = pyqtSignal(bool)  # whether it should be on show

    def __init__(self, engine: Engine, activity: Activity) -> None:
        super().__init__(tr("Engine"))
        self._engine = engine
        self._activity = activity
        self._is_outdated = False
        self.diagnosis: Diagnosis | None = None
        self.message = Message()
        self.cuda = QCheckBox()
        self.set_up = primary("")
        self.more = QPushButton(tr("More"))
        self.copy = QPushButton(tr("Copy diagnostics"))
        self.back = QPushButton(tr("Back"))
        menu = QMenu(self)
        self.more.setMenu(menu)
        menu.addAction(tr("Keep it in another folder…"), self._choose_home)
        menu.addAction(tr("Set up from a folder of wheels…"), self._install_offline)
        menu.addAction(tr("Use an existing Python…"), self._choose_interpreter)
        menu.addAction(tr("Remove the engine…"), self._remove)
        layout = QVBoxLayout(self)
        for widget in (self.message, self.cuda, self.set_up):
            layout.addWidget(widget)
        layout.addLayout(row(self.more, self.copy, self.back))
        layout.addStretch()
        self.cuda.hide()
        self.cuda.toggled.connect(self._describe)
        self.set_up.clicked.connect(lambda: self.start_setting_up())
        self.copy.clicked.connect(self._copy_diagnostics)
        self.back.clicked.connect(lambda: self.wanted.emit(False))
        activity.busy_changed.connect(self._show_busy)
        self._engine.start_work("", lambda *_: install.suitable_card(), self._offer_gpu, hidden=True)

    def examine(self) -> None:
        """Has the engine check itself, and shows the panel if it does not work."""
        self.diagnosis = None
        self._is_outdated = False
        try:
            task = self._engine.start(tr("Starting the engine"), DoctorJob(self._engine.scratch_folder()), self._take)
            task.failed.connect(self._take_failure)
            self.wanted.emit(False)
        except NdsError as error:
            self._take(Diagnosis((), problem=str(error) if chosen_interpreter() else None))
        self._describe()

    def start_setting_up(self, wheels: Path | None = None) -> None:
        """Installs or repairs the engine, from the network or from a folder of `wheels`."""
        self._activity.message.say()
        plan = replace(self._plan(), wheels=wheels)
        check = DoctorJob(self._engine.scratch_folder())

        def work(report: Report, is_cancelled: IsCancelled) -> Path:
            def examine(python: Path) -> Diagnosis:
                return cast(Diagnosis, self._engine.work(check, python)(lambda _: None, is_cancelled))

            self._engine.worker.stop()  # after a failed try it holds files in the folder that is about to be cleared
            return install.install(plan, examine, report, is_cancelled)

        def done(python: Path) -> None:
            self._use("")
            self._activity.message.say(tr("The engine is ready. Choose your flights, or try the sample field."))

        self._activity.start_work(tr("Setting up the engine"), work, done, tr("Paused. Set up goes on from here."))

    def _plan(self) -> install.Plan:
        return host.plan_for(engine_home(), cuda=self.cuda.isChecked())

    def _take_failure(self, error: NdsError | None) -> None:
        self._is_outdated = isinstance(error, OutdatedEngineError)
        if self._is_outdated and install.is_for_cuda(engine_home()):
            self.cuda.setChecked(True)
        self._take(Diagnosis((), problem=str(error) if error else None))

    def _take(self, diagnosis: Diagnosis) -> None:
        self.diagnosis = diagnosis
        self.cuda.setChecked(self.cuda.isChecked() or "NVIDIA" in diagnosis.device)  # so that Repair keeps it
        if not diagnosis.device:
            self.wanted.emit(True)
        self._describe()
        self.examined.emit(diagnosis.device)

    def _describe(self) -> None:
        plan = self._plan()
        problem = self.diagnosis and self.diagnosis.problem
        if self._is_outdated:
            self.set_up.setText(tr("Update the engine"))
        else:
            self.set_up.setText(tr("Repair the engine") if chosen_interpreter() else tr("Set up the engine"))
        size = tr("That downloads about {0:g} GB, once, and needs {1:g} GB free in {2}. It needs no administrator.")
        state = (
            tr("The engine is {0}.").format(chosen_interpreter())
            if chosen_interpreter()
            else tr("The maps are made by an engine that must be set up first.")
        )
        self.message.say(
            problem or state, size.format(plan.download_gb, plan.disk_gb, plan.home), problem=bool(problem)
        )

    def _offer_gpu(self, name: str) -> None:
        self.cuda.setText(tr("Use the {0}").format(name))
        self.cuda.setToolTip(tr("A larger download. The built-in model takes only seconds without it."))
        self.cuda.show()

    def _show_busy(self, busy: bool) -> None:
        for widget in (self.set_up, self.more, self.cuda):
            widget.setEnabled(not busy)

    def _use(self, python: str) -> None:
        remember_interpreter(python)
        self.examine()

    def _choose_home(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, tr("Choose where to keep the engine")):
            remember("engine_home", str(Path(folder, HOME_NAME)))
            self._describe()

    def _install_offline(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, tr("Choose the folder of wheels")):
            self.start_setting_up(Path(folder))

    def _choose_interpreter(self) -> None:
        title = tr("Choose the Python that has the engine's libraries")
        # A virtual environment's Python is a link, and is that environment only under the link's own name.
        if path := QFileDialog.getOpenFileName(self, title, options=QFileDialog.Option.DontResolveSymlinks)[0]:
            self._use(path)

    def _remove(self) -> None:
        home = engine_home()
        if not ask(self, self.title(), tr("Remove the engine in {0}? Your maps and models stay.").format(home)):
            return
        self._engine.worker.stop()

        def done(is_gone: bool) -> None:
            self.examine()
            left = tr("Part of {0} is in use: close other QGIS windows, then remove it again.").format(home)
            self._activity.message.say(tr("The engine is removed.") if is_gone else left, problem=not is_gone)

        self._activity.start_work(tr("Removing the engine"), lambda *_: install.remove(home), done)

    def _copy_diagnostics(self) -> None:
        log = self._engine.worker.log
        found = self.diagnosis or Diagnosis((tr("The engine has not answered yet."),))
        tail = log.read_text(encoding="utf-8", errors="replace").splitlines()[-LOG_LINES:] if log.exists() else []
        host = f"Crop Stress {__version__}, QGIS {Qgis.version()}, Qt {QT_VERSION_STR}, {platform.platform()}"
        lines = (
            host,
            f"Engine: {chosen_interpreter()}",
            *found.lines,
            found.problem,
            self._activity.message.plain,
            *tail,
        )
        QApplication.clipboard().setText("\n".join(filter(None, lines)).replace(str(Path.home()), "~"))
        self.copy.setText(tr("Copied"))
