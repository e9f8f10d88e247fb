import os
import shutil
import subprocess
import time

import pytest
from qgis.core import QgsLayerTreeModel, QgsProject, QgsRasterLayer, QgsSettings, QgsVectorLayer
from qgis.gui import QgsLayerTreeView, QgsMapCanvas
from qgis.PyQt.QtCore import QCoreApplication, QEvent, Qt, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QMessageBox

import build
from nds_plugin.settings import remember
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.dock import Dock
from nds_plugin.ui.flights_panel import FlightsPanel
from nds_plugin.ui.zones_panel import ZonesPanel
from nds_plugin.worker.engine import Engine
from nds_plugin.worker.environment import clean_environment
from tests.fields import box, write_shapes

PARCELS = (box(20, 20, 150, 130), box(150, 20, 270, 280))


def engine_python(*arguments):
    """Runs the engine's Python in the checkout, which must succeed, and returns what it printed."""
    command = os.environ["NDS_PYTHON"], *arguments
    return subprocess.check_output(command, cwd=build.ROOT, env=clean_environment(), text=True)


def nds(*arguments):
    """Runs the command, which must succeed."""
    engine_python("-c", "from nds_plugin.engine.cli import main; main()", *arguments)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        QCoreApplication.processEvents()
        time.sleep(0.01)


def add_raster(path):
    return QgsProject.instance().addMapLayer(QgsRasterLayer(str(path), path.stem))


def type_into(box, text):
    box.selectAll()
    QTest.keyClick(box, Qt.Key.Key_Delete)
    QTest.keyClicks(box, text)
    QTest.keyClick(box, Qt.Key.Key_Return)


def settle(dock):
    """Until the zones have caught up with everything."""
    wait_for(lambda: not dock.activity.is_busy and (dock.zones.is_current or dock.zones.message.is_problem))
    assert not dock.activity.message.is_problem, dock.activity.message.plain


def answer(button):
    """Clicks that button of the next question, and gives a list that will hold its text."""
    asked = []

    def look():
        box = QApplication.activeModalWidget()
        if isinstance(box, QMessageBox):
            asked.append(box.text())
            box.button(button).click()
        else:
            QTimer.singleShot(20, look)

    look()
    return asked


def shown(widget):
    yield widget
    widget.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    QgsProject.instance().clear()


@pytest.fixture(scope="session")
def engine(qgis_app):
    engine = Engine()
    yield engine
    engine.close()


@pytest.fixture(scope="session")
def run(engine):
    """Does a job in the worker, and returns its result."""
    return lambda job: engine.work(job)(lambda _: None, lambda: False)


@pytest.fixture(scope="session")
def field(tmp_path_factory):
    """A folder with three drawn flights, their label and their boundary."""
    folder = tmp_path_factory.mktemp("field")
    engine_python("-m", "tests.drawn", folder)
    return folder


@pytest.fixture(scope="session")
def detected(paths, tmp_path_factory):
    """The run folder of a plain `nds detect` on the drawn field."""
    out = tmp_path_factory.mktemp("runs") / "detect"
    nds("detect", *paths, "--out", out)
    return out


@pytest.fixture(autouse=True)
def fresh_settings(qgis_app):
    QgsSettings().remove("nds")
    remember("area_unit", "ha")


@pytest.fixture
def activity(engine):
    yield from shown(Activity(engine))


@pytest.fixture
def flights_panel(engine):
    canvas = QgsMapCanvas()
    for panel in shown(FlightsPanel(canvas, engine, lambda: None)):
        yield panel
        panel.shut_down()


@pytest.fixture
def zones_panel(activity):
    yield from shown(ZonesPanel(activity))


@pytest.fixture
def dock(engine, tmp_path):
    """The dock, with a canvas and a layer tree of its own, in a project that is saved in `tmp_path/farm`."""
    project = QgsProject.instance()
    (tmp_path / "farm").mkdir()
    project.write(str(tmp_path / "farm/farm.qgz"))
    canvas = QgsMapCanvas()
    canvas.resize(400, 400)
    tree = QgsLayerTreeView()
    model = QgsLayerTreeModel(project.layerTreeRoot(), tree)
    tree.setModel(model)
    dock = Dock(canvas, tree, engine)
    yield dock
    wait_for(lambda: dock.set_up.diagnosis)
    dock.activity.leave_project()
    dock.shut_down()
    canvas.stopRendering()
    for widget in (dock, tree, canvas):
        widget.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    project.clear()


@pytest.fixture
def parcels(dock, paths, tmp_path):
    """Two parcels under the same flights, which are chosen."""
    home = tmp_path / "farm"
    dock.flights.choose([add_raster(shutil.copy(path, home / path.name)) for path in paths])
    path = write_shapes(home / "parcels.gpkg", PARCELS, Name=["West", "East"])
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(str(path), path.stem))
    layer.select(2)
    dock.flights.ground.boundary.setLayer(layer)
    return layer


def reopen(dock, path):
    QgsProject.instance().read(str(path))
    dock.continuity.restore()
