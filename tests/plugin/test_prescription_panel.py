import json
import shutil

import pytest
from qgis.core import QgsLineString, QgsProject

from nds_plugin.engine.pipeline import run
from nds_plugin.engine.vectors import read_polygons
from nds_plugin.jobs.codec import decode
from nds_plugin.jobs.requests import ExportJob, Rates
from nds_plugin.jobs.results import Run
from nds_plugin.layers.inputs import layer_file, save_zones
from nds_plugin.layers.results import add_run
from tests.plugin.conftest import wait_for


@pytest.fixture
def show_run(prescription_panel, detected, tmp_path):
    def show(name="farm/run"):
        folder = shutil.copytree(detected, tmp_path / name)
        zones = add_run(folder, decode(Run, json.loads((folder / "run.json").read_text())))
        prescription_panel.zones.setLayer(zones)
        return zones

    return show


def test_unsaved_edits_are_what_is_exported(show_run, tmp_path):
    zones = show_run()
    largest = max(zones.getFeatures(), key=lambda zone: zone.geometry().area())
    extent = zones.extent().buffered(10)
    zones.startEditing()
    zones.changeAttributeValue(largest.id(), zones.fields().indexOf("rate"), 33.0)
    zones.splitFeatures(QgsLineString([extent.xMinimum(), extent.xMaximum()], [extent.center().y()] * 2))
    run(ExportJob(save_zones(zones, tmp_path), tmp_path, rates=Rates(120, "L/ha")))
    zones.rollBack()
    rates = read_polygons(tmp_path / "rx.shp").columns["rate"].tolist()
    assert rates.count(33) >= 2
    assert 120 in rates


def test_a_moved_project_still_redraws_its_zones(show_run, prescription_panel, activity, tmp_path):
    project = QgsProject.instance()
    show_run()
    project.write(str(tmp_path / "farm/farm.qgz"))
    project.clear()
    project.read(str((tmp_path / "farm").rename(tmp_path / "moved") / "farm.qgz"))
    prescription_panel.offer_only_zones()
    prescription_panel.zones.setCurrentIndex(1)
    prescription_panel.machine.heading.setValue(45)
    assert not prescription_panel.export.isEnabled()
    prescription_panel.redraw.click()
    wait_for(lambda: activity.task is None)
    assert layer_file(prescription_panel.zones.currentLayer()) == tmp_path / "moved/run/zones_2.gpkg"
    assert prescription_panel.note.zoning.settings.heading_deg == 45
    assert prescription_panel.export.isEnabled()


def test_the_zones_on_the_map_are_the_ones_to_export(show_run, prescription_panel):
    first, second = show_run("first"), show_run("second")
    root = QgsProject.instance().layerTreeRoot()
    prescription_panel.zones.setLayer(first)
    assert [root.findLayer(zones).isVisible() for zones in (first, second)] == [True, False]


def test_a_base_rate_asks_for_boom_wide_zones_on_every_run(show_run, prescription_panel):
    first, _ = show_run("first"), show_run("second")
    prescription_panel.base_rate.setValue(30)
    assert not prescription_panel.export.isEnabled()
    prescription_panel.zones.setLayer(first)
    assert not prescription_panel.export.isEnabled()
