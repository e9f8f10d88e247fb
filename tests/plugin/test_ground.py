"""What the user tells the dock about the ground: its outline, an N-rich strip, what was planted, and pale blocks."""

import shutil

import pytest
import shapely
from qgis.core import QgsGeometry, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QMessageBox

from nds_plugin.jobs.measurement import Reference
from tests.fields import box, read_flight, wgs84, write_raster, write_shapes
from tests.planters import HEADING, log_lines
from tests.plugin.conftest import add_raster, answer, reopen, settle, wait_for
from tests.plugin.test_dock import add_vector, click

WEST, EAST = box(20, 20, 140, 130), box(150, 20, 270, 130)


def drawn(shape):
    return QgsGeometry.fromWkt(wgs84(shape))


def checked(dock):
    wait_for(lambda: "Checking" not in dock.flights.message.plain)
    assert not dock.flights.message.is_problem, dock.flights.message.plain


@pytest.fixture
def ground(dock, paths):
    dock.flights.choose([add_raster(paths[-1])])
    checked(dock)
    return dock.flights.ground


def test_a_found_outline_is_confirmed_corrected_and_remembered(dock, ground):
    outline = ground.outline
    assert "was found" in outline.label.text()
    outline.mine.click()
    whole = float(outline.label.text().split()[3])
    outline.cut.drawn.emit(drawn(box(130, 180, 230, 280)))
    click(dock, dock.maps.detect)
    assert dock.zones.run.boundary is not None
    assert dock.zones.note.zoning.field_ha == pytest.approx(whole - 1, abs=0.03)
    assert outline.label.text().startswith("The field remembers its outline")


def test_clicked_fields_join_and_another_can_then_be_chosen(dock, ground):
    outline = ground.outline
    outline.show_found((wgs84(WEST), wgs84(EAST)), None)
    assert "2 fields were found" in outline.label.text()
    outline.toggle(0)
    outline.toggle(1)
    (joined,) = outline.layer().getFeatures()
    assert joined.geometry().constGet().partCount() == 1
    outline.toggle(1)
    click(dock, dock.maps.detect)
    assert dock.zones.note.zoning.field_ha == pytest.approx(WEST.area / 10_000, abs=0.01)
    outline.another.click()
    checked(dock)
    assert "found" in outline.label.text()
    outline.show_found((wgs84(WEST), wgs84(EAST)), None)
    outline.toggle(1)
    checked(dock)
    assert (dock.flights.field.name, dock.flights.field.known) == ("Field 2", None)


def test_a_drawn_strip_is_the_reference_until_it_is_forgotten(dock, ground):
    ground.draw.drawn.emit(drawn(box(120, 200, 200, 270)))
    click(dock, dock.maps.detect)
    assert len(dock.zones.field().record.reference.shapes) == 1
    assert ground.reference.currentText() == "The field's own"
    ground.forget_strip.click()
    click(dock, dock.maps.detect)
    assert (dock.zones.field().record.reference, dock.zones.run.sufficiency.reference) == (None, Reference.BEST_CROP)


@pytest.mark.parametrize("form", ["swaths", "table"])
def test_a_planter_log_gives_the_field_its_varieties(form, dock, ground, tmp_path):
    swaths = [box(left, 0, left + 10, 300) for left in range(0, 300, 10)]
    log = write_shapes(tmp_path / "planted.gpkg", swaths, Variety=["Early"] * 15 + ["Late"] * 15)
    if form == "table":
        log = tmp_path / "planted.csv"
        log.write_text("\n".join([HEADING, *log_lines()]).replace("Früh", "Early"))
    ground.planting.setLayer(add_vector(log))
    click(dock, dock.maps.detect)
    assert set(dock.zones.field().record.varieties.names) == {"Early", "Late"}
    assert dock.zones.run.sufficiency.reference == Reference.EACH_PART


@pytest.mark.parametrize(("button", "is_treated"), [("variety", False), ("short", True)])
def test_an_unsure_block_is_answered_in_one_click(button, is_treated, dock, own_run):
    block = box(130, 210, 190, 270)
    write_shapes(own_run / "unsure.gpkg", [block], area_ha=[0.36], sufficiency=[0.86])
    dock.open_run(own_run)
    settle(dock)
    assert "0.36 ha outlined in white is pale, at 0.86" in dock.unsure.label.text()
    getattr(dock.unsure, button).click()
    settle(dock)
    assert dock.unsure.blocks == []
    treated = [shapely.from_wkt(zone.geometry().asWkt()) for zone in dock.zones.layer.getFeatures("class = 'stress'")]
    assert shapely.union_all(treated).contains(block.centroid) == is_treated
    dock.scouting.table.select(dock.scouting.table.patches[-1])
    dock.scouting.unmark.click()
    settle(dock)
    assert len(dock.unsure.blocks) == 1


def test_a_flight_of_band_files_is_shown_as_a_photo(dock, paths, tmp_path):
    rgb, valid, place = read_flight(paths[-1])
    names = [f"{paths[-1].stem}_{name}.tif" for name in ("red", "green", "blue")]
    files = [
        write_raster(tmp_path / name, band[None], nodata=0, **place)
        for name, band in zip(names, rgb * valid, strict=True)
    ]
    dock.flights.choose(list(map(add_raster, files)))
    click(dock, dock.maps.detect)
    drawn_rasters = [
        layer for layer in QgsProject.instance().layerTreeRoot().checkedLayers() if isinstance(layer, QgsRasterLayer)
    ]
    photo = drawn_rasters[0]
    red, green, blue = (photo.dataProvider().sample(photo.extent().center(), band)[0] for band in (1, 2, 3))
    assert (photo.name(), green > max(red, blue)) == ("Photo: 2026-07-14", True)


def pick(box, name):
    box.setCurrentIndex(box.findText(name, Qt.MatchFlag.MatchContains))
    box.activated.emit(box.currentIndex())


def test_a_drawing_is_not_left_behind_unasked(dock, parcels, paths, tmp_path):
    flights = dock.flights
    ground = flights.ground
    east = click(dock, dock.maps.detect).parent
    parcels.selectByIds([1])
    click(dock, dock.maps.detect)
    ground.boundary.setLayer(None)
    checked(dock)
    ground.outline.cut.drawn.emit(drawn(box(100, 20, 120, 40)))
    ground.draw.drawn.emit(drawn(box(60, 50, 100, 100)))
    drawing = ground.drawing
    other_flight = add_raster(shutil.copy(paths[-1], tmp_path / paths[-1].name))
    ways = [
        lambda: dock.open_run(east),
        lambda: pick(dock.zones.layers, "East"),
        lambda: flights.choose([other_flight]),
        lambda: dock.detect_on([other_flight]),
        lambda: ground.boundary.setLayer(parcels),
        lambda: ground.reference.setLayer(parcels),
        ground.outline.another.click,
        lambda: pick(flights.field, "East"),
    ]
    for leave in ways:
        asked = answer(QMessageBox.StandardButton.No)
        leave()
        assert "kept only by Detect" in asked[0]
        assert (ground.drawing, ground.chosen_layers()) == (drawing, [])
        assert (flights.field.name, dock.zones.field().name, len(flights.chosen)) == ("West", "West", 3)
    answer(QMessageBox.StandardButton.Yes)
    pick(flights.field, "East")
    assert (ground.has_drawing, flights.field.name, dock.zones.field().name) == (False, "East", "East")


def test_a_drawing_is_saved_with_the_project(dock, ground, tmp_path):
    project = QgsProject.instance()
    project.write()
    ground.outline.cut.drawn.emit(drawn(box(130, 180, 230, 280)))
    ground.draw.drawn.emit(drawn(box(60, 50, 100, 100)))
    drawing = ground.drawing
    assert project.isDirty()
    project.write()
    project.clear()
    assert not ground.has_drawing
    reopen(dock, tmp_path / "farm/farm.qgz")
    assert (ground.drawing, len(drawing.outline), len(drawing.strips)) == (drawing, 1, 1)
