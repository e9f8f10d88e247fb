import shutil
from datetime import date

import numpy as np
import pytest
import rasterio
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsDateTimeRange,
    QgsProject,
    QgsRasterLayer,
    QgsRasterRange,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDate, QDateTime, QTime
from qgis.PyQt.QtWidgets import QMessageBox

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import MapJob
from nds_plugin.layers.inputs import read_flight
from nds_plugin.ui.bands_dialog import BandsDialog
from tests import fields
from tests.plugin.conftest import add_raster, answer, wait_for


def checked(panel):
    wait_for(lambda: "Checking" not in panel.message.plain)
    return panel.message.plain


def test_what_is_set_only_in_the_project_reaches_the_engine(run, flights_panel, paths, detected, tmp_path):
    for number, path in enumerate(paths):
        rgb, valid, place = fields.read_flight(path)
        bands = np.where(valid, rgb[::-1], np.uint16([900, 901, 902])[:, None, None])
        layer = add_raster(fields.write_raster(tmp_path / f"{9 - number}.tif", bands, transform=place["transform"]))
        layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32615"))
        layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(900, 999)])
        layer.renderer().setRedBand(3)
        layer.renderer().setBlueBand(1)
        noon = QDateTime(QDate.fromString(path.stem, "yyyy-MM-dd"), QTime(12, 0))
        layer.temporalProperties().setMode(Qgis.RasterTemporalMode.FixedTemporalRange)
        layer.temporalProperties().setFixedTemporalRange(QgsDateTimeRange(noon, noon))
        layer.temporalProperties().setIsActive(True)
    flights_panel.follow(list(QgsProject.instance().mapLayers().values()))
    run(MapJob(flights_panel.inputs()[0], tmp_path / "run"))
    assert [str(picker.shown_date()) for picker in flights_panel.chosen] == [path.stem for path in paths]
    assert fields.agreement(tmp_path / "run", detected) >= 0.99


def test_unknown_bands_are_asked_for_once_and_then_shown_in_true_colour(flights_panel, paths, tmp_path):
    layers = []
    for path in paths[1:]:
        rgb, valid, place = fields.read_flight(path)
        bands = np.uint16([*rgb[::-1], rgb[1] + 9, rgb[1] + 50]) * valid
        layers.append(add_raster(fields.write_raster(tmp_path / path.name, bands, **place)))
    flights_panel.follow(layers)
    assert "bands" in checked(flights_panel)
    picker = flights_panel.latest
    assert picker.bands.text() == "Bands?"
    picker.bands.click()
    dialog = picker.findChild(BandsDialog)
    for box, name in zip(dialog.bands, ("blue", "green", "green", "not used", "not used"), strict=True):
        box.setCurrentText(name)
    dialog.buttons.accepted.emit()
    assert "named green" in dialog.message.plain
    dialog.bands[2].setCurrentText("red")
    dialog.encoding.setCurrentIndex(1)
    dialog.buttons.accepted.emit()
    checked(flights_panel)
    assert not flights_panel.message.is_problem, flights_panel.message.plain
    assert [other.bands.text() for other in flights_panel.chosen] == ["RGB", "RGB"]
    centre = picker.thumbnail.pixmap().toImage().pixelColor(13, 8)
    assert centre.green() > max(centre.red(), centre.blue())


def test_a_file_for_each_band_makes_one_flight(flights_panel, activity, paths, tmp_path):
    for path in paths[1:]:
        rgb, valid, place = fields.read_flight(path)
        for band, name in zip(rgb * valid, ("red", "green", "blue"), strict=True):
            add_raster(fields.write_raster(tmp_path / f"{path.stem}_{name}.tif", band[None], nodata=0, **place))
    flights_panel.follow(list(QgsProject.instance().mapLayers().values()))
    wait_for(lambda: len(flights_panel.chosen) == 2)
    assert [len(flight.files) for flight in flights_panel.inputs()[0]] == [3, 3]
    checked(flights_panel)
    assert [picker.bands.text() for picker in flights_panel.chosen] == ["RGB", "RGB"]


def test_an_undated_flight_shows_no_date_not_todays(flights_panel, paths, tmp_path):
    flights_panel.show()
    flights_panel.follow([add_raster(paths[-1])])
    flights_panel.follow([add_raster(shutil.copy(paths[-1], tmp_path / "ortho.tif"))])
    checked(flights_panel)
    assert flights_panel.latest.date.text() == "No date"


def test_a_typed_date_outlasts_checks_and_new_layers(flights_panel, paths):
    flights_panel.follow(list(map(add_raster, paths)))
    flights_panel.chosen[0].date.setDate(QDate(2025, 6, 1))
    add_raster(paths[0].with_name("label.tif"))
    flights_panel.hide_results()
    assert "different seasons" in checked(flights_panel)
    assert flights_panel.inputs()[0][0].date == flights_panel.chosen[0].shown_date() == date(2025, 6, 1)


def test_looking_at_one_layer_keeps_the_choice_and_removing_one_picks_no_other(flights_panel, paths):
    layers = list(map(add_raster, paths))
    flights_panel.follow(layers[::-1])
    flights_panel.follow(layers[:1])
    assert [picker.layer for picker in flights_panel.chosen] == layers
    QgsProject.instance().removeMapLayer(layers[1])
    assert [picker.layer for picker in flights_panel.chosen] == [layers[0], layers[2]]


def test_the_selected_features_are_the_boundary(flights_panel, paths, tmp_path):
    farm = fields.write_shapes(tmp_path / "farm.gpkg", [fields.box(0, 0, 100, 100), fields.box(100, 0, 300, 200)], 4326)
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(str(farm), "farm"))
    layer.select(2)
    flights_panel.follow(list(map(add_raster, paths)))
    flights_panel.ground.boundary.setLayer(layer)
    (outline,) = fields.read_layer(flights_panel.inputs()[1].boundary).geometries
    assert outline.area == pytest.approx(40_000)
    layer.removeSelection()
    assert "Nothing is selected" in checked(flights_panel)


def test_a_layer_that_only_qgis_can_draw_is_refused_with_the_remedy(qgis_app, paths):
    in_archive = QgsRasterLayer(f"vrt://{paths[0]}", "virtual")
    assert in_archive.isValid()
    with pytest.raises(NdsError, match="Export > Save As"):
        read_flight(in_archive)


def chosen_names(panel):
    return [picker.layer.name() for picker in panel.chosen]


def test_a_whole_season_is_ordered_by_the_dates_in_their_files(flights_panel, activity, paths, tmp_path):
    for name, day in {"V6": "06-10", "V8": "06-20", "V10": "06-30", "V12": "07-10", "Z": "06-01"}.items():
        with rasterio.open(shutil.copy(paths[0], tmp_path / f"{name}.tif"), "r+") as dataset:
            dataset.update_tags(ACQUISITION_DATE=f"2026-{day}")
    flights_panel.follow(list(map(add_raster, tmp_path.glob("*.tif"))))
    ordered = []
    flights_panel.when_ordered(activity, lambda: ordered.append(chosen_names(flights_panel)))
    wait_for(lambda: ordered)
    assert ordered == [["Z", "V6", "V8", "V10", "V12"]]


@pytest.mark.parametrize("button", [QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.No])
def test_the_order_of_undated_flights_is_asked_about(button, flights_panel, activity, paths, tmp_path):
    names = ["June", "July", "August"]
    copies = [shutil.copy(path, tmp_path / f"{name}.tif") for path, name in zip(paths, names, strict=True)]
    flights_panel.follow(list(map(add_raster, sorted(copies))))
    asked = answer(button)
    ordered = []
    flights_panel.when_ordered(activity, lambda: ordered.append(chosen_names(flights_panel)))
    wait_for(lambda: asked)
    assert "only a guess: June, July, August" in asked[0]
    assert ordered == ([names] if button == QMessageBox.StandardButton.Yes else [])


def test_one_layer_of_other_ground_is_taken(flights_panel, paths, tmp_path):
    flights_panel.follow(list(map(add_raster, paths)))
    rgb, valid, place = fields.read_flight(paths[-1])
    far = place | {"transform": rasterio.Affine.translation(5000, 0) @ place["transform"]}
    flights_panel.follow([add_raster(fields.write_rgba(tmp_path / "far.tif", rgb, valid, far))])
    assert chosen_names(flights_panel) == ["far"]
