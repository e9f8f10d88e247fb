"""What the dock remembers, and the ways to look into a result."""

import shutil

import pytest
from qgis.core import QgsFeature, QgsGeometry, QgsProject, QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtTest import QTest

from nds_plugin.agronomy.units import Product
from nds_plugin.engine.batch.summary import write_summary
from nds_plugin.engine.batch.work import Work, do_field
from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import BatchSettings, ChangeJob, MapJob
from nds_plugin.jobs.results import read_run
from nds_plugin.jobs.zoning import ZoneSettings
from nds_plugin.layers import results, runs
from nds_plugin.layers.inputs import layer_file
from nds_plugin.layers.marks import Marks
from nds_plugin.ui.card_dialog import card_text
from nds_plugin.ui.export_panel import ExportPanel
from nds_plugin.ui.map_panel import MapPanel
from nds_plugin.ui.rate_table import RateTable
from nds_plugin.ui.teach_button import TeachButton
from nds_plugin.ui.worklist import Worklist
from nds_plugin.ui.zone_settings import ZoneSettingsBox
from tests.fields import box, flights, write_probability
from tests.plugin.conftest import add_raster, wait_for


def settle(panel, activity):
    wait_for(lambda: panel.is_current and activity.task is None)


def notes_layer(*notes):
    layer = QgsVectorLayer("Point?crs=EPSG:32615&field=Stress:string&field=cause:string", "notes", "memory")
    for right, down, *values in notes:
        note = QgsFeature(layer.fields())
        note.setGeometry(QgsGeometry.fromWkt(box(right, down, right + 1, down + 1).centroid.wkt))
        note.setAttributes(values)
        layer.dataProvider().addFeature(note)
    return layer


@pytest.fixture
def zones(detected, zones_panel, tmp_path):
    folder = shutil.copytree(detected, tmp_path / "run")
    zones_panel.take(results.add_run(folder, read_run(folder)))
    return zones_panel.layer


def test_the_slider_recolours_at_once_then_redraws_patches_and_zones(zones, zones_panel, activity):
    (probability,), (patches,) = map(QgsProject.instance().mapLayersByName, ("Probability of stress", "Stress patches"))
    raster = layer_file(probability).stat().st_mtime_ns
    zones_panel.sensitivity.setValue(80)
    assert probability.renderer().shader().rasterShaderFunction().colorRampItemList()[2].value == pytest.approx(0.2)
    settle(zones_panel, activity)
    zoning = zones_panel.note.zoning
    assert zoning.settings.threshold == 0.2
    assert sum(patch["area_ha"] for patch in patches.getFeatures()) == pytest.approx(zoning.stressed_ha, abs=0.001)
    assert layer_file(probability).stat().st_mtime_ns == raster


def test_what_is_new_is_the_forecast_less_the_detection(tmp_path):
    today, later = (
        write_probability(tmp_path / "a", [[0.9, 0.1, 0.1, 0.9]], 100),
        write_probability(tmp_path / "b", [[0.9, 0.6, 0.4, 0.1]], 100),
    )
    assert run(ChangeJob(later, today)).new_ha == 1


def test_feet_are_only_shown_and_machines_and_units_are_kept(qgis_app):
    first = ZoneSettingsBox()
    first.units.setCurrentIndex(first.units.findData("ac"))
    assert (first.numbers["boom_m"].text(), first.read().boom_m, first.read().min_area_ha) == ("78.74 ft", 24, 0.02)
    first.numbers["boom_m"].setValue(120)
    first.machine.save_as("Big / red")
    second = ZoneSettingsBox()
    assert (second.machine.names.currentText(), second.read().boom_m) == ("Big / red", 36.576)
    assert "120 ft boom" in second.title()
    second.numbers["boom_m"].setValue(90)
    assert second.machine.names.currentIndex() == 0
    second.machine.names.setCurrentText("Big / red")
    second.machine.names.activated.emit(1)
    assert second.read().boom_m == 36.576


def test_a_product_is_kept_but_never_a_rate_nor_another_products_analysis(qgis_app):
    first = RateTable()
    first.product.setCurrentText("My mix")
    first.nitrogen.setValue(20)
    first.stress[0].setValue(100)
    first.remember_product()
    second = RateTable()
    second.product.setCurrentIndex(second.product.findText("My mix"))
    assert (second.read().product, second.read().stress) == (Product("My mix", 20), ())
    second.product.setCurrentText("Other mix")
    assert second.read().product == Product("Other mix")


def test_notes_become_marks_once_and_only_if_all_are_clear(zones):
    notes = [(100, 100, "1", "Sulphur"), (150, 150, "1", "water"), (200, 200, "0", None), (9000, 0, "1", None)]
    with pytest.raises(NdsError, match="needs a 'stress' of 1 or 0"):
        Marks(zones).take_notes(notes_layer(*notes, (120, 120, "maybe", None)))
    assert [Marks(zones).take_notes(notes_layer(*notes)) for _ in range(2)] == [3, 0]
    assert [mark["stress"] for mark in runs.run_layer(zones, "marks.gpkg").getFeatures()] == [1, 0, 0]
    assert Marks(zones).take_notes(notes_layer((100, 100, "1", "disease"), (200, 200, "1", "Zinc"))) == 2
    marks = [(mark["stress"], mark["cause"]) for mark in runs.run_layer(zones, "marks.gpkg").getFeatures()]
    assert marks == [(0, "water"), (0, "disease"), (1, "zinc")]


def test_a_threshold_can_be_typed(zones_panel):
    box = zones_panel.settings.numbers["threshold"]
    box.selectAll()
    QTest.keyClicks(box, "0.35")
    assert (box.number(), zones_panel.sensitivity.value()) == (0.35, 65)


def test_a_dose_is_not_carried_to_another_run(zones, zones_panel, engine, activity, detected):
    panel = ExportPanel(engine, zones_panel, activity)
    panel.rates.stress[0].setValue(120)
    zones_panel.open(zones)
    assert panel.rates.stress[0].number() == 120
    zones_panel.open(results.add_run(detected, read_run(detected)))
    assert panel.rates.stress[0].number() is None


def test_a_moved_project_zones_again_and_teaches(field, zones_panel, activity, tmp_path):
    home, project = shutil.copytree(field, tmp_path / "farm"), QgsProject.instance()
    paths = sorted(home.glob("20*.tif"))
    for path in paths:
        add_raster(path)
    Marks(results.add_run(home / "run", run(MapJob(flights(paths), home / "run")))).take_notes(
        notes_layer((150, 150, "1", None))
    )
    project.write(str(home / "farm.qgz"))
    project.clear()
    project.read(str(home.rename(tmp_path / "moved") / "farm.qgz"))
    zones_panel.list_layers()
    zones_panel.open_shown()
    zones_panel.settings.numbers["boom_m"].setValue(36)
    settle(zones_panel, activity)
    assert layer_file(zones_panel.layer) == tmp_path / "moved/run/zones_2.gpkg"
    maps = MapPanel()
    TeachButton(zones_panel, maps, activity).teach(name := f"{tmp_path.name} [x](y)")
    wait_for(lambda: activity.task is None)
    assert "too few to test" in activity.message.plain
    assert (maps.model, maps.models.findText(name) > 0) == (None, True)
    model = results.models_folder() / f"{name}.safetensors"
    assert all(words in card_text(model) for words in ("taught with 1 ", r"\[x\]", "What it cannot see"))
    model.unlink()


def test_the_worklist_opens_each_fields_run(paths, zones_panel, activity, tmp_path):
    works = Work("Bad", problem="Its flights are lost."), Work("<b>North", flights(paths))
    worklist = Worklist(canvas := QgsMapCanvas(), zones_panel, activity)
    worklist.open(
        write_summary(
            [do_field(work, BatchSettings(tmp_path, zoning=ZoneSettings(0.7, 36))) for work in works], tmp_path
        )
    )
    assert [worklist.list.item(row).text().split(":")[0] for row in range(2)] == ["1. <b>North", "2. Bad"]
    for row, message in ((0, "<b>North. Stress on"), (1, "Bad: Its flights are lost."), (0, "<b>North. Stress on")):
        worklist.list.setCurrentRow(row)
        assert activity.message.plain.startswith(message)
        assert (zones_panel.layer is None) == bool(row)
    assert len(QgsProject.instance().layerTreeRoot().findGroups()) == 1
    assert (zones_panel.is_current, zones_panel.settings.read().boom_m) == (True, 36)
    canvas.stopRendering()
