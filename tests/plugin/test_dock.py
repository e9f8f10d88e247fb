"""The whole dock, working in named fields."""

import re
import shutil
from datetime import date

import pytest
from qgis.core import QgsProject, QgsRenderContext, QgsVectorLayer
from qgis.PyQt.QtCore import QItemSelectionModel, Qt
from qgis.PyQt.QtTest import QTest

from nds_plugin.agronomy.machines import Limits, Machine
from nds_plugin.agronomy.products import Product
from nds_plugin.agronomy.units import UNITS
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import ExportJob, Note
from nds_plugin.layers import results, runs
from nds_plugin.layers.inputs import layer_file
from nds_plugin.records.field import Field
from nds_plugin.records.log import read_log
from nds_plugin.reports.cab_sheet import rates_layer
from nds_plugin.ui.card_dialog import card_text
from nds_plugin.ui.export_dialog import ExportDialog
from nds_plugin.ui.log_dialog import LogDialog
from nds_plugin.ui.patch_table import VERDICT
from tests.fields import box, ground, spot, wgs84, write_notes, write_shapes
from tests.plugin.conftest import PARCELS, add_raster, nds, reopen, settle, type_into, wait_for
from tests.plugin.test_farm import visit

WEST, EAST = PARCELS
DITCH = box(140, 60, 160, 62)


def add_vector(path):
    return QgsProject.instance().addMapLayer(QgsVectorLayer(str(path), path.stem))


def click(dock, button):
    count = len(runs.run_folders())
    button.click()
    wait_for(lambda: len(runs.run_folders()) > count or dock.activity.message.is_problem)
    settle(dock)
    return layer_file(dock.zones.layer)


def select(dock, layers):
    view = dock._layer_tree
    view.selectionModel().clearSelection()
    for layer in layers:
        node = QgsProject.instance().layerTreeRoot().findLayer(layer)
        view.selectionModel().select(view.node2index(node), QItemSelectionModel.SelectionFlag.Select)


def stress_of(dock):
    settle(dock)
    return ground("stress", layer_file(dock.zones.layer))


def mark(dock, right, down, stress=False, cause="", remove=False):
    dock.marker.mark(Note(wgs84(spot(right, down)), stress, cause), remove)


def review(dock):
    dock.export.button.click()
    wait_for(lambda: dock.findChildren(ExportDialog) or dock.activity.message.is_problem)
    return dock.findChildren(ExportDialog)[-1]


def test_each_field_is_named_from_its_boundary_and_keeps_its_own_marks(dock, parcels):
    assert click(dock, dock.maps.detect).parts[-4:-1] == ("Crop stress", "East", "2026-07-14_detect")
    mark(dock, 205, 150, True, "water")
    mark(dock, 183, 30, True, "sulphur")  # before the first has been saved
    assert not stress_of(dock).contains(spot(205, 150))
    parcels.selectByIds([1])
    click(dock, dock.maps.detect)
    assert [dock.zones.layers.itemText(row) for row in (1, 2)] == [
        "Zones: East: Stress on 2026-07-14",
        "Zones: West: Stress on 2026-07-14",
    ]
    parcels.selectByIds([2])
    assert click(dock, dock.maps.predict).parts[-3] == "East"
    assert not stress_of(dock).contains(spot(205, 150))
    mark(dock, 205, 150, remove=True)
    assert stress_of(dock).contains(spot(205, 150))
    (marks, *_) = runs.showing(dock.zones.field().marks_file)
    assert [feature["cause"] for feature in marks.getFeatures()] == ["sulphur"]


def test_two_runs_of_one_field_and_day_are_told_apart(dock, parcels):
    click(dock, dock.maps.detect)
    click(dock, dock.maps.detect)
    second, first = runs.all_zones()
    assert second.name() == f"{first.name()}, run 2"
    assert runs.successor_of(layer_file(first).parent) == layer_file(second).parent.resolve()


def test_marks_that_are_edited_in_qgis_or_elsewhere_reach_the_zones(dock, parcels, tmp_path):
    folder = click(dock, dock.maps.detect).parent
    dock.marker.import_notes(add_vector(write_notes(tmp_path / "notes.gpkg", (spot(205, 150), 0, None))))
    assert not stress_of(dock).contains(spot(205, 150))
    (marks,) = runs.showing(dock.zones.field().marks_file)
    marks.startEditing()
    marks.deleteFeatures(marks.allFeatureIds())
    marks.commitChanges()
    assert stress_of(dock).contains(spot(205, 150))
    nds("mark", folder, tmp_path / "notes.gpkg")
    dock.export.button.click()
    assert "out of date" in dock.activity.message.plain
    wait_for(lambda: dock.zones.is_current)
    assert not stress_of(dock).contains(spot(205, 150))


def test_a_moved_project_restores_the_field_its_flights_product_and_unit(dock, parcels, tmp_path):
    project = QgsProject.instance()
    click(dock, dock.maps.detect)
    mark(dock, 205, 150, True, "nitrogen")
    settle(dock)
    dock.export.rates.show_product(Product("Mix", 24, 1.25), "lb N/ac")
    type_into(dock.export.rates.stress[0], "40")
    project.write()
    project.clear()
    dock.export.rates.show_product(Product(), None)
    moved = (tmp_path / "farm").rename(tmp_path / "moved")
    reopen(dock, moved / "farm.qgz")
    assert dock.flights.field.known.folder == moved / "Crop stress/East"
    assert [layer_file(picker.layer) for picker in dock.flights.chosen] == sorted(moved.glob("20*.tif"))
    assert dock.export.rates.read() == Rates(unit="lb N/ac", product=Product("Mix", 24, 1.25))
    assert dock.zones.is_current
    dock.teach.teach(name := f"{tmp_path.name} [x](y)")
    wait_for(lambda: not dock.activity.is_busy)
    model = results.models_folder() / f"{name}.safetensors"
    assert all(words in card_text(model) for words in ("taught with 1 ", r"\[x\]", "What it cannot see"))
    assert (dock.maps.model, dock.maps.models.findText(name) > 0) == (None, True)
    model.unlink()
    click(dock, dock.maps.predict)
    assert dock.zones.note.zoning.field_ha == pytest.approx(EAST.area / 10_000)


def test_the_next_field_in_the_ranking_keeps_the_machine_and_the_no_spray_layers(dock, paths, tmp_path):
    shapes = [WEST, EAST, box(5000, 0, 5100, 100)]
    layer = write_shapes(tmp_path / "parcels.gpkg", shapes, Name=["West", "<b>East", "Far"])
    nds("batch", layer, *(word for path in paths for word in ("--mosaic", path)), "--out", tmp_path / "out")
    dock.farm.open(tmp_path / "out/summary.gpkg")
    visit(dock, 0)
    settle(dock)
    assert dock.flights.field.name == "<b>East"
    settings = dock.zones.settings
    settings.machine.use(Machine("Hagie", 36, 4).with_limits(Limits(max_rate=100), UNITS["L/ha"]))
    add_vector(write_shapes(tmp_path / "ditch.gpkg", [DITCH]))
    settings.no_spray.setCheckedItems(["ditch"])
    type_into(settings.numbers["setback_m"], "20")
    type_into(settings.numbers["heading_deg"], "45")
    settle(dock)
    visit(dock, 2)
    wait_for(lambda: not dock.activity.is_busy)
    assert (dock.zones.layer, dock.export.button.isEnabled()) == (None, False)
    visit(dock, 1)
    settle(dock)
    drawn = dock.zones.note.zoning.settings
    assert (drawn.boom_m, drawn.setback_m, drawn.heading_deg, dock.flights.field.name) == (36, 20, None, "West")
    assert ground("no-spray", layer_file(dock.zones.layer)).contains(DITCH.buffer(19) & WEST.buffer(-0.1))
    dock.export.rates.unit.setCurrentText("gal/ac")
    type_into(dock.export.rates.stress[0], "12")
    dialog = review(dock)
    dialog.buttons.accepted.emit()
    assert "over the machine's maximum of 10.69" in dialog.problem.plain
    dialog.reject()


def test_the_cab_sheet_draws_the_rates_that_read_back_and_the_log_can_be_corrected(run, dock, parcels, tmp_path):
    zones = click(dock, dock.maps.detect)
    export = run(ExportJob(zones, tmp_path / "stick", "dji", Rates((120,), "L/ha", 30)))
    layer = rates_layer(export)
    context = QgsRenderContext()
    context.expressionContext().appendScope(layer.createExpressionContextScope())
    layer.renderer().startRender(context, layer.fields())
    areas = {}
    for feature in layer.getFeatures():
        context.expressionContext().setFeature(feature)
        colour = layer.renderer().symbolForFeature(feature, context).color().name()
        areas[colour] = areas.get(colour, 0) + feature.geometry().area() / 10_000
    layer.renderer().stopRender(context)
    assert sorted(areas.values()) == pytest.approx(sorted(part.area_ha for part in export.totals.areas))
    dock.review.log.click()
    dialog = dock.findChild(LogDialog)
    dialog.list.item(0).setCheckState(Qt.CheckState.Unchecked)
    dialog.reject()
    assert [entry.is_applied for entry in read_log(dock.zones.field())] == [False]


def test_the_dock_does_not_mark_while_the_marks_are_being_edited(dock, parcels):
    click(dock, dock.maps.detect)
    (marks,) = runs.showing(dock.zones.field().marks_file)
    marks.startEditing()
    mark(dock, 205, 150)
    assert "stop editing" in dock.activity.message.plain
    marks.rollBack()
    assert marks.featureCount() == 0


def test_settings_that_are_typed_for_the_next_field_go_to_that_field_alone(dock, parcels):
    boxes = dock.zones.settings.numbers
    type_into(boxes["heading_deg"], "90")
    type_into(boxes["check_strips"], "1")
    click(dock, dock.maps.detect)
    east = dock.zones.field()
    assert (east.record.guidance.heading_deg, len(east.record.guidance.strips)) == (90, 1)
    parcels.selectByIds([1])
    wait_for(lambda: dock.flights.field.name == "West")
    assert (dock.zones.layer, boxes["heading_deg"].text()) == (None, "")
    type_into(boxes["heading_deg"], "10")
    click(dock, dock.maps.detect)
    assert dock.zones.field().record.guidance.heading_deg == 10
    assert Field(east.folder).record.guidance == east.record.guidance


def test_picking_a_field_turns_to_its_zones_and_it_cannot_take_anothers_name(dock, parcels):
    click(dock, dock.maps.detect)
    parcels.selectByIds([1])
    click(dock, dock.maps.detect)
    dock.flights.ground.boundary.setLayer(None)
    dock.flights.field.setCurrentIndex(dock.flights.field.findText("East"))
    dock.flights.field.chosen.emit()
    settle(dock)
    assert dock.zones.field().name == "East"
    dock.export.rates.unit.setCurrentText("L/ha")
    type_into(dock.export.rates.stress[0], "100")
    dialog = review(dock)
    dialog.names["field"].setText("west")
    dialog.buttons.accepted.emit()
    assert "Another field is named west" in dialog.problem.plain
    dialog.reject()


def test_a_rate_that_was_typed_into_a_zone_never_takes_a_unit_unasked(dock, parcels):
    click(dock, dock.maps.detect)
    zones = dock.zones.layer
    zones.startEditing()
    zone = next(zones.getFeatures("class = 'stress'"))
    zones.changeAttributeValue(zone.id(), zones.fields().indexOf("rate"), 40.0)
    zones.commitChanges()
    assert "You edited these zones" in dock.zones.message.plain
    dock.export.rates.unit.setCurrentText("gal/ac")
    type_into(dock.export.rates.stress[0], "10")
    dialog = review(dock)
    assert "would be applied as up to 40 gal/ac" in dialog.questions.plain
    dialog.reject()


def test_an_unclear_number_is_still_refused_in_other_units(dock):
    settings = dock.zones.settings
    type_into(settings.numbers["setback_m"], "1,2,3")
    dock.header.units["ac"].trigger()
    with pytest.raises(NdsError):
        settings.read()


def test_a_threshold_that_is_typed_just_before_opening_another_field_is_kept(dock, parcels):
    east = click(dock, dock.maps.detect).parent
    parcels.selectByIds([1])
    west = click(dock, dock.maps.detect).parent
    dock.zones.sensitivity.level.selectAll()
    QTest.keyClicks(dock.zones.sensitivity.level, "70")
    dock.open_run(east)
    settle(dock)
    assert (dock.zones.field().name, dock.zones.note.zoning.settings.threshold) == ("East", 0.5)
    dock.open_run(west)
    settle(dock)
    assert (dock.zones.field().name, dock.zones.note.zoning.settings.threshold) == ("West", 0.3)


def test_a_note_that_is_typed_with_a_verdict_stays_with_its_patch(dock, parcels):
    click(dock, dock.maps.detect)
    page = dock.scouting
    page.table.selectRow(0)
    QgsProject.instance().removeMapLayer(next(runs.showing(dock.zones.field().marks_file)))
    page.note.setText("Lower leaves <b>fired</b>")
    page.confirm.click()
    settle(dock)
    assert (page.table.currentIndex().row(), page.note.text(), page.findings.isHidden()) == (1, "", True)
    page.table.selectRow(0)
    assert page.findings.label.text() == "Lower leaves <b>fired</b>"
    assert [marks.featureCount() for marks in runs.showing(dock.zones.field().marks_file)] == [1]
    assert not QgsProject.instance().layerTreeRoot().findLayer(parcels).isVisible()  # whose fill would hide the crop


def test_a_scouts_files_name_their_field(dock, parcels, tmp_path):
    click(dock, dock.maps.detect)
    dock.trip.send_to(tmp_path / "out")
    settle(dock)
    sheet = QgsVectorLayer(f"{tmp_path}/out/scouting_East_2026-07-14.xlsx|option:HEADERS=FORCE")
    assert (sheet.fields().names()[0], next(sheet.getFeatures())[0]) == ("Field", "East")


def test_a_length_in_feet_is_round_until_one_is_typed(dock):
    dock.header.units["ac"].trigger()
    setback = dock.zones.settings.numbers["setback_m"]
    setback.set_number(10)
    assert (setback.placeholderText(), setback.text(), setback.number()) == ("The field's, or 33 ft", "33", 10)
    type_into(setback, "33")
    assert setback.number() == pytest.approx(10.0584)


def test_the_spray_date_chooses_the_forecast(dock, parcels):
    assert dock.maps.spray_on == date(2026, 7, 24)
    dock.maps.spray_date.setDate(date(2026, 8, 2))
    click(dock, dock.maps.predict)
    assert dock.zones.run.title == "Forecast for 2026-08-03"
    assert "mostly today's map" in dock.findings.notes.plain


def test_a_later_flight_never_passes_for_the_one_that_is_shown(dock, own_run, paths, tmp_path):
    later = add_raster(shutil.copy(paths[-1], tmp_path / "2026-07-28.tif"))
    dock.open_run(own_run)
    settle(dock)
    drawn = [layer.name() for layer in QgsProject.instance().layerTreeRoot().checkedLayers()]
    assert (later.name() in drawn, paths[-1].name in drawn) == (False, True)


def test_a_note_and_a_cause_are_not_carried_to_the_next_field(dock, parcels):
    click(dock, dock.maps.detect)
    dock.scouting.note.setText("Ponded")
    dock.scouting.cause.setCurrentIndex(dock.scouting.cause.findData("water"))
    parcels.selectByIds([1])
    click(dock, dock.maps.detect)
    assert (dock.scouting.note.text(), dock.scouting.cause.currentData()) == ("", "nitrogen")


def test_an_older_run_says_that_its_field_has_a_newer_map(dock, paths):
    layers = list(map(add_raster, paths[1:]))
    dock.flights.choose(layers[:1])
    older = click(dock, dock.maps.detect).parent
    dock.flights.choose(layers)
    click(dock, dock.maps.detect)
    assert dock.findings.problem.plain == ""
    dock.open_run(older)
    settle(dock)
    assert "newer map, from the flight of 2026-07-14" in dock.findings.problem.plain


def test_a_later_flight_is_pointed_out_and_a_selection_during_a_job_is_not_lost(dock, paths):
    dock.show()
    layers = list(map(add_raster, paths))
    dock.flights.choose(layers[:2])
    click(dock, dock.maps.detect)
    select(dock, layers[2:])
    wait_for(lambda: "2026-07-14 is not among the flights" in dock.activity.message.plain)
    mark(dock, 205, 150)
    select(dock, layers)
    wait_for(lambda: len(dock.flights.chosen) == 3)
    dock.flights.choose(layers[1:])
    wait_for(lambda: "also flown on 19 Jun." in dock.flights.message.plain)


def test_a_refusal_goes_once_the_user_mends_it_and_shares_of_a_patch_are_listed(dock, own_run):
    dock.open_run(own_run)
    dock.marker.mark(Note(wgs84(box(150, 100, 205, 200)), True, "n"))
    dock.marker.mark(Note(wgs84(box(205, 100, 260, 150)), True, "water"))
    settle(dock)
    rows = dock.scouting.table.model()
    verdicts = [rows.item(row, VERDICT).text() for row in range(rows.rowCount())]
    assert any(re.fullmatch(r"\d\d% ✓ nitrogen; \d\d% ✗ water", verdict) for verdict in verdicts)
    dock.export.rates.unit.setCurrentText("kg N/ha")
    type_into(dock.export.rates.stress[0], "50")
    dock.export.button.click()
    wait_for(lambda: "needs a product" in dock.activity.message.plain and not dock.activity.is_busy)
    dock.export.rates.product.setCurrentText("Urea")
    assert dock.activity.message.plain == ""
