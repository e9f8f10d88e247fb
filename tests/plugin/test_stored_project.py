"""A project and settings of release 0.2.1 open whole. tests/stored/0.2.1/README.md says what they hold."""

import shutil

import pytest
from qgis.core import QgsProject, QgsSettings, QgsVectorLayer
from qgis.PyQt.QtCore import QSettings
from qgis.PyQt.QtTest import QTest

from nds_plugin import settings
from nds_plugin.agronomy.machines import Limits
from nds_plugin.agronomy.products import Product
from nds_plugin.agronomy.units import UNITS
from nds_plugin.layers import runs
from nds_plugin.layers.inputs import layer_file
from nds_plugin.records.field import field_of
from nds_plugin.records.run import RunFolder, read_run
from tests.fields import STORED, ground, read_layer
from tests.plugin.conftest import reopen, settle, type_into, wait_for
from tests.plugin.test_dock import click, review
from tests.plugin.test_farm import visit


@pytest.fixture
def farm(dock, tmp_path):
    home = shutil.copytree(STORED / "0.2.1/farm", tmp_path / "old")
    reopen(dock, home / "farm.qgs")
    return home


def test_the_project_opens_on_its_zones_and_exports_them_once_they_spare_the_weeds(dock, farm):
    assert all(layer.isValid() for layer in QgsProject.instance().mapLayers().values())
    assert [runs.is_edited(zones) for zones in runs.all_zones()].count(True) == 1
    assert (layer_file(dock.zones.layer).name, dock.zones.is_current) == ("zones_3.gpkg", True)
    assert [str(picker.shown_date()) for picker in dock.flights.chosen] == ["2026-07-02", "2026-07-08", "2026-07-14"]
    shown = dock.zones.settings.read()
    assert (shown.threshold, shown.boom_m, shown.setback_m, shown.check_strips) == (0.4, 36, 15, 1)
    dock.export.rates.unit.setCurrentText("L/ha")
    type_into(dock.export.rates.stress[0], "100")
    dock.export.button.click()
    wait_for(lambda: dock.activity.message.is_problem)
    assert "The zones treat 0.01 ha that scouts have ruled out" in dock.activity.message.plain
    QTest.qWait(200)  # in which nothing must happen by itself
    assert dock.activity.message.is_problem
    assert not dock.findings.redraw.isHidden()
    dock.findings.redraw.click()
    settle(dock)
    assert dock.zones.note.zoning.no_spray_ha == pytest.approx(1.1884, abs=0.01)
    dialog = review(dock)
    assert "short of sulphur" in dialog.questions.plain
    dialog.reject()


def test_its_runs_and_their_marks_join_the_field_at_the_next_detect(dock, farm):
    earlier = farm / "Crop stress/2026-07-14_detect"
    water = read_layer(earlier / "marks.gpkg").geometries[1]
    zones = click(dock, dock.maps.detect)
    field = dock.zones.field()
    assert (field.name, len(field.runs)) == ("Long Acre", 3)
    assert field_of(RunFolder.open(earlier)).record.id == field.record.id
    marks = read_layer(field.marks_file)
    assert {"nitrogen", "water", "sulphur", "weeds"} <= set(marks.columns["cause"])
    assert not ground("stress", zones).intersects(water.buffer(-3))
    assert dock.zones.note.zoning.no_spray_ha == pytest.approx(1.1884, abs=0.01)
    assert dock.zones.note.zoning.settings.ab_line
    dock.zones.open(runs.zones_of(farm / "Crop stress/2026-07-14_predict"))
    settle(dock)
    assert not ground("stress", layer_file(dock.zones.layer)).intersects(water.buffer(-3))


def test_its_ranking_opens_each_parcel(dock, tmp_path):
    dock.farm.open(shutil.copytree(STORED / "0.2.1/season", tmp_path / "season") / "summary.gpkg")
    for row in range(3):
        visit(dock, row)
        settle(dock)
        assert dock.zones.note.zoning.settings.threshold == 0.4
    assert len({zones.name() for zones in runs.all_zones()}) == 3


def test_its_machines_limits_products_and_units_are_kept(tmp_path):
    stored = QSettings(str(shutil.copy(STORED / "0.2.1/settings.ini", tmp_path)), QSettings.Format.IniFormat)
    for key in stored.allKeys():
        QgsSettings().setValue(key, stored.value(key))
    hagie = settings.current_machine()
    settings.remember_machine(hagie)  # which stores the new version
    trailed = settings.saved_machines()["Trailed 36/4 m"]
    assert (hagie.name, hagie.boom_m, trailed.section_m, settings.measures().area_unit) == ("Hagie", 27.432, 4, "ac")
    assert hagie.limits_in(UNITS["gal/ac"]) == Limits(*map(pytest.approx, (5, 40, 1200)))
    assert trailed.liquid == Limits(60, 450, 4000)
    assert list(settings.own_products().values()) == [Product("CAN", 27), Product("Liquid N 24", 24, 1.25)]


def test_a_version_1_zones_layer_opens(qgis_app):
    layer = QgsVectorLayer("Polygon", "zones", "memory")
    layer.setCustomProperty("nds/v1/zones", (STORED / "v1" / "zones_note.json").read_text())
    note = runs.zones_note(layer)
    assert (note.zoning, note.no_spray_layers) == (read_run(STORED / "v1").zoning, ("ditch_1",))
