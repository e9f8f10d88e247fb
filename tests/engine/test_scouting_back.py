"""What scouts bring back, and what the field keeps of it."""

import csv
import datetime
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from xml.sax.saxutils import escape

import numpy as np
import pyogrio
import pytest
import shapely

from nds_plugin.agronomy.causes import ANOTHER_VARIETY
from nds_plugin.agronomy.seasons import Visit
from nds_plugin.engine.analysis.field_marks import verdicts_for
from nds_plugin.engine.analysis.marks import read_marks
from nds_plugin.engine.analysis.sheets import read_sheet
from nds_plugin.engine.analysis.stops import numbered_patches
from nds_plugin.engine.geo.vectors import read_features
from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import MapJob
from nds_plugin.jobs.scouting import MarkJob, Note, ScoutJob
from nds_plugin.records.field import field_of
from nds_plugin.records.findings import findings_of, read_findings
from nds_plugin.records.run import RunFolder
from tests.engine.command import nds
from tests.fields import EPSG, STORED, box, flights, patch_at, spot, wgs84, write_shapes
from tests.scouts import fill_in, open_form, unpack, write_photo

BLOCK = box(120, 190, 180, 290)
LARGEST = spot(205, 150)


@pytest.fixture(scope="module")
def sent(detected, tmp_path_factory):
    """The files that went out, by their endings."""
    folder = tmp_path_factory.mktemp("sent")
    run(ScoutJob(detected, folder))
    return {path.suffix: path for path in folder.iterdir()}


def marks_of(folder):
    """Each marked patch's number, with its `stress` and `cause`."""
    opened = RunFolder.open(folder)
    patches = numbered_patches(opened)
    marks = verdicts_for(opened, field_of(opened), patches.crs).marks
    return {
        int(number): (stress, cause)
        for shape, stress, cause in zip(marks.geometries, marks.columns["stress"], marks.columns["cause"], strict=True)
        for number, patch in zip(patches.columns["number"], patches.geometries, strict=True)
        if (shape & patch).area > 0.99 * patch.area
    }


def findings(folder):
    return read_findings(field_of(RunFolder.open(folder)))


def bring(folder, notes, **settings):
    return run(MarkJob(folder, notes, **settings))


def write_sheet(path, *lines):
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def filled_sheet(blank, path, answers, encoding="utf-8", delimiter=","):
    """Our sheet with `answers` by patch, as Excel would save it."""
    rows = [row | {"N %": ""} | answers.get(row["patch"], {}) for row in read_sheet(blank).values()]
    if path.suffix == ".xlsx":
        columns = [np.array([row[name] or None for row in rows], object) for name in rows[0]]
        pyogrio.raw.write(str(path), None, columns, list(rows[0]))
        return path
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.mark.parametrize(("stress", "cause"), [(True, ""), (False, ANOTHER_VARIETY), (True, ANOTHER_VARIETY)])
def test_a_point_in_an_unsure_block_answers_for_the_whole_block(stress, cause, own_run):
    (own_run / "unsure.gpkg").unlink(missing_ok=True)
    write_shapes(own_run / "unsure.gpkg", [BLOCK], area_ha=[0.6], sufficiency=[0.9])
    run(MarkJob(own_run, drawn=Note(wgs84(spot(150, 240)), stress, cause)))
    marks = read_features(own_run / "marks.gpkg")
    assert (marks.geometries[0] ^ BLOCK).area < 1
    assert marks.columns["stress"].tolist() == [not cause]


def test_another_variety_lapses_with_its_season_and_wet_ground_does_not(own_run, tmp_path):
    bring(own_run, write_sheet(tmp_path / "a.csv", "patch,verdict,cause", f"1,no,{ANOTHER_VARIETY}", "2,yes,water"))
    opened = RunFolder.open(own_run)
    next_year = replace(opened, visit=Visit(datetime.date(2027, 7, 14), datetime.date(2027, 7, 15)))
    assert verdicts_for(next_year, field_of(opened), EPSG).marks.columns["cause"].tolist() == ["water"]
    assert not findings_of(field_of(opened), next_year)


@pytest.mark.parametrize("how", ["zip", "folder", "project"])
def test_the_package_brings_back_verdicts_notes_photos_and_tissue_results_once(how, sent, own_run, tmp_path):
    phone = unpack(sent[".zip"], tmp_path / "phone/Imported Projects/North")
    photo = write_photo(phone / "DCIM/1.jpg").read_bytes()
    fill_in(phone, "Patch 1", verdict="yes", cause="nitrogen", note="V on <old> leaves", photo="DCIM/1.jpg")
    fill_in(phone, "Patch 2", cause="compaction", photo_2="DCIM/lost.jpg", scouted="2026-07-16")
    fill_in(phone, "Patch 3", verdict="not sure")
    with closing(open_form(phone)) as still_open:
        still_open.execute("PRAGMA journal_mode = WAL")
        fill_in(phone, "Healthy", still_open, tissue="N 3.1%")
        shutil.make_archive(tmp_path / "back", "zip", tmp_path / "phone")
        back = {"zip": tmp_path / "back.zip", "folder": phone, "project": next(phone.glob("*.qgs"))}[how]
        first = bring(own_run, back)
        again = bring(own_run, back)
    assert (first.changed, first.findings, again.changed, again.findings) == (2, 4, 0, 0)
    assert marks_of(own_run) == {1: (1, "nitrogen"), 2: (0, "compaction")}
    said = {notice.kind: notice.text() for notice in first.notices}
    assert "lost.jpg" in said["PHOTOS_MISSING"]
    assert said["NO_VERDICT"].endswith("Patch 3.")
    kept = {finding.title: finding for finding in findings(own_run)}
    assert kept["Patch 1"].note == "V on <old> leaves"
    assert [(own_run / name).read_bytes() for name in kept["Patch 1"].photos] == [photo]
    assert (kept["Patch 2"].scouted, kept["Healthy"].tissue) == ("2026-07-16", "N 3.1%")
    assert "V on <old> leaves" in "".join(read_features(own_run / "marks.gpkg").columns["findings"])


@pytest.mark.parametrize("suffix", [".zip", ".gpx", ".kml", ".xlsx"])
def test_a_file_that_comes_back_as_it_went_out_marks_nothing(suffix, sent, own_run):
    with pytest.raises(NdsError, match="has nothing filled in"):
        bring(own_run, sent[suffix])


@pytest.mark.parametrize("suffix", [".gpx", ".kml"])
def test_our_waypoints_come_back_with_what_was_typed_into_them(suffix, sent, own_run, tmp_path):
    prompts = "Verdict (yes or no):\nCause:\nNote:\nTissue:"
    text = sent[suffix].read_text(encoding="utf-8")
    for typed in ("Verdict (yes or no): Yes<br>Cause: S<br>Note: young leaves<br>Tissue:", "yes, weeds", "no idea"):
        text = text.replace(prompts, escape(typed), 1)
    bring(own_run, write_sheet(tmp_path / f"back{suffix}", text))
    assert marks_of(own_run) == {1: (1, "s"), 2: (0, "weeds")}
    assert [finding.note for finding in findings(own_run)] == ["young leaves", "", "no idea"]


@pytest.mark.parametrize(
    ("name", "encoding", "delimiter"),
    [("a.csv", "utf-8-sig", ","), ("a.csv", "cp1252", ";"), ("a.txt", "utf-16", "\t"), ("a.xlsx", "", "")],
)
def test_our_sheet_comes_back_however_excel_saved_it(name, encoding, delimiter, sent, own_run, tmp_path):
    answers = {
        "2": {"verdict": "Yes", "cause": "N", "note": "Près du fossé;\nwet, too", "N %": "2,1", "scouted": "16.7.2026"},
        "3": {"verdict": "no"},
        "Healthy": {"verdict": "no", "N %": "3,0", "scouted": "46219"},
    }
    marking = bring(own_run, filled_sheet(sent[".xlsx"], tmp_path / name, answers, encoding, delimiter))
    assert not marking.notices
    assert marks_of(own_run) == {2: (1, "n"), 3: (0, "")}
    first, _, healthy = findings(own_run)
    assert (first.patch, first.scouted, first.details) == (
        2,
        "2026-07-16",
        ["Près du fossé;\nwet, too", "Lab: N % 2,1"],
    )
    assert (healthy.title, healthy.scouted, healthy.details) == ("Healthy", "2026-07-16", ["Lab: N % 3,0"])


def test_lab_values_join_their_finding_and_do_not_undo_a_later_mark(sent, own_run, tmp_path):
    answer = {"verdict": "yes", "cause": "nitrogen", "note": "pale"}
    bring(own_run, filled_sheet(sent[".xlsx"], tmp_path / "a.csv", {"1": answer}))
    run(MarkJob(own_run, drawn=Note(wgs84(LARGEST), True, "water")))
    marking = bring(own_run, filled_sheet(sent[".xlsx"], tmp_path / "a.csv", {"1": answer | {"N %": "2.9"}}))
    assert "OVERRULED" in [notice.kind for notice in marking.notices]
    assert marks_of(own_run) == {1: (0, "water")}
    assert [finding.details for finding in findings(own_run)] == [["pale", "Lab: N % 2.9"]]


def test_a_labs_own_sheet_adds_to_a_marked_patch_and_says_which_has_no_verdict(own_run, tmp_path):
    run(MarkJob(own_run, drawn=Note(wgs84(LARGEST), True, "nitrogen")))
    lines = ("Leaf analysis;;", "ID;Patch #;Boron (ppm);NO3-N;Taken by", "77;1;4,5;310;Jo", "78;2;6;;")
    marking = bring(own_run, write_sheet(tmp_path / "lab.csv", *lines))
    assert (marking.changed, marking.notices[-1].values) == (0, {"places": "Patch 2"})
    assert findings(own_run)[0].details == ["ID: 77\nTaken by: Jo", "Lab: Boron (ppm) 4,5; NO3-N 310"]


def test_a_corrected_sheet_counts_each_time_and_can_be_taken_back(own_run, tmp_path):
    for verdict in ("yes", "no", "yes"):
        sheet = write_sheet(tmp_path / "a.csv", "Patch No.,Stress?", f"1,{verdict}", "2,")
        marking = bring(own_run, sheet)
        assert marks_of(own_run) == {1: (verdict == "yes", "")}
    assert [notice.kind for notice in marking.notices] == ["UNNAMED_RUN"]
    bring(own_run, sheet, remove=True)
    assert not (marks_of(own_run) or findings(own_run))


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["patch,verdict", "1,yes", "99,yes"], "Row 3 of a.csv names patch '99'"),
        (["patch,verdict", "1,yes", "2 and 3,yes"], "one patch number in each row"),
        (["patch,verdict", "1,N"], "verdict 'n' in a.csv is unclear"),
        (["patch,verdict", "1,yes", "1,no"], "disagree"),
        (["patch,verdict,note", "1,yes,ponding"], "no column named 'cause'"),
        (["patch,verdict,cause", "1,yes,nitrogen, water"], "under no heading"),
        (["patch,verdict,cause", '1,yes,"nitrogen', "2,no,water"], "swallows the rows"),
        (["patch,verdict,map", "1,yes,Stress on 2026-07-14 [0123abcd]"], "another field or map"),
        (["patch,verdict,position", '1,yes,"42.000000, -93.000000"'], "position that is not in '1'"),
        (["patch;verdict;lat;lon", "1;yes;42,5;-93,5"], "position that is not in '1'"),
        (["zone,verdict", "1,yes"], "no heading row"),
    ],
)
def test_a_doubtful_sheet_changes_nothing(lines, words, own_run, tmp_path, capsys):
    assert nds("mark", own_run, write_sheet(tmp_path / "a.csv", *lines)) == 2
    assert words in capsys.readouterr().err
    assert not (marks_of(own_run) or findings(own_run))


def test_a_field_takes_only_its_own_rows_and_keeps_findings_from_run_to_run(paths, own_run, tmp_path):
    write_photo(tmp_path / "leaf.jpg")
    bring(own_run, write_sheet(tmp_path / "own.csv", "patch,photo", "3,leaf.jpg"))
    north = tmp_path / "North"
    run(MapJob(flights(paths[:2]), north / "june", field=north, earlier_runs=(own_run,)))
    blank = tmp_path / "out" / run(ScoutJob(north / "june", tmp_path / "out")).sheet
    run(MapJob(flights(paths), north / "july", field=north))
    marking = bring(north / "july", filled_sheet(blank, tmp_path / "june.csv", {"1": {"verdict": "no"}}))
    assert "another map of this field (Stress on 2026-06-30)" in marking.notices[0].text()
    assert marks_of(north / "june") == {1: (0, "")}
    farm = write_sheet(tmp_path / "farm.csv", "field,patch,verdict", "north,2,yes", "South,1,yes")
    assert "NOTES_ELSEWHERE" in [notice.kind for notice in bring(north / "july", farm).notices]
    with pytest.raises(NdsError, match="another field or map"):
        bring(north / "july", write_sheet(tmp_path / "south.csv", "field,patch,verdict", "South,1,yes"))
    july = RunFolder.open(north / "july")
    adopted, *later = findings_of(field_of(july), july)
    assert (adopted.title, (north / adopted.photos[0]).exists()) == ("Patch 3 of an earlier map", True)
    assert [(finding.patch, finding.stress) for finding in later] == [(1, False), (2, True)]


def test_a_layer_of_the_users_own_keeps_its_notes_photos_and_lab_values(own_run, tmp_path):
    write_photo(tmp_path / "photos/leaf.jpg")
    columns = {"Notes": ["firing"], "photo": [r"C:\Users\photos\leaf.jpg"], "zn_ppm": [18.5], "area_ha": [0.3]}
    shape = patch_at(own_run, 205, 150)
    bring(own_run, write_shapes(tmp_path / "notes.gpkg", [shape], stress=[1], cause=["zinc"], **columns))
    (finding,) = findings(own_run)
    assert (finding.patch, finding.details, len(finding.photos)) == (1, ["firing", "Lab: Zn ppm 18.5"], 1)


def test_marks_of_release_0_2_1_stay_whole_when_findings_come_while_their_file_is_open(tmp_path):
    old = shutil.copytree(STORED / "0.2.1/farm/Crop stress/2026-07-14_detect", tmp_path / "old")
    before = read_marks(old / "marks.gpkg", EPSG)
    patches = numbered_patches(RunFolder.open(old))
    row = int(np.argmin(shapely.area(shapely.intersection(patches.geometries, shapely.union_all(before.geometries)))))
    with closing(sqlite3.connect(old / "marks.gpkg")) as reader:
        reader.execute("SELECT count(*) FROM marks").fetchall()
        bring(old, write_sheet(tmp_path / "a.csv", "patch,verdict,cause,note", f"{row + 1},yes,pests,rootworm"))
        *_, (seen,) = reader.execute("SELECT findings FROM marks")
    after = read_features(old / "marks.gpkg")
    assert "rootworm" in seen
    assert shapely.equals(after.geometries[:-1], before.geometries).all()
    assert after.columns["stress"][:-1].tolist() == before.columns["stress"].tolist()
    assert (after.geometries[-1] ^ (patches.geometries[row] - shapely.union_all(before.geometries))).area < 1


def test_findings_of_a_newer_release_are_not_written_over(own_run, tmp_path):
    (own_run / "findings.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(NdsError, match="newer release"):
        bring(own_run, write_sheet(tmp_path / "a.csv", "patch,verdict", "1,yes"))
