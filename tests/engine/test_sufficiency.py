"""How short the crop is: the index, its reference, unsure ground and the classes that follow."""

import numpy as np
import pytest
import rasterio
import shapely
from pyproj import CRS
from rasterio.transform import Affine
from scipy.stats import spearmanr

from nds_plugin.engine.analysis.stress_map import RunMaps
from nds_plugin.engine.geo.vectors import Features, read_features, read_polygons, write_polygons
from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.measurement import Reference, SufficiencyNotice
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import MapJob, ZonesJob
from nds_plugin.jobs.zoning import ZoneSettings
from tests.drawn import FROZEN_MODEL, STRESS_HUE, repainted, sufficiency_under
from tests.engine.command import nds
from tests.fields import box, flights, ground, share_at, spot, write_notes, write_raster, write_shapes

HEALTHY = box(120, 200, 160, 240)
WORST = box(195, 135, 215, 165)  # 0.34 brighter in green, and 0.05 in blue
STRIP = box(110, 0, 140, 300)
BLOCK = box(100, 190, 240, 250)
PALE = 0.2 * STRESS_HUE


def mapped(paths, out, **settings):
    return run(MapJob(flights(paths), out, **{"model": FROZEN_MODEL} | settings))


def test_sufficiency_is_1_at_the_best_crop_and_falls_through_the_season(detected):
    assert sufficiency_under(detected, HEALTHY) == pytest.approx([1, 1, 1], abs=0.01)
    shortfall = 0.85 * 0.34 * np.array([1, 0.8, 0.55])
    assert sufficiency_under(detected, WORST) == pytest.approx(np.exp(-shortfall), abs=0.015)
    with rasterio.open(detected / "sufficiency.tif") as dataset:
        assert dataset.descriptions == ("2026-07-14", "2026-06-30", "2026-06-19")
        assert set(dataset.dtypes) == {"float32"}


@pytest.mark.parametrize(
    ("light", "expected"),
    [
        ((-0.7, -0.7, -0.3), np.nan),  # cloud shadow, which is lit by the blue sky
        ((-0.6, -0.85, -0.3), np.nan),  # the same, lifted by a camera's black level
        ((0.9, 0.25, 0.4), np.nan),  # soil
        ((0.25, 0.22, 0.15), 1),  # a brighter picture in the mosaic
        ((-0.05, -0.03, -0.15), 1),  # one with another white balance
        ((0.02, 0.02, 0.14), 1),
    ],
)
def test_light_and_soil_neither_set_the_reference_nor_pass_for_shortage(light, expected, paths, tmp_path):
    where = box(0, 0, 150, 300)
    result = mapped(repainted(paths, tmp_path, where, [0, 0, np.reshape(light, (3, 1, 1))]), tmp_path / "run")
    assert sufficiency_under(tmp_path / "run", box(90, 130, 120, 180))[0] == pytest.approx(
        expected, abs=0.03, nan_ok=True
    )
    assert sufficiency_under(tmp_path / "run", box(190, 215, 240, 245))[0] == pytest.approx(1, abs=0.02)
    assert result.zoning.unsure_ha < 0.1


def test_the_best_crop_is_found_when_most_of_the_field_has_just_paled(paths, tmp_path):
    mapped(repainted(paths, tmp_path, box(0, 0, 300, 200), [0, 0, 0.3 * STRESS_HUE]), tmp_path / "run")
    assert sufficiency_under(tmp_path / "run", box(130, 255, 230, 290))[0] == pytest.approx(1, abs=0.02)
    assert sufficiency_under(tmp_path / "run", box(110, 100, 160, 180))[0] == pytest.approx(np.exp(-0.255), abs=0.02)


@pytest.fixture(scope="module")
def paled(paths, tmp_path_factory):
    """The field, short everywhere but in a strip."""
    folder = tmp_path_factory.mktemp("paled")
    write_shapes(folder / "strip.gpkg", [STRIP, shapely.affinity.translate(STRIP, 5000)])
    return repainted(paths, folder, box(0, 0, 300, 300) - STRIP, [0.15 * STRESS_HUE] * 3), folder / "strip.gpkg"


def test_a_strip_shows_a_shortage_of_the_whole_field_which_is_then_treated(paled, tmp_path):
    paths, strip = paled
    result = mapped(paths, tmp_path / "run", reference=strip)
    assert result.sufficiency.reference == Reference.STRIP
    assert result.sufficiency.beside_strip == pytest.approx(np.exp(-0.85 * 0.15), abs=0.01)
    assert sufficiency_under(tmp_path / "run", STRIP)[0] == pytest.approx(1, abs=0.01)
    assert result.zoning.treated_ha == pytest.approx(result.zoning.field_ha - 0.9, abs=0.2)
    assert not ground("stress", tmp_path / "run/zones.gpkg").intersects(box(118, 20, 132, 230))


def test_a_field_keeps_its_strip_for_the_season_or_until_told_to_forget(paled, tmp_path):
    paths, strip = paled
    home = tmp_path / "North"
    mapped(paths, home / "first", field=home, reference=strip)
    assert mapped(paths, home / "again", field=home).sufficiency.reference == Reference.STRIP
    assert (
        nds("detect", *paths[1:], "--dates", "2027-06-30", "2027-07-14", "--field", home, "--out", home / "next") == 0
    )
    assert "another season" in (home / "next/run.json").read_text()
    assert mapped(paths, home / "last", field=home, forget=("reference",)).sufficiency.reference == Reference.BEST_CROP


@pytest.mark.parametrize(("strip", "notice"), [(STRIP, None), (WORST.buffer(12), SufficiencyNotice.STRIP_PALE)])
def test_a_strip_that_is_no_greener_adds_no_stress(strip, notice, paths, tmp_path):
    result = mapped(paths, tmp_path / "run", reference=write_shapes(tmp_path / "strip.gpkg", [strip]))
    assert result.zoning.stressed_ha < 1
    assert [said.kind for said in result.notices if said.is_a(*SufficiencyNotice)] == ([notice.name] if notice else [])


def test_a_strip_of_another_field_is_refused(paths, tmp_path):
    with pytest.raises(NdsError, match=r"strip\.gpkg does not overlap the field"):
        mapped(paths, tmp_path / "run", reference=write_shapes(tmp_path / "strip.gpkg", [box(900, 0, 930, 300)]))


@pytest.mark.parametrize(("answer", "rate"), [((1, "nitrogen"), 100), (("", "another variety"), 20)])
def test_a_pale_block_that_is_not_flagged_is_unsure_until_it_is_answered(answer, rate, paths, field, tmp_path):
    home = tmp_path / "North"
    paths = repainted(paths, tmp_path, BLOCK, [0.25 * np.reshape([0.9, 1, 0.45], (3, 1, 1))] * 3)
    result = mapped(paths, home / "first", field=home, boundary=field / "boundary.gpkg", zoning=ZoneSettings(0.9))
    assert result.zoning.unsure_ha == pytest.approx(0.8, abs=0.15)
    assert "unsure" in result.summary
    dose = Rates((100,), "L/ha", base=20)
    zones = home / "first" / run(ZonesJob(home / "first", ZoneSettings(0.9), dose)).file
    assert ground("unsure", zones).intersection(BLOCK).area > 0.85 * BLOCK.area
    assert share_at(20, zones, BLOCK.buffer(-12)) == pytest.approx(1)

    assert nds("mark", home / "first", write_notes(tmp_path / "notes.gpkg", (spot(170, 220), *answer))) == 0
    assert mapped(paths, home / "next", field=home, zoning=ZoneSettings(0.9)).zoning.unsure_ha < 0.1
    zones = home / "next" / run(ZonesJob(home / "next", ZoneSettings(0.9), dose)).file
    assert share_at(rate, zones, BLOCK.buffer(-12)) == pytest.approx(1)


def test_each_variety_of_a_planter_log_has_its_own_reference(paths, tmp_path):
    east = box(150, 0, 300, 300)
    log = write_shapes(tmp_path / "log.gpkg", [box(0, 0, 150, 300), east], Variety=["Dark", "Pale"])
    paths = repainted(paths, tmp_path, east, [PALE] * 3)
    home = tmp_path / "North"
    mapped(paths, home / "first", field=home, planting=log)
    result = mapped(paths, home / "again", field=home)
    assert result.sufficiency.reference == Reference.EACH_PART
    assert sufficiency_under(home / "again", box(170, 215, 240, 245))[0] == pytest.approx(1, abs=0.02)
    assert result.zoning.unsure_ha < 0.1


def test_classes_follow_sufficiency_and_the_highest_rate_fills_them(own_run, tmp_path):
    zoning = run(ZonesJob(own_run, ZoneSettings(classes=2, whole_boom=False), Rates((100,), "kg/ha")))
    worst, mildest = zoning.classes
    assert (worst.name, mildest.name) == ("stress: worst", "stress: mildest")
    assert worst.sufficiency < mildest.sufficiency - 0.03
    milder_rate = round(100 * ((1 - mildest.sufficiency) / (1 - worst.sufficiency)) ** 0.5)
    assert share_at(100, own_run / zoning.file, WORST) == pytest.approx(1)
    assert share_at(milder_rate, own_run / zoning.file, box(70, 80, 80, 90)) == pytest.approx(1)

    unrated = own_run / run(ZonesJob(own_run, ZoneSettings(classes=2, whole_boom=False))).file
    assert (
        nds("export", unrated, "--rate", 100, "--unit", "kg/ha", "--format", "geojson", "--out", tmp_path / "out") == 0
    )
    (exported,) = (tmp_path / "out").rglob("*.geojson")
    assert set(read_polygons(exported).columns["rate"]) - {0} == {100, milder_rate}


@pytest.mark.parametrize("date", ["2017-05-10", "2017-05-25", "2017-07-28"])
def test_it_ranks_the_rates_of_a_real_nitrogen_trial(date, real_data, tmp_path):
    with rasterio.open(real_data / f"cane-trial/{date}.tif") as trial:
        own = trial.transform
        stretched = own @ Affine.scale(3)  # the plots are too small to map as they are
        flight = write_raster(
            tmp_path / "flight.tif", trial.read(), crs=trial.crs, transform=stretched, nodata=trial.nodata
        )
        plots = read_polygons(real_data / "cane-trial/plots.gpkg").to_crs(trial.crs)
    plots = plots.take(plots.columns["date"].astype(str) == date)
    shapes = [shapely.affinity.affine_transform(plot, (stretched @ ~own).to_shapely()) for plot in plots.geometries]
    boundary = tmp_path / "trial.gpkg"
    write_polygons(Features(np.array([shapely.union_all(shapes).convex_hull]), plots.crs, {}), boundary)
    options = ("--bands", "green,red,rededge,nir", "--boundary", boundary)
    assert nds("detect", flight, *options, "--out", tmp_path / "run") == 0
    means = [sufficiency_under(tmp_path / "run", shape)[0] for shape in shapes]
    rank = spearmanr(plots.columns["n_rate"], means).statistic
    print(date, f"Spearman {rank:.2f}")
    assert rank >= 0.75


def real_field(real_data, number):
    """Its flights, and the field's bounds."""
    paths = sorted((real_data / f"flights/field_{number}").glob("20*.tif"))
    with rasterio.open(paths[-1]) as dataset:
        return paths, shapely.box(*dataset.bounds)


def north_to_south(field, width_m):
    return shapely.box(field.centroid.x - width_m / 2, field.bounds[1], field.centroid.x + width_m / 2, field.bounds[3])


# Of field 275's skipped pass, against the crop beside it, in each flight.
REAL_STRESS = np.reshape([(0.03, 0.15, 0.01), (0.05, 0.19, 0.01), (0.13, 0.28, 0.04)], (3, 3, 1, 1))


@pytest.mark.parametrize("number", [275, 267])
def test_little_of_a_real_field_is_unsure(number, real_data, tmp_path):
    paths, _ = real_field(real_data, number)
    zoning = run(MapJob(flights(paths), tmp_path / "run")).zoning
    print(number, f"{zoning.unsure_ha / zoning.field_ha:.1%} unsure")
    assert zoning.unsure_ha < 0.03 * zoning.field_ha


@pytest.mark.parametrize("model", [None, FROZEN_MODEL])  # the second takes whatever is wide for a variety
def test_a_wide_strip_on_a_real_field_is_flagged_or_unsure(model, real_data, tmp_path):
    paths, field = real_field(real_data, 275)
    strip = north_to_south(field, 90)
    mapped(repainted(paths, tmp_path, strip, REAL_STRESS), tmp_path / "run", model=model)
    found = [read_features(tmp_path / "run" / name).geometries for name in ("stress.gpkg", "unsure.gpkg")]
    strip &= shapely.union_all(read_polygons(tmp_path / "run/field.gpkg").geometries)
    share = (shapely.union_all(np.concatenate(found)) & strip).area / strip.area
    print(f"{share:.0%} flagged or unsure")
    assert share >= 0.8


def test_a_real_field_that_is_short_everywhere_but_its_strip_is_treated(real_data, tmp_path):
    paths, field = real_field(real_data, 267)
    strip = north_to_south(field, 30)
    with rasterio.open(paths[-1]) as dataset:
        reference = tmp_path / "strip.gpkg"
        write_polygons(Features(np.array([strip]), CRS(dataset.crs), {}), reference)
    paths = repainted(paths, tmp_path, field - strip, REAL_STRESS / 2)
    zoning = run(MapJob(flights(paths), tmp_path / "run", reference=reference)).zoning
    print(f"{zoning.treated_ha / zoning.field_ha:.0%} treated")
    assert 0.85 < zoning.treated_ha / zoning.field_ha < 0.97


def test_a_variety_that_is_far_paler_than_hybrids_differ_is_unsure(paths, tmp_path):
    east = box(150, 0, 300, 300)
    log = write_shapes(tmp_path / "log.gpkg", [box(0, 0, 150, 300), east], Variety=["Dark", "Starved"])
    mapped(repainted(paths, tmp_path, east, [2 * PALE] * 3), tmp_path / "run", planting=log)
    assert ground("unsure", tmp_path / "run/zones.gpkg").contains(box(170, 215, 240, 245))


def test_alternating_hybrids_hide_no_shadow(paths, tmp_path):
    passes = [box(left, 0, left + 10, 300) for left in range(0, 300, 10)]
    log = write_shapes(tmp_path / "log.gpkg", passes, Variety=["Dark", "Pale"] * 15)
    paths = repainted(paths, tmp_path, box(0, 205, 300, 245), [0, 0, np.reshape([-0.7, -0.7, -0.3], (3, 1, 1))])
    mapped(paths, tmp_path / "run", planting=log)
    assert np.isnan(sufficiency_under(tmp_path / "run", HEALTHY)[0])


def test_alternating_hybrids_hide_no_stress(paths, tmp_path):
    passes = [box(left, 0, left + 10, 300) for left in range(0, 300, 10)]
    log = write_shapes(tmp_path / "log.gpkg", passes, Variety=["Dark", "Pale"] * 15)
    alone = mapped(paths, tmp_path / "alone", model=None).zoning
    paths = repainted(paths, tmp_path, shapely.union_all(passes[1::2]), [0.1 * STRESS_HUE] * 3)
    split = mapped(paths, tmp_path / "split", model=None, planting=log).zoning
    assert split.stressed_ha == pytest.approx(alone.stressed_ha, rel=0.05)


def test_a_gap_in_the_planter_log_hides_nothing(paths, tmp_path):
    log = write_shapes(tmp_path / "log.gpkg", [box(0, 0, 300, 300) - box(0, 190, 300, 250)], Variety=["Only"])
    mapped(repainted(paths, tmp_path, box(0, 190, 300, 250), [PALE] * 3), tmp_path / "run", planting=log)
    assert sufficiency_under(tmp_path / "run", HEALTHY)[0] == pytest.approx(np.exp(-0.17), abs=0.02)


def test_a_stunted_crop_in_a_photo_reads_short_though_its_blue_has_come_back(paths, tmp_path):
    mapped(repainted(paths, tmp_path, BLOCK, [np.reshape([0.48, 0.4, 0.3], (3, 1, 1))] * 3), tmp_path / "run")
    assert sufficiency_under(tmp_path / "run", HEALTHY)[0] < 0.85
    assert not ground("healthy", tmp_path / "run/zones.gpkg").intersects(HEALTHY)


def test_a_strip_along_the_edge_of_a_darker_variety_proves_no_shortage(paths, tmp_path):
    paths = repainted(paths, tmp_path, box(140, 0, 300, 300), [0.15 * STRESS_HUE] * 3)
    result = mapped(paths, tmp_path / "run", reference=write_shapes(tmp_path / "strip.gpkg", [STRIP]))
    assert not any(said.is_a(SufficiencyNotice.FIELD_SHORT) for said in result.notices)


def test_a_shadow_on_the_strip_does_not_make_a_short_field_healthy(paled, tmp_path):
    paths, strip = paled
    paths = repainted(paths, tmp_path, STRIP.buffer(15), [0, 0, np.reshape([-0.8, -0.75, -0.4], (3, 1, 1))])
    mapped(paths, tmp_path / "run", reference=strip)
    assert sufficiency_under(tmp_path / "run", box(190, 215, 240, 245))[0] == pytest.approx(0.88, abs=0.02)
    assert not ground("healthy", tmp_path / "run/zones.gpkg").intersects(box(190, 215, 240, 245))


@pytest.mark.parametrize(
    "shifts",
    [[0, 0, np.reshape([-0.05, -0.09, -0.02], (3, 1, 1))], [np.reshape([-0.3, -0.28, -0.16], (3, 1, 1))] * 3],
    ids=["a seam along it in one flight", "the shade of trees in every flight"],
)
def test_a_strip_that_only_its_light_sets_apart_has_no_field_dosed(shifts, paths, tmp_path):
    reference = write_shapes(tmp_path / "strip.gpkg", [STRIP])
    result = mapped(repainted(paths, tmp_path, STRIP, shifts), tmp_path / "run", reference=reference)
    assert result.zoning.stressed_ha < 1
    assert any(said.is_a(SufficiencyNotice.SHORT_ONCE, SufficiencyNotice.STRIP_SHADED) for said in result.notices)


def test_stress_in_shadow_is_graded_by_the_flight_before(paths, tmp_path):
    shade = box(160, 100, 205, 200)
    mapped(repainted(paths, tmp_path, shade, [0, 0, np.reshape([-0.8, -0.8, -0.4], (3, 1, 1))]), tmp_path / "run")
    assert np.isnan(sufficiency_under(tmp_path / "run", box(185, 135, 200, 165))[0])
    (stress,) = RunMaps(tmp_path / "run").read()
    assert stress.sufficiency[stress.under([box(185, 135, 200, 165)])].mean() == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    ("strip", "colour", "is_found"),
    [
        (box(100, 205, 260, 217), (0.11, 0.22, 0.03), True),
        (shapely.affinity.rotate(box(110, 215, 260, 239), 15), (0.16, 0.25, 0.04), True),
        (box(100, 205, 260, 217), (0.35, 0.3, 0.25), False),  # a lane of thin grass
    ],
)
def test_a_skipped_pass_that_never_changes_is_stress(strip, colour, is_found, paths, tmp_path):
    run(MapJob(flights(repainted(paths, tmp_path, strip, [np.reshape(colour, (3, 1, 1))] * 3)), tmp_path / "run"))
    assert (ground("stress", tmp_path / "run/zones.gpkg").intersection(strip).area > 0.9 * strip.area) == is_found


def test_a_part_beside_one_whose_strip_proves_a_shortage_is_unsure(paled, tmp_path):
    paths, strip = paled
    boundary = write_shapes(tmp_path / "parts.gpkg", [box(100, 20, 190, 240), box(190, 20, 270, 240)])
    mapped(paths, tmp_path / "run", reference=strip, boundary=boundary)
    assert ground("stress", tmp_path / "run/zones.gpkg").contains(box(155, 200, 180, 230))
    assert not ground("healthy", tmp_path / "run/zones.gpkg").intersects(box(205, 200, 255, 230))
