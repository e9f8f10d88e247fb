"""Order, alignment, boundaries and gaps."""

import shutil

import numpy as np
import pytest
import rasterio
import shapely
from rasterio.transform import Affine
from scipy import ndimage

from nds_plugin.engine.geo.vectors import read_polygons
from nds_plugin.engine.imagery.notes import ImageryNotice
from nds_plugin.engine.pipeline import execute, run
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.protocol import Workspace
from nds_plugin.jobs.requests import InspectJob, MapJob
from nds_plugin.jobs.results import Shift
from tests.engine.scenes import has
from tests.fields import EPSG, NORTH, WEST, agreement, box, flights, gdal, probability_at, write_rgba, write_shapes

PLACE = {"crs": f"EPSG:{EPSG}", "transform": Affine(1, 0, WEST, 0, -1, NORTH)}
NAMES = ("2026-06-20.tif", "2026-07-02.tif", "2026-07-14.tif")
SIZE = 300


def crop(number, lasting=0.03):
    """A healthy field of 300 m with its own grain on each date, over a lasting pattern of plant size."""
    pattern = ndimage.gaussian_filter(np.random.default_rng(99).normal(size=(SIZE, SIZE)), 1.5) * 5 * lasting
    grain = np.random.default_rng(number).normal(0, 0.04, (SIZE, SIZE))
    return np.array([60, 115, 80])[:, None, None] * np.exp(pattern + grain)


def with_pass(image):
    image[:, 140:160, 40:260] *= np.array([1.12, 1.25, 1.03])[:, None, None]
    return image


def save(folder, images, valid=(True,) * 3, moves=((0, 0),) * 3):
    def one(name, image, shown, move):
        place = PLACE | {"transform": Affine.translation(*move) @ PLACE["transform"]}
        return write_rgba(folder / name, image.clip(1, 255).astype(np.uint8), np.full((SIZE, SIZE), shown), place)

    return flights(map(one, NAMES, images, valid, moves, strict=True))


@pytest.fixture
def striped(tmp_path):
    return save(tmp_path, [with_pass(crop(number)) for number in range(3)])


def test_flights_are_sorted_by_date(paths, detected, tmp_path):
    result = run(MapJob(flights(paths[::-1]), tmp_path / "run"))
    assert [flight.files[0] for flight in result.flights] == paths
    assert agreement(tmp_path / "run", detected) == 1


def test_undated_flights_are_taken_as_given_with_a_notice(paths, tmp_path):
    copies = [shutil.copy(path, tmp_path / f"{name}.tif") for path, name in zip(paths, "cba", strict=True)]
    result = run(MapJob(flights(copies), tmp_path / "run"))
    assert [flight.name for flight in result.flights] == ["c.tif", "b.tif", "a.tif"]
    assert has(result, ImageryNotice.UNDATED)


def test_the_acquisition_date_counts_and_the_processing_time_does_not(paths, tmp_path):
    for name, tags in {"a": {"ACQUISITION_DATE": "2026-07-02T10:15:00Z"}, "b": {}}.items():
        with rasterio.open(shutil.copy(paths[0], tmp_path / f"{name}.tif"), "r+") as dataset:
            dataset.update_tags(TIFFTAG_DATETIME="2026:08:30 12:00:00", **tags)
    found = run(InspectJob(flights([tmp_path / "a.tif", tmp_path / "b.tif"]), tmp_path / "out"))
    assert [str(flight.date) for flight in found.flights] == ["2026-07-02", "None"]


def test_a_pass_that_is_as_yellow_on_every_flight_is_found_for_sure(striped, tmp_path):
    run(MapJob(striped, tmp_path / "run"))
    assert min(probability_at(tmp_path / "run", right, 150) for right in (80, 150, 220)) > 0.85


@pytest.mark.parametrize("count", [1, 2])
def test_fewer_flights_work_with_a_notice(count, striped, tmp_path):
    result = run(MapJob(striped[-count:], tmp_path / "run"))
    assert has(result, ImageryNotice.FEW_FLIGHTS)
    assert probability_at(tmp_path / "run", 150, 150) > 0.5 > probability_at(tmp_path / "run", 150, 60)


def test_flights_metres_apart_are_moved_onto_the_latest(striped, tmp_path):
    run(MapJob(striped, tmp_path / "clean"))
    moved = save(tmp_path / "moved", [with_pass(crop(n)) for n in range(3)], moves=[(6, -4), (-3.5, 7.4), (0, 0)])
    result = run(MapJob(moved, tmp_path / "run"))
    found = [(shift.east_m, shift.north_m) for shift in result.shifts]
    np.testing.assert_allclose(found, [(-6, 4), (3.5, -7.4), (0, 0)], atol=0.4)
    assert result.notices[0].values == {"flight": NAMES[0], "distance": pytest.approx(7.2, abs=0.4)}
    assert agreement(tmp_path / "run", tmp_path / "clean") >= 0.9


@pytest.mark.parametrize("period_m", [3, 4.5, 6, 12])
def test_rows_alone_move_nothing(period_m, tmp_path):
    rows = [1 + 0.3 * np.sin(np.arange(SIZE) * 2 * np.pi / period_m + 2 * number) for number in range(3)]
    result = run(MapJob(save(tmp_path, [crop(n, lasting=0) * rows[n] for n in range(3)]), tmp_path / "run"))
    assert result.shifts == (Shift(),) * 3
    assert has(result, ImageryNotice.UNMATCHED)


@pytest.mark.parametrize("hide", ["gap", "cloud", "shadow"])
def test_hidden_ground_is_unseen_in_the_latest_flight_but_not_in_an_earlier_one(hide, tmp_path):
    def hidden_in(flight):
        images, valid = [with_pass(crop(number)) for number in range(3)], np.ones((3, SIZE, SIZE), bool)
        if hide == "gap":
            valid[flight, 110:190, 110:190] = False
        else:
            images[flight][:, 110:190, 110:190] = np.array({"cloud": [236, 240, 247], "shadow": [4, 8, 10]}[hide])[
                :, None, None
            ]
        out = tmp_path / f"run{flight}"
        return run(MapJob(save(tmp_path / str(flight), images, valid), out)).zoning, probability_at(out, 150, 150)

    zoning, value = hidden_in(2)
    assert np.isnan(value)
    assert (zoning.field_ha, zoning.unseen_ha) == (pytest.approx(9, rel=0.01), pytest.approx(0.8, abs=0.2))
    zoning, value = hidden_in(1)
    assert value > 0.5
    assert zoning.unseen_ha == 0


@pytest.mark.parametrize(("suffix", "epsg"), [("gpkg", 3857), ("shp", 3417), ("geojson", 4326), ("kml", 4326)])
def test_a_boundary_with_a_hole_in_any_format(suffix, epsg, striped, tmp_path):
    drawn = write_shapes(tmp_path / "drawn.gpkg", [box(20, 20, 220, 280) - box(60, 40, 100, 90)], epsg)
    gdal("ogr2ogr", boundary := tmp_path / f"field.{suffix}", drawn)
    result = run(MapJob(striped, tmp_path / "run", boundary=boundary))
    assert result.zoning.field_ha == pytest.approx(5, rel=1e-3)
    assert np.isnan(probability_at(tmp_path / "run", 80, 60))
    assert not has(result, ImageryNotice.NO_BOUNDARY)


def test_a_crossed_ring_is_repaired_and_far_fields_are_left_out(striped, tmp_path):
    bow_tie = shapely.Polygon(np.array(box(0, 0, 300, 300).exterior.coords)[[0, 2, 1, 3]])
    boundary = write_shapes(tmp_path / "farm.gpkg", [bow_tie, box(5000, 0, 5400, 300)])
    assert run(MapJob(striped, tmp_path / "run", boundary=boundary)).zoning.field_ha == pytest.approx(4.5, rel=1e-3)


def test_a_neighbour_that_the_flight_only_clips_gets_no_zones(striped, tmp_path):
    boundary = write_shapes(tmp_path / "farm.gpkg", [box(0, 0, 260, 300), box(270, 0, 900, 300)])
    result = run(MapJob(striped, tmp_path / "run", boundary=boundary))
    assert result.zoning.field_ha == pytest.approx(7.8)
    assert has(result, ImageryNotice.PARTS_LEFT_OUT)


def test_each_variety_is_judged_against_itself(tmp_path):
    images = [with_pass(crop(number)) for number in range(3)]
    for image in images:
        image[:, 160:170, 40:260] = image[:, 150:160, 40:260]
    planting = write_shapes(tmp_path / "varieties.gpkg", [box(0, 0, 300, 300), box(40, 140, 260, 170)])
    chosen = save(tmp_path, images)
    assert run(MapJob(chosen, tmp_path / "alone")).zoning.treated_ha > 0.5
    zoning = run(MapJob(chosen, tmp_path / "run", boundary=planting)).zoning
    assert zoning.treated_ha < 0.05
    assert (zoning.field_ha, zoning.unseen_ha) == (pytest.approx(9), 0)


def test_a_bare_field_beside_a_green_one_is_unseen_not_healthy(tmp_path):
    images = [with_pass(crop(number)) for number in range(3)]
    images[-1][:, 200:] *= np.array([2.4, 1, 1.1])[:, None, None]
    boundary = write_shapes(tmp_path / "farm.gpkg", [box(0, 0, 300, 195), box(0, 205, 300, 300)])
    result = run(MapJob(save(tmp_path, images), tmp_path / "run", boundary=boundary))
    assert result.zoning.unseen_ha == pytest.approx(2.85)
    assert any("bare soil" in notice.text() for notice in result.notices)


def test_field_that_the_flights_miss_is_an_unseen_zone(striped, tmp_path):
    run(MapJob(striped, tmp_path / "run", boundary=write_shapes(tmp_path / "field.gpkg", [box(0, 0, 400, 300)])))
    zones = read_polygons(tmp_path / "run/zones.gpkg").columns
    assert zones["area_ha"][zones["class"] == "unseen"].sum() == pytest.approx(3, rel=0.05)


def test_without_a_boundary_the_user_is_told_to_check_for_roads(striped, tmp_path):
    assert has(run(MapJob(striped, tmp_path / "run")), ImageryNotice.NO_BOUNDARY)


def test_faulty_boundaries(striped, tmp_path):
    write_shapes(tmp_path / "elsewhere.gpkg", [box(9000, 0, 9300, 300)])
    write_shapes(tmp_path / "no_prj.shp", [box(0, 0, 300, 300)]).with_suffix(".prj").unlink()
    (tmp_path / "line.geojson").write_text(shapely.to_geojson(shapely.LineString([(-93, 42), (-93, 43)])))
    (tmp_path / "broken.gpkg").write_text("not a database")
    causes = {"elsewhere.gpkg": "overlap", "no_prj.shp": "coordinate system", "line.geojson": "no polygons"}
    for name, cause in (causes | {"broken.gpkg": "cannot be read", "absent.shp": "not exist"}).items():
        with pytest.raises(NdsError, match=cause):
            run(MapJob(striped, tmp_path / "run", boundary=tmp_path / name))


def test_a_flight_is_decoded_again_only_when_it_has_changed(striped, tmp_path):
    def cached():
        execute(InspectJob(striped, tmp_path), Workspace(tmp_path, cache), lambda progress: None)
        return {path.name: path.stat().st_ino for path in cache.iterdir()}

    (cache := tmp_path / "cache").mkdir()
    first = cached()
    assert len(first) == 3
    assert cached() == first
    write_rgba(striped[0].files[0], crop(7).astype(np.uint8), np.ones((SIZE, SIZE), bool), PLACE)
    assert len(cached().keys() - first.keys()) == 1
