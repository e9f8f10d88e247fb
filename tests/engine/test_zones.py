import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import CRS, Geod
from scipy import ndimage

from nds_plugin.agronomy.products import Product
from nds_plugin.engine.analysis.patches import find_patches
from nds_plugin.engine.analysis.stress_map import RunMaps
from nds_plugin.engine.geo.vectors import Features, read_polygons
from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import ZonesJob
from nds_plugin.jobs.zoning import ZoneSettings
from tests.fields import EPSG, NORTH, WEST, box, write_probability, write_shapes


@pytest.fixture
def one_patch(tmp_path):
    """A field 120 m wide and 300 m long, with 30 x 100 m of stress."""
    values = np.full((300, 120), 0.1)
    values[100:200, 30:60] = 0.8
    return write_probability(tmp_path, values)


def wkt(*shapes):
    return tuple(shape.wkt for shape in Features(np.array(shapes), CRS(EPSG), {}).to_crs(4326).geometries)


def drawn(run_folder, settings):
    zoning = run(ZonesJob(run_folder, settings))
    return read_polygons(run_folder / zoning.file), zoning


def treated(run_folder, **settings):
    zones, zoning = drawn(run_folder, ZoneSettings(**settings))
    return zones.take(np.array([name.startswith("stress") for name in zones.columns["class"]])), zoning


def test_patches_have_their_area_and_mean_probability(tmp_path):
    values = np.zeros((100, 100))
    values[5:15, 5:15], values[50:70, 50:60], values[50:70, 60:70] = 0.55, 0.6, 1
    patches = find_patches(RunMaps(write_probability(tmp_path, values, pixel_m=2)), 0.5)
    assert patches.columns["area_ha"].tolist() == [0.16, 0.04]
    assert patches.columns["mean_probability"].tolist() == pytest.approx([0.8, 0.55])
    assert patches.geometries[0].equals(box(100, 100, 140, 140))


def test_sections_follow_the_patch(one_patch):
    zones, zoning = treated(one_patch)
    assert shapely.symmetric_difference(zones.geometries[0], box(30, 100, 60, 200)).area < 0.5
    assert (zoning.field_ha, zoning.treated_ha, zoning.stress_dropped_ha) == (3.6, 0.3, 0)


def test_whole_boom_zones_lie_on_the_passes(one_patch):
    zones, _ = treated(one_patch, whole_boom=True)
    assert shapely.symmetric_difference(zones.geometries[0], box(24, 100, 72, 200)).area < 0.5


def test_a_healthy_field_is_one_zone(tmp_path):
    zones, zoning = drawn(write_probability(tmp_path, np.zeros((90, 90))), ZoneSettings())
    assert zones.columns["class"].tolist() == ["healthy"]
    assert zoning.treated_ha == 0
    assert not len(find_patches(RunMaps(tmp_path), 0.5).geometries)


def test_specks_are_dropped_and_counted_and_pinholes_are_treated(tmp_path):
    values = np.zeros((300, 120))
    values[20:30, 90:99] = values[100:200, 30:60] = 1
    values[150:160, 42:48] = 0
    _, zoning = treated(write_probability(tmp_path, values))
    assert (zoning.treated_ha, zoning.stress_dropped_ha) == (0.3, 0.009)


@pytest.mark.parametrize(("epsg", "north"), [(32633, 6_700_000), (32755, 6_100_000)])
def test_the_heading_is_from_true_north_at_the_edge_of_a_utm_zone(epsg, north, tmp_path):
    values = np.zeros((300, 300))
    values[60:240, 60:240] = 1
    zones, _ = treated(write_probability(tmp_path, values, west=340_000, north=north, epsg=epsg), heading_deg=30)
    ring = shapely.get_coordinates(zones.to_crs(4326).geometries[0])
    bearings, _, _ = Geod(ellps="WGS84").inv(*ring[:-1].T, *ring[1:].T)
    assert np.abs((bearings - 30 + 45) % 90 - 45).max() < 0.05


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.none() | st.floats(0, 360), st.booleans(), st.integers(1, 7))
def test_zones_tile_any_field_and_keep_its_setbacks(tmp_path_factory, seed, heading, whole_boom, classes):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("zones")
    values = 0.4 + 6 * ndimage.gaussian_filter(rng.normal(size=(160, 160)), 4)
    values[20:50, 60:100] = np.nan
    corners = shapely.get_coordinates(box(0, 0, 0, 0))[0] + rng.uniform(0, 240, (12, 2)) * (1, -1)
    field = shapely.concave_hull(shapely.multipoints(corners), 0.5) - box(100, 100, 130, 120)
    write_shapes(write_probability(folder, values.clip(0, 1), pixel_m=1.5) / "field.gpkg", [field])
    water, setback_m = (shapely.LineString(corners[:2]), shapely.Point(corners[2])), rng.uniform(0, 20)
    shape = {"heading_deg": heading, "whole_boom": whole_boom, "classes": classes, "check_strips": seed % 3}
    settings = ZoneSettings(**shape, margin_m=seed % 7, no_spray=wkt(*water), setback_m=setback_m)
    zones, _ = drawn(folder, settings)
    sprayable = zones.geometries[zones.columns["class"] != "no-spray"]
    assert shapely.distance(sprayable, shapely.GeometryCollection(water)).min() > setback_m
    assert shapely.is_valid(zones.geometries).all()
    assert shapely.area(zones.geometries).sum() == pytest.approx(field.area, abs=2)
    assert shapely.symmetric_difference(shapely.union_all(zones.geometries), field).area < 2
    assert shapely.area(sprayable).min() >= min(5, *shapely.area(shapely.get_parts(field)) - 0.1)


def test_rates_go_by_class_and_zoning_again_keeps_the_earlier_file(tmp_path):
    values = np.zeros((300, 120))
    values[100:200, 24:72], values[230:270, 48:96] = 1, np.nan
    write_shapes(write_probability(tmp_path, values) / "field.gpkg", [box(0, 0, 120, 300)])
    first = run(ZonesJob(tmp_path))
    second = run(ZonesJob(tmp_path, rates=Rates((120,), "l/HA", 30, Product("UAN 28"))))
    assert (first.file, second.file) == ("zones.gpkg", "zones_2.gpkg")
    assert np.isnan(read_polygons(tmp_path / first.file).columns["rate"]).all()
    columns = read_polygons(tmp_path / second.file).columns
    assert dict(zip(columns["class"], columns["rate"], strict=True)) == {"stress": 120, "healthy": 30, "unseen": 30}
    assert {*columns["unit"], *columns["product"]} == {"L/ha", "UAN 28"}


def test_a_pass_is_centred_on_the_ab_line(one_patch):
    (line,) = wkt(shapely.LineString([(WEST + 45, NORTH - 500), (WEST + 45, NORTH - 400)]))
    zones, _ = treated(one_patch, ab_line=line, boom_m=30, whole_boom=True)
    assert shapely.symmetric_difference(zones.geometries[0], box(30, 100, 60, 200)).area < 0.5


@pytest.mark.parametrize(
    ("points", "cause"), [([(0, 0), (30, 100), (0, 200)], "straight"), ([(9000, 0), (9000, 99)], "far from")]
)
def test_a_wrong_ab_line_is_refused(points, cause, one_patch):
    with pytest.raises(NdsError, match=cause):
        treated(one_patch, ab_line=wkt(shapely.LineString(np.add(points, (WEST, NORTH))))[0])


def test_classes_rise_with_probability_and_scraps_join_their_neighbours(tmp_path):
    values = np.zeros((300, 120))
    values[20:120, 24:72], values[160:260, 24:72], values[50:60, 30:36] = 0.55, 0.95, 1
    zones, _ = treated(write_probability(tmp_path, values), classes=3)
    by_class = dict(zip(zones.columns["class"], zones.geometries, strict=True))
    assert len(zones.geometries) == 2
    assert by_class["stress 2"].contains(box(25, 21, 71, 119))
    assert by_class["stress 3"].contains(box(25, 161, 71, 259))


def test_a_margin_grows_the_zone_and_is_counted_as_healthy(one_patch):
    zones, zoning = treated(one_patch, margin_m=9)
    assert zones.geometries[0].contains(box(30, 100, 60, 200).buffer(6))
    assert zoning.healthy_treated_ha == pytest.approx(zoning.treated_ha - 0.3)


def test_a_check_strip_is_one_pass_through_the_stress(one_patch):
    zones, zoning = drawn(one_patch, ZoneSettings(check_strips=1))
    (strip,) = zones.geometries[zones.columns["class"] == "check"]
    assert strip.area == pytest.approx(24 * 50)
    assert box(23.9, 99.9, 48.1, 200.1).contains(strip)
    assert zoning.stress_dropped_ha == pytest.approx(0.09)


def test_a_cell_that_is_mostly_waterlogged_is_not_treated(one_patch):
    write_shapes(one_patch / "marks.gpkg", [box(42, 153, 48, 167)], stress=[1], cause=["Water"])
    assert not treated(one_patch)[0].geometries[0].intersects(box(42.1, 153, 47.9, 167))


def test_marks_overrule_the_model_however_small_they_are(one_patch):
    write_shapes(one_patch / "marks.gpkg", [box(42, 150, 48, 160), box(90, 20, 96, 30)], 4326, stress=[0, 1])
    zones, _ = treated(one_patch)
    expected = (box(30, 100, 60, 200) - box(42, 150, 48, 160)) | box(90, 20, 96, 30)
    assert shapely.symmetric_difference(shapely.union_all(zones.geometries), expected).area < 0.5
