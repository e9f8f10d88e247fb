import shutil

import pytest
import shapely
from qgis.core import QgsFeature, QgsGeometry, QgsLineString, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QPoint, QPointF, Qt
from qgis.PyQt.QtGui import QWheelEvent
from qgis.PyQt.QtWidgets import QApplication

from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import ExportJob
from nds_plugin.layers.inputs import layer_file, save_layer
from nds_plugin.layers.results import add_run
from nds_plugin.records.run import read_run
from nds_plugin.ui.rate_table import RateTable
from nds_plugin.ui.widgets import WheelGuard
from tests.fields import EPSG, NORTH, WEST, read_layer
from tests.plugin.conftest import wait_for

DITCH = shapely.LineString([(WEST + 100, NORTH), (WEST + 190, NORTH - 300)])


@pytest.fixture
def show_run(zones_panel, detected, tmp_path):
    def show(name="farm/run"):
        folder = shutil.copytree(detected, tmp_path / name)
        zones = add_run(folder, read_run(folder))
        zones_panel.take(zones)
        return zones

    return show


def choose(panel, zones):
    panel.layers.setLayer(zones)
    panel.layers.activated.emit(panel.layers.currentIndex())


def add_ditch(panel):
    layer = QgsVectorLayer(f"LineString?crs=EPSG:{EPSG}", "Ditch", "memory")
    feature = QgsFeature()
    feature.setGeometry(QgsGeometry.fromWkt(DITCH.wkt))
    layer.dataProvider().addFeature(feature)
    QgsProject.instance().addMapLayer(layer)
    panel.list_layers()
    return layer


def test_unsaved_edits_are_what_is_exported(run, show_run, tmp_path):
    zones = show_run()
    largest = max(zones.getFeatures(), key=lambda zone: zone.geometry().area())
    extent = zones.extent().buffered(10)
    zones.startEditing()
    zones.changeAttributeValue(largest.id(), zones.fields().indexOf("rate"), 33.0)
    zones.splitFeatures(QgsLineString([extent.xMinimum(), extent.xMaximum()], [extent.center().y()] * 2), False, False)
    run(ExportJob(save_layer(zones, tmp_path / "shown.gpkg"), tmp_path, rates=Rates((120,), "L/ha", 0), confirmed=True))
    zones.rollBack()
    rates = read_layer(tmp_path / "rx.shp").columns["rate"].tolist()
    assert rates.count(33) >= 2
    assert 120 in rates


def test_edited_zones_are_redrawn_only_on_a_click_and_are_kept(show_run, zones_panel):
    zones = show_run()
    zones.dataProvider().changeAttributeValues({1: {zones.fields().indexOf("rate"): 33.0}})
    zones_panel.settings.numbers["margin_m"].set_number(5)
    assert "You edited" in zones_panel.message.plain
    zones_panel.redraw.click()
    wait_for(lambda: zones_panel.is_current)
    assert zones_panel.layer is not zones
    assert zones.name().startswith("Edited by hand")


def test_a_moved_project_still_redraws_its_zones(show_run, zones_panel, tmp_path):
    project = QgsProject.instance()
    show_run()
    project.write(str(tmp_path / "farm/farm.qgz"))
    project.clear()
    project.read(str((tmp_path / "farm").rename(tmp_path / "moved") / "farm.qgz"))
    zones_panel.list_layers()
    choose(zones_panel, zones_panel.layers.layer(1))
    assert zones_panel.is_current
    zones_panel.settings.numbers["heading_deg"].set_number(45)
    assert not zones_panel.is_current
    wait_for(lambda: zones_panel.is_current)
    assert layer_file(zones_panel.layer) == tmp_path / "moved/run/zones_2.gpkg"
    assert zones_panel.note.zoning.settings.heading_deg == 45


def test_the_zones_on_the_map_are_the_ones_to_export(show_run, zones_panel):
    first, second = show_run("first"), show_run("second")
    choose(zones_panel, first)
    root = QgsProject.instance().layerTreeRoot()
    assert [root.findLayer(zones).isVisible() for zones in (first, second)] == [True, False]


def test_a_base_rate_asks_for_boom_wide_zones_on_every_run(show_run, zones_panel):
    first, _ = show_run("first"), show_run("second")
    zones_panel.suit_rates(2)
    assert not zones_panel.is_current
    choose(zones_panel, first)
    assert not zones_panel.is_current


def test_an_ab_line_and_a_setback_reach_new_runs_and_are_not_dropped_unasked(show_run, zones_panel):
    ditch = add_ditch(zones_panel)
    zones_panel.settings.no_spray.setCheckedItems(["Ditch"])
    zones_panel.settings.ab_line.setLayer(ditch)
    show_run()
    wait_for(lambda: zones_panel.is_current)
    zones = read_layer(layer_file(zones_panel.layer))
    assert 10 < shapely.distance(zones.geometries[zones.columns["class"] != "no-spray"], DITCH).min() < 12.1
    QgsProject.instance().removeMapLayer(ditch)
    zones_panel.list_layers()
    zones_panel.settings.numbers["margin_m"].set_number(5)
    wait_for(lambda: zones_panel.is_current)
    settings = zones_panel.note.zoning.settings
    assert (settings.margin_m, len(settings.no_spray), bool(settings.ab_line)) == (5, 1, True)
    assert "no-spray areas (1) and an AB line" in zones_panel.memory.label.text()
    zones_panel.memory.forgotten.emit("no-spray")
    wait_for(lambda: not zones_panel.note.zoning.settings.no_spray)


def test_scrolling_changes_no_rate_or_unit(qgis_app):
    table = RateTable()
    WheelGuard(table)
    table.unit.setCurrentText("L/ha")
    table.stress[0].set_number(120)
    keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    for box in (table.unit, table.stress[0]):
        QApplication.sendEvent(box, QWheelEvent(QPointF(5, 5), QPointF(), QPoint(), QPoint(0, -120), *keys, False))
    assert table.read() == Rates((120,), "L/ha")
