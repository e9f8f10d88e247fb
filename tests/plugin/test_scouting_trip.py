"""The QField package in real QGIS, and the way there and back in Processing."""

import shutil

import processing
import pytest
from qgis.core import (
    QgsFeature,
    QgsGeometry,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsPointXY,
    QgsProject,
    QgsVectorLayerUtils,
    edit,
)
from qgis.PyQt.QtCore import QSize

from nds_plugin.agronomy.causes import CAUSES
from nds_plugin.records.field import Field
from nds_plugin.records.findings import read_findings
from nds_plugin.settings import remember
from tests.fields import EPSG, spot, write_shapes
from tests.plugin.conftest import settle
from tests.plugin.test_processing import provider  # noqa: F401 - a fixture that registers the algorithms
from tests.scouts import unpack, write_photo


@pytest.fixture
def phone(own_run, tmp_path):
    """The package, unzipped in another folder and opened."""
    sent = processing.run("nds:scout", {"RUN": str(own_run), "OUTPUT": str(tmp_path / "out")})
    folder = unpack(sent["PACKAGE"], tmp_path / "phone")
    project = QgsProject()
    assert project.read(str(next(folder.glob("*.qgs"))))
    yield project
    project.clear()


def test_the_package_opens_with_its_imagery_numbers_and_form(phone):
    layers = phone.layerTreeRoot().checkedLayers()
    places, outlines, _ = layers
    assert all(layer.isValid() and layer.crs().postgisSrid() == EPSG for layer in layers)
    assert phone.crs() == places.crs()
    assert (outlines.readOnly(), places.readOnly()) == (True, False)
    widgets = {field.name(): field.editorWidgetSetup() for field in places.fields()}
    assert [value for choice in widgets["cause"].config()["map"][2:] for value in choice.values()] == list(CAUSES)
    assert (widgets["photo"].type(), widgets["photo"].config()["RelativeStorage"]) == ("ExternalResource", 1)
    view = QgsMapSettings()
    view.setLayers(layers)
    view.setDestinationCrs(phone.crs())
    view.setOutputSize(QSize(500, 500))
    view.setExtent(outlines.extent().buffered(30))
    job = QgsMapRendererSequentialJob(view)
    job.start()
    job.waitForFinished()
    assert {label.labelText for label in job.takeLabelingResults().allLabels()} >= {"1", "2", "3", "Healthy"}
    crop = job.renderedImage().pixelColor(250, 200)
    assert crop.green() > max(crop.red(), crop.blue()) + 20


def test_what_is_entered_in_the_package_comes_back_with_its_date(phone, own_run, tmp_path):
    places = phone.mapLayersByName("Places to visit")[0]
    write_photo(tmp_path / "phone/DCIM/leaf.jpg")
    first = next(places.getFeatures())
    missed = QgsGeometry.fromPointXY(QgsPointXY(*spot(140, 220).coords[0]))
    with edit(places):
        for name, value in {"verdict": "yes", "cause": "poor stand", "photo": "DCIM/leaf.jpg"}.items():
            places.changeAttributeValue(first.id(), places.fields().indexOf(name), value)
        added = QgsFeature(QgsVectorLayerUtils.createFeature(places, missed))
        added["verdict"] = "yes"
        places.addFeature(added)
    back = shutil.make_archive(tmp_path / "back", "zip", tmp_path / "phone")
    assert processing.run("nds:mark", {"RUN": str(own_run), "FILE": back})["MARKS"] == 2
    patch, elsewhere = read_findings(Field(own_run))
    assert (patch.title, patch.verdict, len(patch.photos)) == ("Patch 1", "Not for fertiliser: poor stand", 1)
    assert (elsewhere.title, elsewhere.verdict) == ("Outside the patches", "Confirmed")
    assert patch.scouted == elsewhere.scouted != ""


def test_a_layers_photos_are_found_beside_its_own_file(own_run, tmp_path):
    write_photo(tmp_path / "leaf.jpg")
    notes = write_shapes(tmp_path / "a.gpkg", [spot(205, 150).buffer(9)], stress=[1], cause=["N"], photo=["leaf.jpg"])
    processing.run("nds:mark", {"RUN": str(own_run), "NOTES": str(notes)})
    assert len(read_findings(Field(own_run))[0].photos) == 1


def test_the_dock_sends_a_scout_out_in_the_users_units_and_shows_what_comes_back(dock, own_run, tmp_path):
    remember("area_unit", "ac")
    dock.open_run(own_run)
    dock.trip.send_to(tmp_path / "out")
    settle(dock)
    gpx = tmp_path / "out/scouting_2026-07-14.gpx"
    assert " ac, sufficiency" in gpx.read_text()
    gpx.write_text(gpx.read_text().replace("Cause:", "Cause: pests", 1))
    dock.trip.bring_back(gpx)
    settle(dock)
    assert "ac is marked as 'pests'" in dock.activity.message.plain
