"""Shadow, seams and soil neither set the reference nor pass for shortage, in one flight or in several."""

import numpy as np
import pytest
import rasterio
import shapely

from nds_plugin.agronomy.severity import SHORT_BELOW
from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.analysis.sufficiency import measure
from nds_plugin.engine.geo.vectors import read_polygons
from nds_plugin.engine.imagery.stack import stack_flights
from nds_plugin.records.card import read_card
from tests.drawn import STRESS_HUE, repainted, sufficiency_under
from tests.engine.scenes import place
from tests.fields import box, flights, write_raster, write_shapes

NORTH = box(0, 0, 300, 200)
NORTH_CROP = box(110, 110, 150, 170)
SOUTH_CROP = box(130, 240, 230, 285)
WORST = box(195, 135, 215, 165)
WORST_SUFFICIENCY = np.exp(-0.85 * 0.34)


def measured(paths, folder, boundary=None):
    stack = stack_flights(flights(paths), boundary, read_card(SHIPPED_MODEL), folder, lambda _: None)
    measure(stack, None, [], folder / "sufficiency.tif")
    return lambda shape: sufficiency_under(folder, shape)


def shift(red, green, blue):
    return np.reshape([red, green, blue], (3, 1, 1))


@pytest.mark.parametrize("seed", range(6))
def test_a_seam_of_any_light_and_direction_is_taken_off_a_single_photo(seed, paths, field, tmp_path):
    rng = np.random.default_rng(seed)
    green = rng.choice([-1, 1]) * rng.uniform(0.1, 0.2)
    light = shift(green, green, green * rng.uniform(0.55, 1.1)) if seed % 3 else shift(0, 0, green / 2)
    side = shapely.affinity.rotate(box(-300, -300, 600, 205), rng.uniform(-20, 20), box(170, 200, 170, 210).centroid)
    under = measured(repainted(paths[-1:], tmp_path, side, [light]), tmp_path, field / "boundary.gpkg")
    # Where the seam touches a patch, as one of these does, over half of its step stays.
    assert under(NORTH_CROP) + under(SOUTH_CROP) == pytest.approx([1, 1], abs=0.045)
    assert under(WORST) == pytest.approx([WORST_SUFFICIENCY], abs=0.03)


@pytest.mark.parametrize("blue_per_green", [-0.3, 0, 0.15, 0.4])
def test_a_wide_shortage_of_any_real_hue_is_not_taken_for_a_seam(blue_per_green, paths, field, tmp_path):
    paled = repainted(paths, tmp_path, NORTH, [0.2 * shift(0.7, 1, blue_per_green)] * 3)
    under = measured(paled, tmp_path, field / "boundary.gpkg")
    assert under(NORTH_CROP) == pytest.approx([np.exp(-0.2 * (1 - blue_per_green))] * 3, abs=0.02)
    assert under(SOUTH_CROP) == pytest.approx([1, 1, 1], abs=0.02)


def test_a_deeper_shortage_never_reads_better(paths, field, tmp_path):
    readings = []
    for green in (0.05, 0.1, 0.2, 0.3, 0.45, 0.6):
        paled = repainted(paths, tmp_path, box(100, 90, 165, 190), [0, 0, green * (STRESS_HUE + shift(0, 0, 0.2))])
        readings.append(measured(paled, tmp_path, field / "boundary.gpkg")(NORTH_CROP)[0])
    assert (np.diff(readings) < 0).all()
    assert readings[-1] < 0.75


@pytest.mark.parametrize("count", [1, 3])
def test_a_shadow_on_most_of_the_field_does_not_make_the_sunlit_crop_short(count, paths, field, tmp_path):
    shaded = repainted(paths, tmp_path, NORTH, [0, 0, shift(-0.7, -0.7, -0.3)])
    under = measured(shaded[-count:], tmp_path, field / "boundary.gpkg")
    assert np.isnan(under(NORTH_CROP)[0])
    assert under(SOUTH_CROP)[0] == pytest.approx(1, abs=0.02)


def test_nor_does_it_under_a_camera_whose_shadows_are_not_blue(paths, field, tmp_path):
    warm = repainted(paths, tmp_path, box(-10, -10, 310, 310), [shift(0, 0, -0.25)] * 3)
    shaded = repainted(warm, tmp_path, NORTH, [0, 0, shift(-0.7, -0.7, -0.36)])
    assert measured(shaded, tmp_path, field / "boundary.gpkg")(SOUTH_CROP)[0] == pytest.approx(1, abs=0.02)


def test_the_rim_of_a_wide_shadow_does_not_set_the_reference(paths, field, tmp_path):
    rim = repainted(paths, tmp_path, box(0, 0, 300, 145), [0, 0, shift(-0.1, -0.1, -0.02)])
    shaded = repainted(rim, tmp_path, box(0, 0, 300, 115), [0, 0, shift(-0.7, -0.7, -0.3)])
    assert measured(shaded[-2:], tmp_path, field / "boundary.gpkg")(SOUTH_CROP) == pytest.approx([1, 1], abs=0.02)


def test_shadow_of_every_depth_under_broken_cloud_does_not_make_the_sunlit_crop_short(paths, field, tmp_path):
    for edge in (160, 100, 70, 40):
        paths = repainted(paths[-1:], tmp_path, box(0, 0, 300, edge), [shift(-0.2, -0.2, -0.09)])
    (sunlit,) = measured(paths, tmp_path, field / "boundary.gpkg")(SOUTH_CROP)
    assert SHORT_BELOW < sunlit < 1.03


@pytest.mark.parametrize("hue", [(0.75, 1, 0.3), (0.9, 1, 0.4)])
def test_a_severe_block_in_a_bluish_real_photo_is_not_taken_for_sun(hue, real_data, tmp_path):
    path = max((real_data / "flights/field_267").glob("20*.tif"))
    with rasterio.open(path) as dataset:
        west, south, east, north = dataset.bounds
    block = shapely.box(west, south, east, south + 0.38 * (north - south))
    under = measured(repainted([path], tmp_path, block, [0.5 * shift(*hue)]), tmp_path)
    assert under(block.buffer(-20))[0] < 0.78
    assert under(shapely.box(west, south + 0.5 * (north - south), east, north).buffer(-20))[0] > 0.93


def test_a_boundary_that_begins_a_pixel_further_out_changes_nothing(paths, field, tmp_path):
    for edge in (160, 100, 70, 40):
        paths = repainted(paths[-1:], tmp_path, box(0, 0, 300, edge), [shift(-0.2, -0.2, -0.09)])
    (outline,) = read_polygons(field / "boundary.gpkg").geometries
    readings = []
    for top in (1, 3, 5):
        boundary = write_shapes(tmp_path / f"{top}.gpkg", [box(0, top, 300, 300) & outline])
        readings += measured(paths, tmp_path, boundary)(SOUTH_CROP)
    assert np.ptp(readings) < 0.005


def test_a_young_block_whose_soil_shows_is_not_short(paths, field, tmp_path):
    young = repainted(paths, tmp_path, box(0, 220, 300, 300), [shift(0.55, 0.3, 0.32)] * 3)
    under = measured(young, tmp_path, field / "boundary.gpkg")
    assert not (np.array(under(SOUTH_CROP)) < 0.97).any()
    assert under(NORTH_CROP) == pytest.approx([1, 1, 1], abs=0.02)


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        ((0.03, 0.026, 0.024, 0.022, 0.02), np.nan),
        ((0.03, 0.022, 0.022, 0.01, -0.04), np.nan),
        ((0.002, 0.035, 0.012, 0.03, 0), 0.8),
    ],
    ids=["thin cloud", "and its shadow", "shortage"],
)
def test_thin_cloud_is_left_blank_where_there_is_infrared(added, expected, tmp_path):
    canopy = np.reshape([0.03, 0.06, 0.03, 0.12, 0.45], (5, 1, 1))
    pixels = np.float32(canopy * np.exp(np.random.default_rng(0).normal(0, 0.02, (300, 300))))
    pixels[:, 90:190, 90:170] += np.reshape(added, (5, 1, 1))
    path = write_raster(tmp_path / "scene.tif", pixels, **place())
    with rasterio.open(path, "r+") as dataset:
        dataset.descriptions = ("blue", "green", "red", "red edge", "nir")
    under = measured([path], tmp_path)
    assert under(NORTH_CROP) + under(SOUTH_CROP) == pytest.approx([expected, 1], abs=0.02, nan_ok=True)


def test_a_real_block_that_is_mostly_soil_is_not_measured(real_data, tmp_path):
    measured(sorted((real_data / "flights/field_165").glob("20*.tif")), tmp_path)
    with rasterio.open(tmp_path / "sufficiency.tif") as dataset:
        first_flight = dataset.read(3)
    rows, columns = first_flight.shape
    block = first_flight[rows // 10 : -rows // 5, 2 : columns // 6]
    assert np.isnan(block).mean() > 0.6
    assert np.nanmedian(block) > 0.95


@pytest.mark.parametrize("depth", [0.25, 0.35, 0.5])
def test_lighter_shade_on_most_of_the_field_is_known_by_the_other_flights(depth, paths, field, tmp_path):
    warm = repainted(paths, tmp_path, box(-10, -10, 310, 310), [shift(0, 0, -0.25)] * 3)
    shaded = repainted(warm, tmp_path, NORTH, [0, 0, -depth * shift(1, 1, 0.4)])
    under = measured(shaded, tmp_path, field / "boundary.gpkg")
    assert np.isnan(under(NORTH_CROP)[0])
    assert under(SOUTH_CROP)[0] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("hue", "before"), [((0.5, 1, 0.15), 0), ((0.85, 1, 0.4), 0), ((0.95, 1, 0.15), 0), ((1, 1, 0.4), 0.5)]
)
def test_the_crop_beside_a_wide_shortage_is_not_taken_for_shade(hue, before, paths, field, tmp_path):
    change = 0.35 * shift(*hue)
    paled = repainted(paths, tmp_path, box(0, 200, 300, 300), [0, before * change, change])
    under = measured(paled, tmp_path, field / "boundary.gpkg")
    assert under(NORTH_CROP)[0] == pytest.approx(1, abs=0.02)
    assert under(SOUTH_CROP)[0] < 0.86
