"""What a field remembers from run to run."""

import errno
import os
import shutil
from pathlib import Path

import pytest
import shapely

from nds_plugin.engine.export import deliver
from nds_plugin.engine.geo.vectors import read_polygons
from nds_plugin.records.field import Field
from nds_plugin.records.log import ground_file, read_log
from nds_plugin.records.run import read_run
from tests.engine.command import nds
from tests.fields import box, ground, patch_at, share_at, spot, write_notes, write_shapes

DOSE = ("--rate", 120, "--unit", "L/ha", "--product", "UAN 28")
LATER = ("--dates", "2026-06-30", "2026-07-14", "2026-07-26")
NEXT_YEAR = ("--dates", "2027-06-19", "2027-06-30", "2027-07-14")
BOUNDARY = box(60, 10, 260, 220)
WELL = box(180, 28, 184, 32)


@pytest.fixture
def farm(paths, tmp_path):
    """Maps the flights for the field North, into a run of the given name."""

    def farm(name, *options, command="detect"):
        home = farm.home
        assert nds(command, *paths, "--out", home / name, "--field", home / "North", *options) == 0
        return home / name

    farm.home = tmp_path / "farm"
    return farm


def export(run, *options):
    stick = run.parent / f"stick_{len(list(run.parent.glob('stick*')))}"
    return nds("export", run / "zones.gpkg", *DOSE, "--out", stick, *options), stick


def test_a_patch_marked_as_water_is_not_treated_by_a_forecast(farm, tmp_path):
    first = farm("first")
    patch = patch_at(first, 205, 150)
    assert nds("mark", first, write_notes(tmp_path / "notes.gpkg", (spot(205, 150), 1, "water"))) == 0
    _, stick = export(farm("forecast", command="predict"))
    assert share_at(120, stick / "North.shp", patch) < 0.01


def test_marks_saved_in_a_runs_own_file_come_to_the_field_and_leave_it(farm):
    first = farm("first")
    patch = patch_at(first, 205, 150)
    write_notes(first / "marks.gpkg", (patch, 0, None))
    assert not ground("stress", farm("second", *LATER) / "zones.gpkg").intersects(patch.buffer(-3))
    write_notes(first / "marks.gpkg", (box(60, 20, 70, 30), 0, None))
    assert ground("stress", farm("third", *LATER) / "zones.gpkg").contains(patch.buffer(-6))


def test_the_boundary_names_no_spray_areas_direction_and_check_strips_hold_after_a_move(farm, tmp_path):
    boundary = write_shapes(tmp_path / "boundary.gpkg", [BOUNDARY])
    well = write_shapes(tmp_path / "well.gpkg", [WELL])
    first = farm("first", "--boundary", boundary)
    assert nds("zones", first, *DOSE, "--no-spray", well, "--setback", 20, "--check-strips", 1, "--heading", 90) == 0
    assert nds("export", first / "zones_2.gpkg", "--grower", "Berg", "--farm", "Home", "--out", tmp_path / "a") == 0
    boundary.unlink()
    well.unlink()
    farm.home = farm.home.rename(tmp_path / "moved")
    second = farm("second", *LATER, "--threshold", 0.3, "--boom", 36, "--section", 4)
    status, stick = export(second, "--yes")
    sprayed = read_polygons(stick / "North.shp")
    assert (status, sprayed.columns["grower"][0], sprayed.columns["farm"][0]) == (0, "Berg", "Home")
    assert read_run(second).zoning.field_ha == pytest.approx(BOUNDARY.area / 10_000, abs=0.001)
    assert read_run(second).zoning.settings.heading_deg == 90
    strip = ground("check", farm.home / "first/zones_2.gpkg")
    assert strip.area > 1000
    assert share_at(120, stick / "North.shp", strip.buffer(-0.3) | WELL.buffer(20)) == 0


def test_no_spray_areas_add_up_until_they_are_forgotten_and_older_zones_must_keep_them(farm, tmp_path, capsys):
    run = farm("first")
    for name, shape in (("well", WELL), ("ditch", box(200, 100, 202, 200))):
        assert nds("zones", run, "--no-spray", write_shapes(tmp_path / f"{name}.gpkg", [shape])) == 0
    assert ground("no-spray", run / "zones_3.gpkg").contains(WELL)
    assert export(run)[0] == 2
    assert "of the field's no-spray areas" in capsys.readouterr().err
    assert nds("zones", run, "--forget", "no-spray") == 0
    assert ground("no-spray", run / "zones_4.gpkg").is_empty
    assert export(run)[0] == 0


def test_a_run_without_a_field_remembers_no_setting(own_run, tmp_path):
    assert nds("zones", own_run, "--no-spray", write_shapes(tmp_path / "w.gpkg", [WELL]), "--check-strips", 1) == 0
    assert nds("zones", own_run) == 0
    assert set(read_polygons(own_run / "zones_3.gpkg").columns["class"]) == {"healthy", "stress"}


def test_the_same_ground_from_a_later_flight_asks_and_says_what_it_has_had(farm, capsys):
    first = farm("first")
    assert export(first)[0] == 0
    assert export(first, "--format", "isoxml")[0] == 0  # another version of the same prescription
    assert "apply only one of the two" in capsys.readouterr().out
    field = Field(farm.home / "North")
    assert [entry.totals.areas[0].rate for entry in read_log(field)] == [120, 120]
    assert share_at(120, ground_file(field, 1), patch_at(first, 205, 150)) > 0.9
    second = farm("second", *LATER)
    status, stick = export(second)
    assert (status, stick.exists(), len(read_log(field))) == (2, False, 2)
    assert "has already had 120 L/ha (43 kg N/ha) of UAN 28 this season" in capsys.readouterr().err
    assert nds("log", field.folder, "--not-applied", 1, "--not-applied", 2) == 0
    assert capsys.readouterr().out.count("Not applied") == 2
    assert export(second)[0] == 0
    assert export(first)[0] == 2  # the earlier flight's, after the later's


def test_other_ground_and_another_season_are_not_asked_about(farm, tmp_path):
    first = farm("first")
    patches = read_polygons(first / "stress.gpkg").geometries
    notes = tmp_path / "notes.gpkg"
    write_notes(notes, *((patch.buffer(12), 0, None) for patch in patches[1:]))
    assert nds("mark", first, notes) == 0
    assert export(farm("only_the_largest"))[0] == 0
    assert nds("mark", first, notes, "--remove") == 0
    assert nds("mark", first, write_notes(notes, (patches[0].buffer(12), 0, None))) == 0
    assert export(others := farm("only_the_others", *LATER))[0] == 0
    assert export(farm("next_year", *NEXT_YEAR))[0] == 0
    assert export(others)[0] == 2  # last season's zones


def test_a_confirmed_shortage_lapses_with_its_season_and_ruled_out_ground_stays(farm, tmp_path, capsys):
    first = farm("first")
    missed = box(130, 200, 170, 240)
    notes = write_notes(tmp_path / "notes.gpkg", (missed, 1, "nitrogen"), (spot(205, 150), 0, "ponding"))
    assert nds("mark", first, notes) == 0
    assert ground("stress", farm("second", *LATER) / "zones.gpkg").contains(missed.centroid)
    stress = ground("stress", farm("next_year", *NEXT_YEAR) / "zones.gpkg")
    assert not shapely.intersects(stress, [missed.centroid, spot(205, 150)]).any()
    assert capsys.readouterr().out.count("in another season") == 2


def test_flights_of_other_ground_never_join_the_field(farm, paths, tmp_path, capsys):
    farm("first", "--boundary", write_shapes(tmp_path / "north.gpkg", [box(60, 10, 260, 100)]))
    before = (farm.home / "North/field.json").read_bytes()
    south = write_shapes(tmp_path / "south.gpkg", [box(120, 120, 260, 280)])
    assert nds("detect", *paths, "--boundary", south, "--out", tmp_path / "run", "--field", farm.home / "North") == 2
    assert "not of the field North" in capsys.readouterr().err
    assert (farm.home / "North/field.json").read_bytes() == before


def test_bad_input_makes_no_field_and_a_users_files_in_its_folder_stay(paths, field, tmp_path):
    north = tmp_path / "North"
    assert nds("detect", tmp_path / "gone.tif", "--out", north / "run", "--field", north) == 2
    assert not any(tmp_path.iterdir())
    shutil.copytree(field, north)
    before = {path: path.read_bytes() for path in north.iterdir()}
    assert nds("detect", *paths, "--boundary", north / "boundary.gpkg", "--out", north / "run", "--field", north) == 0
    assert all(path.read_bytes() == contents for path, contents in before.items())


def test_a_run_that_has_lost_its_field_is_not_zoned_or_exported_as_if_unmarked(farm, tmp_path, capsys):
    run = farm("first")
    (farm.home / "North").rename(tmp_path / "elsewhere")
    assert (nds("zones", run), export(run)[0]) == (2, 2)
    assert capsys.readouterr().err.count("marks") == 2


def test_a_small_variety_block_stays_field_in_later_runs(farm, tmp_path):
    blocks = write_shapes(tmp_path / "blocks.gpkg", [BOUNDARY, box(100, 100, 140, 140)], variety=["A", "B"])
    first = read_run(farm("first", "--boundary", blocks)).zoning
    second = read_run(farm("second")).zoning
    assert (second.field_ha, second.unseen_ha) == pytest.approx((first.field_ha, first.unseen_ha), abs=0.001)


def test_zones_beyond_a_boundary_that_has_since_been_corrected_are_asked_about(farm, tmp_path, capsys):
    first = farm("first", "--boundary", write_shapes(tmp_path / "wide.gpkg", [BOUNDARY]))
    second = farm("second", "--boundary", write_shapes(tmp_path / "right.gpkg", [box(60, 10, 260, 120)]))
    assert (export(first)[0], export(second)[0]) == (2, 0)
    assert "outside the field's present boundary" in capsys.readouterr().err


def test_zones_in_a_copy_of_the_farm_are_held_against_that_copy(farm, tmp_path):
    farm("first")
    copy = shutil.copytree(farm.home, tmp_path / "copy")
    assert nds("mark", copy / "first", write_notes(tmp_path / "notes.gpkg", (spot(205, 150), 0, None))) == 0
    assert export(Path(shutil.copy(copy / "first/zones.gpkg", copy)).parent)[0] == 2


def test_a_prescription_that_is_logged_during_another_export_stops_that_one(farm, monkeypatch, capsys):
    first = farm("first")
    second = farm("second", *LATER)

    def export_meanwhile(_):
        monkeypatch.undo()
        assert export(first, "--yes")[0] == 0

    monkeypatch.setattr(deliver, "flush", export_meanwhile)
    assert (export(second)[0], len(read_log(Field(farm.home / "North")))) == (2, 1)
    assert "has just been exported" in capsys.readouterr().err


def test_a_full_disk_under_the_field_is_called_that(farm, monkeypatch, capsys):
    def fail(_):
        raise OSError(errno.ENOSPC, "full")

    assert export(farm("first"))[0] == 0
    monkeypatch.setattr(os, "fsync", fail)
    assert nds("log", farm.home / "North", "--not-applied", 1) == 2
    assert "North is full" in capsys.readouterr().err
