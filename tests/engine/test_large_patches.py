"""A scout's point speaks for the ground round it, and not for all of a patch of 40 ha."""

import json

import numpy as np
import pytest
import shapely

from nds_plugin.engine.analysis.field_marks import verdicts_for
from nds_plugin.engine.analysis.marks import ground_of
from nds_plugin.engine.analysis.sheets import read_sheet
from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.scouting import MarkJob, Note, ScoutJob
from nds_plugin.records.field import field_of
from nds_plugin.records.run import RunFolder
from tests.engine.command import nds
from tests.engine.test_doses import DOSE, exported
from tests.engine.test_scouting_back import filled_sheet, findings, write_sheet
from tests.fields import EPSG, box, share_at, spot, wgs84, write_notes, write_probability, write_shapes

PATCH = box(40, 40, 840, 540)
WEST, EAST = spot(200, 290), spot(700, 290)


@pytest.fixture
def large(tmp_path):
    values = np.zeros((145, 220))
    values[10:135, 10:210] = 0.9
    return write_probability(tmp_path / "run", values, pixel_m=4)


def marked(folder, stress):
    opened = RunFolder.open(folder)
    return ground_of(verdicts_for(opened, field_of(opened), EPSG).marks, stress)


def bring(folder, *notes):
    return run(MarkJob(folder, write_notes(folder.parent / "notes.gpkg", *notes)))


def test_a_point_clears_only_the_ground_near_it_and_the_rest_is_named(large):
    marking = bring(large, (WEST, 0, "water"))
    assert marking.ruled_out_ha == pytest.approx(3.14, abs=0.02)
    assert "36.86 ha of Patch 1" in marking.notices[0].text()
    assert nds("zones", large, *DOSE) == 0
    path = exported(large / "zones.gpkg")
    assert share_at(120, path, WEST.buffer(90)) == 0
    assert share_at(120, path, PATCH - WEST.buffer(120)) > 0.98


def test_points_that_disagree_each_keep_the_ground_nearest_to_them(large):
    notes = (WEST, 0, "water"), (spot(320, 290), 1, "N"), (EAST, 1, "S")
    assert (bring(large, *notes).changed, bring(large, *notes).changed) == (3, 0)
    assert marked(large, stress=False).contains(spot(255, 290))
    assert marked(large, stress=True).contains(shapely.MultiPoint([spot(265, 290), EAST]))
    with pytest.raises(NdsError, match="disagree"):
        bring(large, (WEST, 0, "water"), (spot(220, 290), 1, "N"))


def test_a_point_leaves_no_scrap_just_beyond_its_reach(large):
    patch = box(100, 100, 360, 140)
    write_shapes(large / "stress.gpkg", [patch])
    assert not bring(large, (patch.centroid, 1, "N")).notices
    assert marked(large, stress=True).equals(patch)


@pytest.mark.parametrize("how", ["in the dock", "by its number"])
def test_a_verdict_on_the_patch_itself_covers_the_rest_of_it_and_says_so(how, large, tmp_path):
    bring(large, (WEST, 0, "water"))
    sheet = write_sheet(tmp_path / "a.csv", "patch,verdict", "1,yes")
    marking = run(MarkJob(large, sheet) if how == "by its number" else MarkJob(large, drawn=Note(wgs84(EAST), True)))
    assert (marking.confirmed_ha, marking.ruled_out_ha) == pytest.approx((36.86, 3.14), abs=0.02)
    assert how == "in the dock" or "all 40.00 ha of Patch 1" in marking.notices[1].text()


def test_a_large_patch_gets_several_stops_and_more_once_those_are_back(large, tmp_path):
    blank = tmp_path / "out" / run(ScoutJob(large, tmp_path / "out")).sheet
    first = [row for row in read_sheet(blank).values() if row["patch"] != "Healthy"]
    assert [row["patch"] for row in first] == ["1a", "1b", "1c", "1d", "1e"]
    answers = {row["patch"]: {"verdict": "yes"} for row in first} | {"1b": {"cause": "water"}}
    marking = run(MarkJob(large, filled_sheet(blank, tmp_path / "back.csv", answers)))
    assert (marking.confirmed_ha, marking.ruled_out_ha) == pytest.approx((4 * 3.14, 3.14), rel=0.15)
    assert [finding.title for finding in findings(large)][:2] == ["Patch 1a", "Patch 1b"]
    second = read_sheet(tmp_path / "out" / run(ScoutJob(large, tmp_path / "out")).sheet).values()
    assert len({row["position"] for row in second} - {row["position"] for row in first}) >= 5


def test_the_stops_in_a_long_strip_cover_it_all(large, tmp_path):
    write_shapes(large / "stress.gpkg", [box(100, 100, 600, 120) | box(560, 100, 600, 140)])
    blank = tmp_path / "out" / run(ScoutJob(large, tmp_path / "out")).sheet
    answers = {f"1{letter}": {"verdict": "yes"} for letter in "abcde"}
    marking = run(MarkJob(large, filled_sheet(blank, tmp_path / "back.csv", answers)))
    assert marking.confirmed_ha == pytest.approx(1.08, abs=0.02)


@pytest.mark.parametrize(("is_stored", "hectares"), [(True, 40), (False, 3.14)])
def test_a_point_that_an_earlier_release_kept_in_a_run_still_covers_its_patch(is_stored, hectares, own_run):
    (own_run / "stress.gpkg").unlink()
    write_shapes(own_run / "stress.gpkg", [PATCH])
    write_notes(own_run / "marks.gpkg", (WEST, 0, "water"))
    record = json.loads((own_run / "run.json").read_text())
    if is_stored:
        record.pop("has_whole_points")
    (own_run / "run.json").write_text(json.dumps(record))
    assert marked(own_run, stress=False).area / 10_000 == pytest.approx(hectares, abs=0.02)
