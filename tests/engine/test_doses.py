"""Ways to a wrong dose, each tried through the command line and judged by the file that the sprayer would get."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import shapely

from nds_plugin.engine.geo.vectors import read_features, read_polygons
from tests.engine.command import nds
from tests.fields import EPSG, box, gdal, patch_at, share_at, spot, write_notes, write_probability, write_shapes

DOSE = ("--rate", 120, "--unit", "L/ha")
LARGEST = (205, 150)
MISSED = box(130, 200, 170, 240)


def exported(zones, *options):
    """The shapefile, or None if the export was refused."""
    stick = zones.parent / f"stick_{len(list(zones.parent.glob('stick*')))}"
    status = nds("export", zones, "--out", stick, *options)
    assert status == 0 or (status == 2 and not stick.exists())
    return next(stick.glob("*.shp")) if status == 0 else None


def rezoned(run, *options):
    assert nds("zones", run, *DOSE, *options) == 0
    return max(run.glob("zones_*.gpkg"))


def test_a_decimal_comma_is_a_decimal_point(own_run):
    path = exported(rezoned(own_run, "--base-rate", "12,5", "--heading", "45,5", "--boom", "27,5"))
    assert set(read_polygons(path).columns["rate"]) == {12.5, 120}


def test_a_rate_that_could_be_thousands_is_refused(own_run, capsys):
    assert nds("zones", own_run, "--rate", "1.200", "--unit", "kg/ha") == 2
    assert "could be 1.2 or 1200" in capsys.readouterr().err


@pytest.mark.parametrize("how", ["saved in the run", "nds mark"])
def test_a_point_in_a_patch_is_a_verdict_on_that_patch(how, own_run):
    patch = patch_at(own_run, *LARGEST)
    notes = write_notes(own_run / ("notes.gpkg" if how == "nds mark" else "marks.gpkg"), (spot(*LARGEST), 0, None))
    assert how != "nds mark" or nds("mark", own_run, notes) == 0
    path = exported(rezoned(own_run))
    assert share_at(120, path, patch) == 0
    assert share_at(120, path, patch_at(own_run, 183, 30)) > 0.9


@pytest.mark.parametrize("cause", ["weeds", "Ponding", "compaction", "deer"])
def test_ground_with_another_cause_gets_the_base_rate_and_the_result_says_so(cause, own_run, capsys):
    patch = patch_at(own_run, *LARGEST)
    write_notes(own_run / "marks.gpkg", (patch, 1, cause))
    assert share_at(30, exported(rezoned(own_run, "--base-rate", 30)), patch) > 0.999
    assert capsys.readouterr().out.count(f"marked as '{cause.lower()}'") == 2


def test_a_nutrient_that_the_product_does_not_hold_is_asked_about(own_run, capsys):
    write_notes(own_run / "marks.gpkg", (patch_at(own_run, *LARGEST), 1, "Sulfur"))
    zones = rezoned(own_run, "--product", "UAN 28")
    assert not exported(zones)
    assert "short of sulphur, which UAN 28 is not known to hold" in capsys.readouterr().err
    assert not exported(zones, "--high-dose")
    assert exported(zones, "--yes")
    assert exported(rezoned(own_run, "--product", "ATS", "--nutrient", "sulphur"))


def test_zones_from_before_a_confirmed_mark_are_not_exported(own_run, capsys):
    write_notes(own_run / "marks.gpkg", (MISSED, 1, "nitrogen"))
    assert not exported(own_run / "zones.gpkg", *DOSE)
    assert "leave out 0.16 ha that scouts have confirmed" in capsys.readouterr().err
    assert share_at(120, exported(rezoned(own_run)), MISSED) > 0.9


def test_zones_that_a_new_mark_agrees_with_are_still_exported(own_run):
    write_notes(own_run / "marks.gpkg", (patch_at(own_run, *LARGEST), 1, "nitrogen"))
    assert exported(own_run / "zones.gpkg", *DOSE)


def test_zones_that_follow_a_mark_which_is_gone_are_not_exported(own_run):
    write_notes(own_run / "marks.gpkg", (patch_at(own_run, *LARGEST), 0, "water"))
    zones = rezoned(own_run)
    write_notes(own_run / "marks.gpkg", (box(60, 20, 70, 30), 0, None))
    assert not exported(zones)


@pytest.mark.parametrize("name", ["copy.gpkg", "saved_as.shp", "saved_as.geojson"])
def test_zones_that_are_copied_out_of_their_run_keep_every_check(name, own_run, tmp_path, capsys):
    zones = rezoned(own_run)
    copy = tmp_path / name
    shutil.copy(zones, copy) if name == "copy.gpkg" else gdal("ogr2ogr", copy, zones)
    assert exported(copy)
    assert "unscouted" in capsys.readouterr().out
    write_notes(own_run / "marks.gpkg", (patch_at(own_run, *LARGEST), 0, "water"))
    assert not exported(copy)
    assert "ruled out since" in capsys.readouterr().err
    shutil.rmtree(own_run)
    assert not exported(copy)
    assert "cannot be found" in capsys.readouterr().err
    assert exported(copy, "--yes")


def test_a_base_rate_at_export_gives_the_zones_of_the_whole_boom(own_run):
    wanted = read_polygons(rezoned(own_run, "--base-rate", 30))
    wide = shapely.union_all(wanted.geometries[wanted.columns["rate"] == 120])
    path = exported(own_run / "zones.gpkg", *DOSE, "--base-rate", 30)
    assert share_at(120, path, wide) > 0.999
    assert share_at(30, path, shapely.union_all(wanted.geometries) - wide) > 0.999


def test_sections_that_meter_apart_are_the_users_word(own_run):
    assert nds("zones", own_run, "--by-section") == 0
    drawn = read_polygons(own_run / "zones_2.gpkg")
    healthy = shapely.union_all(drawn.geometries[drawn.columns["class"] == "healthy"])
    assert share_at(30, exported(own_run / "zones_2.gpkg", *DOSE, "--base-rate", 30), healthy) > 0.999


def test_two_rates_on_edited_zones_by_section_are_asked_about(own_run, capsys):
    edit = "UPDATE zones SET rate = 60 WHERE fid = (SELECT min(fid) FROM zones WHERE class = 'stress')"
    gdal("ogrinfo", "-q", own_run / "zones.gpkg", "-sql", edit)
    assert not exported(own_run / "zones.gpkg", *DOSE)
    assert "within one boom width" in capsys.readouterr().err


def scouting_points(place, out):
    assert nds("export", place, "--format", "scouting", "--out", out) == 0
    points = read_features(out / "scouting.kml").to_crs(EPSG)
    return points.geometries[points.columns["name"] != "Healthy"]


def test_scouting_points_follow_the_zones_threshold_and_the_marks(tmp_path):
    values = np.zeros((300, 300))
    values[20:60, 20:60] = 0.9
    values[120:160, 120:160] = 0.9
    values[220:260, 220:260] = 0.3
    run = write_probability(tmp_path / "run", values)
    write_shapes(
        run / "stress.gpkg",
        [box(20, 20, 60, 60), box(120, 120, 160, 160)],
        area_ha=[0.16] * 2,
        mean_probability=[0.9] * 2,
    )
    write_notes(run / "marks.gpkg", (box(20, 20, 60, 60), 0, "water"))
    assert nds("zones", run, "--threshold", 0.2) == 0
    for number, place in enumerate((run, run / "zones.gpkg")):
        points = scouting_points(place, tmp_path / str(number))
        assert shapely.distance(points, [spot(140, 140), spot(240, 240)]).max() < 2


def test_an_own_product_is_not_taken_for_a_solid(own_run, capsys):
    dose = ("--rate", 50, "--unit", "kg N/ha", "--product", "UAN 30", "--nitrogen", 30)
    assert nds("zones", own_run, *dose) == 2
    assert "could be a liquid or a solid" in capsys.readouterr().err
    for more, rate in ((("--density", "1,3"), "128.21 L/ha"), (("--solid",), "166.67 kg/ha")):
        assert nds("zones", own_run, *dose, *more) == 0
        assert rate in capsys.readouterr().out


@pytest.mark.parametrize(
    ("rate", "unit", "product", "is_doubted"),
    [(140, "gal/ac", "UAN 28", True), (1200, "L/ha", "", True), (380, "kg/ha", "Urea", False)],
)
def test_a_slip_of_unit_is_doubted_and_a_heavy_dose_is_not(rate, unit, product, is_doubted, own_run):
    assert bool(exported(own_run / "zones.gpkg", "--rate", rate, "--unit", unit, "--product", product)) != is_doubted


def test_notes_that_are_unclear_or_disagree_mark_nothing(own_run, tmp_path, capsys):
    sets = {
        "needs a 'stress'": [(spot(183, 30), 1, None), (spot(*LARGEST), 2, None)],
        "disagree": [(spot(205, 140), 1, "N"), (spot(205, 160), 1, "water")],
        "holds lines": [(shapely.LineString([spot(205, 140), spot(205, 160)]), 1, None)],
        "nothing on this field": [(spot(9000, 0), 1, None)],
    }
    for message, notes in sets.items():
        assert nds("mark", own_run, write_notes(tmp_path / "notes.gpkg", *notes)) == 2
        assert message in capsys.readouterr().err
    assert not len(read_features(own_run / "marks.gpkg").geometries)


def test_a_newer_note_replaces_an_older_and_the_same_note_changes_nothing(own_run, tmp_path, capsys):
    def mark(*notes, options=()):
        assert nds("mark", own_run, write_notes(tmp_path / "notes.gpkg", *notes), *options) == 0
        marks = read_features(own_run / "marks.gpkg")
        return list(zip(marks.columns["stress"], marks.columns["cause"], strict=True))

    first = (spot(*LARGEST), 1, "water"), (spot(140, 220), 1, "N"), (spot(9000, 0), 1, None)
    assert mark(*first) == mark(*first) == [(0, "water"), (1, "n")]
    assert "Marks changed: 0" in capsys.readouterr().out
    assert mark((spot(210, 160), 1, "zinc")) == [(1, "n"), (1, "zinc")]
    assert mark((spot(140, 220), 1, None), options=["--remove"]) == [(1, "zinc")]


def test_a_point_in_a_wide_mark_changes_only_its_own_ground(own_run, tmp_path):
    wide = box(100, 100, 260, 260)
    patches = shapely.union_all(read_polygons(own_run / "stress.gpkg").geometries)
    stray = (wide.buffer(-10) - patches.buffer(12)).representative_point()
    assert nds("mark", own_run, write_notes(tmp_path / "notes.gpkg", (wide, 1, "water"))) == 0
    assert nds("mark", own_run, write_notes(tmp_path / "notes.gpkg", (spot(*LARGEST), 1, "N"), (stray, 1, "N"))) == 0
    marks = read_polygons(own_run / "marks.gpkg")
    confirmed = shapely.union_all(marks.geometries[marks.columns["stress"] == 1])
    assert (confirmed ^ (patch_at(own_run, *LARGEST) | stray.buffer(5))).area < 1


def test_a_point_against_the_polygon_round_it_or_a_cause_in_another_column_marks_nothing(own_run, tmp_path, capsys):
    notes = write_notes(tmp_path / "notes.gpkg", (MISSED, 1, "N"), (MISSED.centroid, 1, "water"))
    assert nds("mark", own_run, notes) == 2
    assert "disagree" in capsys.readouterr().err
    assert nds("mark", own_run, write_shapes(tmp_path / "a.gpkg", [MISSED], stress=[1], Reason=["ponding"])) == 2
    assert "'reason' may hold one ('ponding')" in capsys.readouterr().err
    assert nds("mark", own_run, write_shapes(tmp_path / "b.gpkg", [MISSED], stress=[1], scout=["Jo"])) == 0


def test_every_part_of_a_collection_is_marked_and_other_is_no_nutrient(own_run, tmp_path):
    both = shapely.GeometryCollection([MISSED, spot(*LARGEST)])
    assert nds("mark", own_run, write_notes(tmp_path / "notes.gpkg", (both, 1, "Other"))) == 0
    assert share_at(120, exported(rezoned(own_run)), patch_at(own_run, *LARGEST) | MISSED) == 0


def test_every_row_of_a_geopackage_counts_whatever_number_it_has_stored(own_run):
    notes = write_notes(own_run / "marks.gpkg", (MISSED, 1, None), (patch_at(own_run, *LARGEST), 0, None))
    with closing(sqlite3.connect(notes)) as database, database:
        database.execute("UPDATE gpkg_ogr_contents SET feature_count = 1")
    assert share_at(120, exported(rezoned(own_run)), patch_at(own_run, *LARGEST)) == 0


@pytest.mark.parametrize("boom", [24, 36])
def test_small_confirmed_spots_are_treated_by_a_whole_boom_too(boom, own_run, tmp_path):
    spots = [spot(140 + 7 * step, 140 + 27 * step).buffer(5) for step in range(5)]
    assert nds("mark", own_run, write_notes(tmp_path / "notes.gpkg", *((shape, 1, "N") for shape in spots))) == 0
    path = exported(rezoned(own_run, "--boom", boom, "--base-rate", 20))
    assert min(share_at(120, path, shape) for shape in spots) > 0.45


def test_zones_that_no_field_could_check_say_so(own_run, tmp_path, capsys):
    assert exported(write_shapes(tmp_path / "bare.gpkg", [MISSED], rate=[100], unit=["L/ha"]))
    assert "belong to no field" in capsys.readouterr().out
