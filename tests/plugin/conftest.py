import time

import pytest
from qgis.core import QgsProject, QgsRasterLayer, QgsSettings
from qgis.PyQt.QtCore import QCoreApplication, QEvent

from nds_plugin.settings import remember
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.flights_panel import FlightsPanel
from nds_plugin.ui.zones_panel import ZonesPanel
from nds_plugin.worker.engine import Engine


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        QCoreApplication.processEvents()
        time.sleep(0.01)


def add_raster(path):
    return QgsProject.instance().addMapLayer(QgsRasterLayer(str(path), path.stem))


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


@pytest.fixture(autouse=True)
def fresh_settings(qgis_app):
    QgsSettings().remove("nds")
    remember("area_unit", "ha")


@pytest.fixture
def activity(engine):
    yield from shown(Activity(engine))


@pytest.fixture
def flights_panel(engine):
    for panel in shown(FlightsPanel(engine, lambda: None)):
        yield panel
        panel.stop_checking()


@pytest.fixture
def zones_panel(activity):
    yield from shown(ZonesPanel(activity))
