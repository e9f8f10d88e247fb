import shutil

import processing
import pytest
from qgis.core import QgsApplication, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import Qt

from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import ExportJob, MarkJob
from nds_plugin.layers import farm
from nds_plugin.layers.fields import known_fields
from nds_plugin.layers.inputs import layer_file
from nds_plugin.processing.provider import Provider
from nds_plugin.settings import remember
from nds_plugin.ui.farm_imagery import ImageryDialog, farm_flights
from tests.fields import box, spot, write_notes, write_shapes
from tests.plugin.conftest import add_raster, settle, wait_for

PARCELS = {"West": box(20, 20, 150, 130), "<b>East": box(150, 20, 270, 280), "Far": box(5000, 0, 5100, 100)}


def visit(dock, row):
    """Clicks a row of the ranking."""
    dock.farm.table.clicked.emit(dock.farm.table.model().index(row, 1))


def cells(dock, heading):
    model = dock.farm.table.model()
    headings = [model.headerData(place, Qt.Orientation.Horizontal) for place in range(model.columnCount())]
    return [model.index(row, headings.index(heading)).data() for row in range(model.rowCount())]


def rank(dock):
    dock.farm.rank.click()
    wait_for(lambda: not dock.farm.activity.is_busy)
    return dock.farm.activity.message.plain


@pytest.fixture
def parcels(dock, paths, tmp_path):
    for path in paths:
        add_raster(path)
    path = write_shapes(tmp_path / "parcels.gpkg", list(PARCELS.values()), Name=list(PARCELS))
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(str(path), "Home farm"))
    dock.show()
    dock.header.rank.click()
    return layer


def test_one_click_ranks_the_farm_and_another_opens_a_field_whose_work_then_shows(run, dock, parcels, tmp_path):
    assert "1 of 3" in rank(dock)
    assert cells(dock, "Field") == ["<b>East", "West", "Far"]
    assert (cells(dock, "Stressed")[2], cells(dock, "Share")[2]) == ("Not mapped", "")
    visit(dock, 0)
    settle(dock)
    zones = layer_file(dock.zones.layer)
    assert dock.flights.field.name == "<b>East"
    assert cells(dock, "Scouted")[:2] == cells(dock, "Treated")[:2] == ["No", "No"]
    run(ExportJob(zones, tmp_path / "stick", rates=Rates((100,), "L/ha")))
    run(MarkJob(zones.parent, write_notes(tmp_path / "notes.gpkg", (spot(205, 150), 0, "water"))))
    remember("area_unit", "ac")
    dock.farm.hide()
    dock.farm.show_under_map()
    assert (cells(dock, "Scouted")[:2], cells(dock, "Treated")[1]) == (["1 mark", "No"], "No")
    assert cells(dock, "Treated")[0][0].isdigit()
    assert cells(dock, "Stressed")[0].endswith(" ac")
    dock.farm.table.sortByColumn(1, Qt.SortOrder.DescendingOrder)
    dock.farm.search.setText("a")
    assert cells(dock, "Field") == ["Far", "<b>East"]
    visit(dock, 0)
    wait_for(lambda: dock.zones.layer is None)
    assert "None of the imagery reaches" in dock.farm.activity.message.plain
    before = cells(dock, "Share")[1]
    rank(dock)
    assert float(cells(dock, "Share")[1].strip("%")) < float(before.strip("%")) - 5
    assert (len(farm.rankings()), len(known_fields())) == (1, 2)


def test_a_cancelled_ranking_keeps_what_it_finished_and_leaves_nothing_half_made(dock, parcels, tmp_path):
    dock.farm.rank.click()
    wait_for(lambda: any(tmp_path.glob("farm/Crop stress/West/West-*/run.json")))
    dock.farm.activity.cancel.click()
    wait_for(lambda: not dock.farm.activity.is_busy)
    rank(dock)
    assert len(list(tmp_path.glob("farm/Crop stress/*/*/run.json"))) == 2
    assert not list(tmp_path.rglob(".nds-partial*"))


def test_imagery_can_be_left_out_and_dated(dock, paths, tmp_path):
    for path in (paths[0], paths[1], shutil.copy(paths[2], tmp_path / "last.tif")):
        add_raster(path)
    dialog = ImageryDialog(dock, dock.engine)
    rows = {dialog.table.item(row, 0).text().split()[0]: row for row in range(3)}
    wait_for(lambda: dialog.table.item(rows[paths[1].stem], 1).text() == paths[1].stem)
    dialog.table.item(rows[paths[0].stem], 0).setCheckState(Qt.CheckState.Unchecked)
    dialog.table.item(rows["last"], 1).setText("soon")
    dialog.buttons.accepted.emit()
    assert dialog.problem.is_problem
    dialog.table.item(rows["last"], 1).setText("2026-07-15")
    dialog.buttons.accepted.emit()
    assert {flight.name: str(flight.date) for flight in farm_flights()} == {paths[1].stem: "None", "last": "2026-07-15"}


def test_processing_ranks_into_the_projects_own_fields(qgis_processing, dock, parcels, paths):
    provider = Provider(lambda: dock.engine)
    QgsApplication.processingRegistry().addProvider(provider)
    try:
        outputs = processing.run(
            "nds:batch", {"PARCELS": parcels, "FLIGHTS": list(map(str, paths[1:])), "MACHINE": "drone"}
        )
    finally:
        QgsApplication.processingRegistry().removeProvider(provider)
    assert [feature["field"] for feature in QgsVectorLayer(outputs["SUMMARY"]).getFeatures()] == [
        "<b>East",
        "West",
        "Far",
    ]
    assert (outputs["PROBLEMS"], [field.name for field in known_fields()]) == (1, ["<b>East", "West"])
