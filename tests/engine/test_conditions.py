"""Shade, soil and a change of camera must not reach the dose, or a patch's history."""

import numpy as np
import pytest
import rasterio
import shapely

from nds_plugin.agronomy.severity import spread
from nds_plugin.engine.analysis.patch_history import statuses
from nds_plugin.engine.analysis.stress_map import RunMaps
from nds_plugin.engine.analysis.unsure import broad_ground
from nds_plugin.engine.geo.vectors import rasterize_mask, read_polygons
from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.measurement import SufficiencyNotice
from nds_plugin.jobs.requests import MapJob, ZonesJob
from nds_plugin.jobs.zoning import ZoneSettings
from tests.drawn import FLIGHTS, repainted, sufficiency_under
from tests.engine.scenes import has, place
from tests.fields import box, flights, write_probability, write_raster, write_shapes

BANDS = ("green", "red", "red edge", "nir")
CANOPY = np.reshape([0.06, 0.03, 0.2, 0.45], (4, 1, 1))
SHORT = np.reshape([0.095, 0.042, 0.24, 0.44], (4, 1, 1))
MILD = (CANOPY + SHORT) / 2
SOIL = np.reshape([0.1, 0.12, 0.15, 0.17], (4, 1, 1))
SKYLIGHT = np.reshape([0.74, 0.71, 0.68, 0.62], (4, 1, 1))
STRIP = box(150, 0, 174, 300)
SPOT = box(40, 40, 120, 120)
PATCH = box(200, 215, 260, 275)


def flagged(folder, shape):
    with rasterio.open(folder / "probability.tif") as dataset:
        values = dataset.read(1)[rasterize_mask([shape], dataset.shape, dataset.transform)]
    return np.mean(values[np.isfinite(values)] >= 0.5)


def under(shape):
    return rasterize_mask([shape], (300, 300), place()["transform"])


def multispectral(folder, *scenes, bands=BANDS):
    paths = []
    for seed, (date, scene) in enumerate(zip(FLIGHTS, scenes, strict=False)):
        pixels = np.float32(scene * np.exp(np.random.default_rng(seed).normal(0, 0.02, (300, 300))))
        paths.append(write_raster(folder / f"{date}.tif", pixels, **place()))
        with rasterio.open(paths[-1], "r+") as dataset:
            dataset.descriptions = bands
    return paths


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("shade", [(-0.35, -0.35, -0.15), (-0.7, -0.7, -0.3)])
def test_shade_on_most_of_a_real_field_leaves_its_sunlit_crop_untreated(shade, count, real_data, tmp_path):
    paths = sorted((real_data / "flights/field_267").glob("20*.tif"))
    with rasterio.open(paths[-1]) as dataset:
        west, south, east, north = dataset.bounds
    centres = shapely.multipoints(np.add((west, south), np.multiply([(0.3, 0.7), (0.7, 0.25)], east - west)))
    sunlit = centres.buffer(0.22 * (east - west))
    shaded = shapely.box(west, south, east, north) - sunlit
    paths = repainted(paths, tmp_path, shaded, [0, 0, np.reshape(shade, (3, 1, 1))])
    record = run(MapJob(flights(paths[-count:]), tmp_path / "run"))
    assert flagged(tmp_path / "run", sunlit) < 0.06
    assert sufficiency_under(tmp_path / "run", sunlit)[0] > 0.95
    assert has(record, SufficiencyNotice.SHADED if count > 1 else SufficiencyNotice.ONLY_FLIGHT_SHADED)


def test_stress_that_shade_hides_is_found_in_the_flights_before(paths, tmp_path):
    shaded = repainted(paths, tmp_path, box(0, 0, 300, 200), [0, 0, np.reshape([-0.7, -0.7, -0.3], (3, 1, 1))])
    run(MapJob(flights(shaded), tmp_path / "run"))
    assert flagged(tmp_path / "run", box(190, 135, 220, 165)) > 0.9
    assert flagged(tmp_path / "run", box(110, 110, 150, 170)) == 0


@pytest.mark.parametrize("shaded", [box(0, 0, 130, 150), box(0, 0, 300, 195)], ids=["some", "most"])
def test_shade_in_a_multispectral_flight_is_no_shortage(shaded, tmp_path):
    sunlit = np.where(under(PATCH), SHORT, CANOPY)
    paths = multispectral(tmp_path, sunlit, sunlit, sunlit * np.where(under(shaded), SKYLIGHT, 1))
    run(MapJob(flights(paths), tmp_path / "run"))
    assert sufficiency_under(tmp_path / "run", SPOT) == pytest.approx([np.nan, 1, 1], abs=0.02, nan_ok=True)
    assert flagged(tmp_path / "run", box(0, 0, 190, 300)) == 0
    assert flagged(tmp_path / "run", PATCH) > 0.9


@pytest.mark.parametrize("bands", [[0, 1, 2, 3], [0, 1, 3]], ids=["red edge", "colour-infrared"])
def test_a_bare_spot_and_the_thinning_stand_round_it_are_not_treated(bands, tmp_path):
    soil = np.mean([under(SPOT.buffer(step)) for step in range(0, 14, 2)], axis=0)
    scene = (soil * SOIL + (1 - soil) * np.where(under(PATCH), SHORT, CANOPY))[bands]
    paths = multispectral(tmp_path, scene, scene, scene, bands=[BANDS[band] for band in bands])
    boundary = write_shapes(tmp_path / "field.gpkg", [box(0, 0, 300, 300)])
    run(MapJob(flights(paths), tmp_path / "run", boundary=boundary))
    zones = read_polygons(tmp_path / "run/zones.gpkg")
    treated = shapely.union_all(zones.geometries[zones.columns["class"] == "stress"])
    assert not treated.intersects(SPOT.buffer(14))
    assert (treated & PATCH).area > 0.9 * PATCH.area


def test_another_cameras_red_edge_is_no_recovery(tmp_path):
    low_edge = np.where(under(PATCH), SHORT * np.reshape([1, 1, 1.2, 1], (4, 1, 1)), CANOPY)
    with_blue = np.concatenate([low_edge, low_edge[1:2]])
    (tmp_path / "first").mkdir()
    earlier = multispectral(tmp_path / "first", with_blue, with_blue, bands=(*BANDS, "blue"))
    *_, latest = multispectral(tmp_path, *[np.where(under(PATCH), SHORT, CANOPY)] * 3)
    run(MapJob(flights([*earlier, latest]), tmp_path / "run"))
    now, before, _ = sufficiency_under(tmp_path / "run", PATCH)
    assert now > before + 0.1
    assert list(read_polygons(tmp_path / "run/stress.gpkg").columns["status"]) == ["steady"]


def test_a_mild_patch_whose_fringe_greens_with_it_is_recovering():
    yellowing = 0.13 * np.exp(-np.sum((np.indices((100, 100)) - 50) ** 2, axis=0) / 450)
    patches = (yellowing > 0.1).astype(int)
    season = np.float32([1 - 0.4 * yellowing, 1 - yellowing])
    means = np.column_stack([np.full(2, np.nan), season[:, patches > 0].mean(axis=1)])
    assert statuses(season, means, patches, [True, True], 2)[1] == "recovering"


@pytest.mark.parametrize("heading", [0, 15, 27, 45])
@pytest.mark.parametrize(("width", "share"), [(13, 1), (8, 0)])
def test_a_strip_is_as_broad_at_any_heading(heading, width, share):
    strip = under(shapely.affinity.rotate(box(50, 150, 250, 150 + width), heading))
    assert broad_ground(strip, 11)[strip].mean() == pytest.approx(share, abs=0.02)


def test_a_bad_patch_in_a_field_that_is_short_all_over_has_the_worst_class_to_itself(tmp_path):
    folder = write_probability(tmp_path, np.ones((300, 300)))
    noise = np.random.default_rng(0).normal(0, 0.01, (1, 300, 300))
    write_raster(folder / "sufficiency.tif", np.float32(np.where(under(PATCH), 0.76, 0.88) + noise), **place())
    worst, *_, mildest = run(ZonesJob(folder, ZoneSettings(classes=3))).classes
    assert worst.sufficiency < 0.8  # its cells take in a rim of the rest
    assert mildest.sufficiency == pytest.approx(0.88, abs=0.005)
    assert mildest.area_ha > 8


def test_a_pale_rim_does_not_cut_the_dose_of_a_field_that_is_short_all_over(tmp_path):
    def mildest_rate(of_rim):
        folder = write_probability(tmp_path / str(of_rim), np.ones((300, 300)))
        sufficiency = np.where(under(box(0, 0, 300, 12)), of_rim, 0.88) + np.linspace(-0.02, 0.02, 300)
        write_raster(folder / "sufficiency.tif", np.float32(sufficiency[None]), **place())
        classes = run(ZonesJob(folder, ZoneSettings(classes=3))).classes
        return spread(60, [grade.sufficiency for grade in classes])[-1]

    # The rim still counts in the mean of the worst class. With that class to itself, it would cut the rate by 30%.
    assert mildest_rate(0.7) == pytest.approx(mildest_rate(0.88), rel=0.1)


def with_strip(folder, *scenes):
    strip = write_shapes(folder / "strip.gpkg", [STRIP])
    boundary = write_shapes(folder / "field.gpkg", [box(0, 0, 300, 300)])
    return run(MapJob(flights(multispectral(folder, *scenes)), folder / "run", boundary=boundary, reference=strip))


def test_a_strip_that_also_crosses_good_ground_proves_the_shortage(tmp_path):
    scene = np.where(under(STRIP | box(0, 0, 300, 100)), CANOPY, MILD)
    assert has(with_strip(tmp_path, scene, scene), SufficiencyNotice.FIELD_SHORT)
    assert flagged(tmp_path / "run", box(0, 120, 130, 300)) > 0.95
    assert flagged(tmp_path / "run", box(0, 0, 300, 80)) == 0


@pytest.mark.parametrize("count", [1, 2])
def test_shade_leaves_no_hole_in_a_new_shortage_of_the_whole_field(count, tmp_path):
    latest = np.where(under(STRIP), CANOPY, MILD) * np.where(under(SPOT), SKYLIGHT, 1)
    with_strip(tmp_path, *[CANOPY, latest][-count:])
    assert flagged(tmp_path / "run", SPOT) > 0.95


def test_shade_on_a_recovering_field_is_graded_as_the_crop_round_it(tmp_path):
    latest = np.where(under(STRIP), CANOPY, MILD) * np.where(under(SPOT), SKYLIGHT, 1)
    with_strip(tmp_path, np.where(under(STRIP), CANOPY, SHORT), latest)
    (stress,) = RunMaps(tmp_path / "run").read()
    shaded, sunlit = (np.median(stress.sufficiency[stress.under([shape])]) for shape in (SPOT, PATCH))
    assert shaded == pytest.approx(sunlit, abs=0.01)


def test_a_strip_does_not_have_a_thin_stand_treated(tmp_path):
    scene = np.where(under(SPOT), 0.65 * CANOPY + 0.35 * SOIL, np.where(under(STRIP), CANOPY, MILD))
    assert with_strip(tmp_path, scene, scene).zoning.unsure_ha > 0.5
    assert flagged(tmp_path / "run", SPOT.buffer(-8)) == 0
