"""What a scout takes along."""

import shutil
from dataclasses import replace

import numpy as np
import rasterio
import shapely

from nds_plugin.engine.analysis.sheets import read_sheet
from nds_plugin.engine.analysis.waypoints import read_gpx
from nds_plugin.engine.geo.vectors import read_features
from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.flight import Flight
from nds_plugin.jobs.scouting import ScoutJob
from tests.engine.command import nds
from tests.fields import EPSG, STORED, box, write_probability, write_shapes
from tests.scouts import unpack


def test_every_file_has_the_same_places_by_their_lasting_numbers_and_no_speck(tmp_path):
    patches = [box(20, 20, 60, 60), box(100, 20, 120, 40), box(200, 200, 205, 205)]
    block = box(20, 70, 120, 150)
    values = np.zeros((300, 300))
    values[:, 140:170] = np.nan
    folder = write_probability(tmp_path / "run", values)
    write_shapes(folder / "stress.gpkg", patches, id=[7, 2, 9], sufficiency=[0.84, 0.9, 0.9])
    write_shapes(folder / "unsure.gpkg", [block], sufficiency=[0.91])
    assert nds("scout", folder, "--out", tmp_path / "out", "--acres") == 0
    package = unpack(next((tmp_path / "out").glob("*.zip")), tmp_path / "phone")
    form = read_features(package / "scouting_form.gpkg")
    for points in (form, read_gpx(tmp_path / "out/scouting.gpx"), read_features(tmp_path / "out/scouting.kml")):
        assert points.columns["name"].tolist() == ["Patch 7", "Patch 2", "Unsure 1", "Healthy"]
        assert shapely.distance(points.to_crs(EPSG).geometries, form.geometries).max() < 0.01
    *inside, healthy = form.geometries
    assert shapely.contains([*patches[:2], block], inside).all()
    assert shapely.distance([*patches, block, box(140, 0, 170, 300), box(0, 0, 300, 300).exterior], healthy).min() > 15
    rows = list(read_sheet(tmp_path / "out/scouting.xlsx").values())
    assert [row["patch"] for row in rows] == ["7", "2", "Unsure 1", "Healthy"]
    assert (rows[0]["field"], rows[0]["about"]) == ("run", "0.40 ac, sufficiency 0.84")
    assert read_features(package / "outlines.gpkg").columns["label"].tolist() == ["Unsure 1", "7", "2"]


def test_the_imagery_lies_in_its_place_and_a_second_package_replaces_nothing(detected, paths, tmp_path):
    first = run(ScoutJob(detected, tmp_path))
    second = run(ScoutJob(detected, tmp_path))
    assert not {first.package, first.sheet, *first.files} & {second.package, second.sheet, *second.files}
    package = unpack(tmp_path / first.package, tmp_path / "phone")
    places = shapely.get_coordinates(read_features(package / "scouting_form.gpkg").geometries)
    with rasterio.open(package / "imagery.tif") as picture, rasterio.open(paths[-1]) as flight:
        greens = [[pixel[1] for pixel in dataset.sample(places)] for dataset in (picture, flight)]
    assert np.corrcoef(greens)[0, 1] > 0.9
    assert np.argmin(greens[0]) == len(places) - 1  # the healthy point


def test_a_run_of_release_0_2_1_whose_flights_have_gone_is_scouted_without_imagery(tmp_path):
    old = shutil.copytree(STORED / "0.2.1/run", tmp_path / "old")
    job = ScoutJob(old, tmp_path / "out", flights=(Flight((tmp_path / "gone.tif",)),))
    scouting = run(job)
    assert "gone.tif" in scouting.notices[-1].text()
    project = next(unpack(job.out / scouting.package, tmp_path / "phone").glob("*.qgs"))
    assert "imagery" not in project.read_text(encoding="utf-8")
    moved = Flight((STORED / "0.2.1/farm/flights/2026-07-14.tif",))
    assert not run(replace(job, flights=(moved,))).notices
