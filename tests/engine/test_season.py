"""A season of one field: patches that keep their numbers, and whether treating them worked."""

import shutil

import numpy as np
import pytest
import shapely
from scipy import ndimage

from nds_plugin.engine.analysis.effect import Blocks
from nds_plugin.engine.geo.vectors import read_polygons
from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.requests import MapJob
from nds_plugin.records.run import read_run
from tests.drawn import FLIGHTS, FROZEN_MODEL, STRESS_HUE, repainted
from tests.engine.command import nds
from tests.fields import box, flights, ground, spot, write_notes

NORTH_PATCH = (183, 30)
MAIN_PATCH = (205, 150)
SMALL_PATCH = (75, 85)


def patch(path, place):
    patches = read_polygons(path)
    (row,) = np.flatnonzero(shapely.intersects(patches.geometries, spot(*place)))
    return {name: values[row] for name, values in patches.columns.items()}


def flown_again(latest, folder, *changes):
    """The latest flight as of twelve days later, with each change of yellowing on its ground."""
    folder.mkdir()
    path = folder / "2026-07-26.tif"
    shutil.copy(latest, path)
    for shape, yellowing in changes:
        repainted([path], folder, shape, [yellowing * STRESS_HUE])
    return path


def test_patches_keep_their_numbers_and_say_how_they_have_fared(paths, tmp_path):
    home = tmp_path / "North"
    run(MapJob(flights(paths), home / "first", field=home))
    main = shapely.affinity.scale(spot(*MAIN_PATCH).buffer(32), 1, 36 / 32)
    changes = (main, -0.6 * 0.34), (spot(*SMALL_PATCH).buffer(20), 0.15), (spot(150, 230).buffer(20), 0.3)
    later = flown_again(paths[-1], tmp_path / "later", *changes)
    run(MapJob(flights([*paths[1:], later]), home / "second", field=home))
    assert nds("zones", home / "second", "--threshold", 0.3) == 0

    places = (NORTH_PATCH, MAIN_PATCH, SMALL_PATCH)
    first = [patch(home / "first/stress.gpkg", place) for place in places]
    assert [row["id"] for row in first] == [2, 1, first[2]["id"]]
    for file in ("stress.gpkg", "patches/zones_2.gpkg"):
        second = [patch(home / "second" / file, place) for place in (*places, (150, 230))]
        assert [row["id"] for row in second[:3]] == [row["id"] for row in first]
        assert second[3]["id"] > read_run(home / "first").patches
        assert [row["status"] for row in second] == ["steady", "recovering", "growing", "new"]
    series = [second[1][f"on_2026_{day}"] for day in ("06_19", "06_30", "07_14", "07_26")]  # the first is remembered
    assert series == pytest.approx([0.87, 0.81, 0.77, 0.91], abs=0.03)
    assert second[1]["sufficiency"] == series[-1]


def test_a_run_measures_every_flight_and_the_model_sees_the_last_three(paths, tmp_path):
    season = [*paths, flown_again(paths[-1], tmp_path / "later", (box(100, 200, 140, 240), 0.3))]
    whole = run(MapJob(flights(season), tmp_path / "whole", model=FROZEN_MODEL))
    recent = run(MapJob(flights(season[1:]), tmp_path / "recent", model=FROZEN_MODEL))
    assert [reading.title for reading in whole.sufficiency.readings] == [path.stem for path in reversed(season)]
    assert whole.zoning.stressed_ha == pytest.approx(recent.zoning.stressed_ha, abs=0.01)


@pytest.mark.parametrize("greening", [0, 0.15])
def test_treated_ground_is_compared_with_its_check_strip(greening, paths, tmp_path, capsys):
    home = tmp_path / "North"
    wide_patch = spot(185, 235).buffer(58)  # the drawn ones leave too little beside a strip for an interval
    paths = repainted(paths, tmp_path, wide_patch, [share * 0.26 * STRESS_HUE for share in FLIGHTS.values()])
    run(MapJob(flights(paths), home / "first", field=home))
    assert nds("zones", home / "first", "--rate", 100, "--unit", "L/ha", "--check-strips", 1) == 0
    assert nds("export", home / "first/zones_2.gpkg", "--out", tmp_path / "stick") == 0
    treated = ground("stress", home / "first/zones_2.gpkg")
    later = flown_again(paths[-1], tmp_path / "later", (treated, -greening), (box(0, 0, 40, 40), 0.01))
    assert nds("detect", *paths[1:], later, "--field", home, "--out", home / "second") == 0
    (effect,) = read_run(home / "second").effects
    assert effect.check_after == pytest.approx(effect.check_before, abs=0.01)
    assert effect.low < 0.8 * np.expm1(0.85 * greening) + 0.01 and effect.high > 0.8 * np.expm1(0.85 * greening) - 0.01
    assert ("It worked" in capsys.readouterr().out) == bool(greening)

    assert nds("log", home, "--not-applied", 1) == 0
    assert run(MapJob(flights([*paths[1:], later]), home / "third", field=home)).effects == ()


def test_no_effect_is_seldom_taken_for_one_though_neighbours_are_alike():
    rng = np.random.default_rng(0)

    def mottle(scale_px):
        smooth = ndimage.gaussian_filter(rng.standard_normal((100, 100)), scale_px, mode="wrap")
        return smooth / smooth.std()

    claims = []
    while len(claims) < 200:
        shortfall = 0.12 * np.clip(mottle(8) - 0.3, 0, 3)
        before = 1 - shortfall + 0.02 * mottle(2) + 0.02 * mottle(15)
        after = 1 - shortfall * (1.1 + 0.3 * mottle(10)) + 0.02 * mottle(2) + 0.02 * mottle(15)
        # As in a field, the strip lies in the worst of the stress.
        row, column = np.unravel_index(ndimage.uniform_filter(before, (12, 6)).argmin(), before.shape)
        check = np.zeros(before.shape, bool)
        check[max(0, row - 6) : row + 6, max(0, column - 3) : column + 3] = True
        blocks = Blocks.of(before, after, (before < 0.93) & ~check, check, pixel_m=4)
        if 0 < blocks.is_treated.sum() < len(blocks.is_treated):
            gain, margin = blocks.gain()
            claims.append(margin is not None and abs(gain) > margin)
    print(f"{np.mean(claims):.1%} claimed")
    assert np.mean(claims) <= 0.1


def test_a_forecast_looks_as_far_as_the_spray_date(paths, tmp_path, capsys):
    assert nds("predict", *paths, "--spray-on", "2026-08-01", "--out", tmp_path / "run") == 0
    assert read_run(tmp_path / "run").title == "Forecast for 2026-08-03"
    assert nds("predict", *paths, "--spray-on", "2026-09-01", "--out", tmp_path / "late") == 2
    assert "49 days after" in capsys.readouterr().err


def test_a_confirmed_shortage_that_has_been_cured_is_not_treated_again(paths, tmp_path):
    home = tmp_path / "North"
    block = box(100, 200, 170, 245)
    pale = repainted(paths, tmp_path, block, [0.2 * STRESS_HUE] * 3)
    run(MapJob(flights(pale), home / "first", field=home))
    assert nds("mark", home / "first", write_notes(tmp_path / "notes.gpkg", (block, 1, "nitrogen"))) == 0
    for name, greening in (("same", 0.01), ("cured", 0.2)):
        later = flown_again(pale[-1], tmp_path / name, (block, -greening))
        run(MapJob(flights([*pale[1:], later]), home / name, field=home, model=FROZEN_MODEL))
        assert ground("stress", home / name / "zones.gpkg").contains(spot(135, 222)) == (name == "same")
        assert nds("export", home / name / "zones.gpkg", "--rate", 90, "--unit", "L/ha", "--out", tmp_path / name) == 0


def test_a_shortage_that_starts_in_another_variety_is_still_found(paths, tmp_path):
    home = tmp_path / "North"
    variety = box(110, 195, 260, 295)
    pale = repainted(paths, tmp_path, variety, [0.1 * STRESS_HUE] * 3)
    run(MapJob(flights(pale), home / "first", field=home))
    assert nds("mark", home / "first", write_notes(tmp_path / "notes.gpkg", (variety, 0, "another variety"))) == 0
    later = flown_again(pale[-1], tmp_path / "later", (spot(170, 245).buffer(25), 0.3))
    run(MapJob(flights([*pale[1:], later]), home / "second", field=home))
    healthy = ground("healthy", home / "second/zones.gpkg")
    assert (healthy.contains(spot(170, 245)), healthy.contains(spot(235, 220))) == (False, True)


def test_zones_of_an_older_flight_are_asked_about(paths, tmp_path, capsys):
    home = tmp_path / "North"
    run(MapJob(flights(paths[:2]), home / "june", field=home))
    run(MapJob(flights(paths), home / "july", field=home))
    assert nds("export", home / "june/zones.gpkg", "--rate", 90, "--unit", "L/ha", "--out", tmp_path / "stick") == 2
    assert "a newer map, of 2026-07-14" in capsys.readouterr().err
