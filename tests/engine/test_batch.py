import csv
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from datetime import date

import psutil
import pytest
from distributed import Client

from nds_plugin.engine.batch.table import read_table
from nds_plugin.engine.geo.vectors import read_features
from nds_plugin.jobs.errors import NdsError
from nds_plugin.records.field import field_of
from nds_plugin.records.log import read_log
from nds_plugin.records.run import RunFolder, read_run
from tests.engine.command import nds
from tests.fields import agreement, box, ground, patch_at, spot, write_notes, write_shapes

CLEAN = "field,flight,date,boundary\nNorth,a.tif,2026-07-03,n.shp\nNorth,b.tif,2026-07-14,\nSüd,c.tif,,\n"


def table(folder, text):
    (folder / "fields.csv").write_text(text, encoding="utf-8", newline="")
    return folder / "fields.csv"


def summary(out):
    with (out / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        "sep=,\nSeason 2026, all fields,,\n,,,\n" + CLEAN.replace(",", "\t") + "\t\t\t\n\n",
        CLEAN.replace("field,flight,date,boundary", " Field , FLIGHT,Date,Boundary,notes").replace(
            "North,b", "NORTH. ,b"
        ),
        CLEAN.replace("2026-07-03", "03.07.2026").replace("2026-07-14", "14.07.2026"),
        CLEAN.replace("2026-07-03", "7/3/26").replace("2026-07-14", "7/14/26 0:00"),
        CLEAN.replace("2026-07-03", "3-Jul-26").replace("2026-07-14", '"July 14, 2026"'),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text, tmp_path):
    north, south = clean = read_table(table(tmp_path, CLEAN), None)
    assert [flight.date for flight in north.flights] == [date(2026, 7, 3), date(2026, 7, 14)]
    assert (north.boundary, south.flights[0].files) == (tmp_path / "n.shp", (tmp_path / "c.tif",))
    assert read_table(table(tmp_path, text), None) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "field,flight,date\nA,a.tif,3/7/2026\nA,b.tif,4/8/2026",
            "'3/7/2026' on line 2 of fields.csv could be 2026-03-07 or",
        ),
        ("field,flight\nA,a.tif\n,b.tif", "Line 3 of fields.csv names no field"),
        ("field,flight,flight date\nA,a.tif,2026-07-03", "none named 'date'"),
        ("name,path\nA,a.tif", "no heading row"),
        ('field,flight,notes\nA,a.tif,"wet\nA,b.tif,\nB,c.tif,', "swallows the rows below"),
    ],
)
def test_a_doubtful_table_is_refused(text, message, tmp_path):
    with pytest.raises(NdsError, match=message):
        read_table(table(tmp_path, text), None)


def test_a_batch_ranks_fields_reports_bad_ones_and_keeps_names_as_text(field, paths, detected, tmp_path, capsys):
    corner, out = write_shapes(tmp_path / "corner.gpkg", [box(150, 150, 260, 260)]), tmp_path / "out"
    rows = [f"../../{'x' * 300},{path},,{corner}" for path in paths] + [f"=1+1,{path},," for path in paths]
    rows += ["Gone,gone.tif,,", f"Undated,{paths[0]},soon,"]
    assert nds("batch", table(tmp_path, "\n".join(["field,flight,date,boundary", *rows])), "--out", out) == 0
    assert "2 mapped, 0 unchanged, 2 with a problem" in capsys.readouterr().out
    whole, part, gone, undated = summary(out)
    assert (whole["field"], read_features(out / "summary.gpkg").columns["field"][0]) == ("'=1+1", "=1+1")
    assert float(whole["stressed_ha"]) == read_run(detected).zoning.stressed_ha > float(part["stressed_ha"])
    assert agreement(out / whole["run"], detected) > 0.999
    assert (out / part["run"]).resolve().parent == out / "runs"
    assert ("gone.tif" in gone["problem"], "line 9" in undated["problem"], gone["stressed_ha"]) == (True, True, "")


WEST, EAST = box(20, 20, 150, 130), box(150, 20, 270, 280)


@pytest.fixture
def season(field, tmp_path):
    """Runs a batch of parcels on a copy of the flights, and gives each parcel's run, the largest parcel first."""
    shutil.copytree(field, tmp_path / "copy")
    mosaics = [word for path in sorted(tmp_path.glob("copy/20*.tif")) for word in ("--mosaic", path)]

    def season(names, *options, shapes=(WEST, EAST)):
        (tmp_path / "farm.geojson").unlink(missing_ok=True)
        layer = write_shapes(tmp_path / "farm.geojson", shapes, 4326, Name=names)
        assert nds("batch", layer, *mosaics, "--out", tmp_path / "out", *options) == 0
        rows = sorted(summary(tmp_path / "out"), key=lambda row: -float(row["field_ha"]))
        return [tmp_path / "out" / row["run"] for row in rows]

    return season


def test_a_rerun_does_only_what_changed_and_loses_nothing(season, tmp_path):
    first = season(["W", "E"])
    latest = max(tmp_path.glob("copy/20*.tif"))
    latest.with_suffix(".tif.aux.xml").write_text("<PAMDataset/>")
    (tmp_path / "out/summary.qgz").touch()
    assert season(["W", "E"]) == first
    before = latest.stat()
    latest.write_bytes(latest.read_bytes())
    if os.name != "nt":  # Windows keeps no other time, and the bytes are the same
        os.utime(latest, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not set(season(["W", "E"])) & set(first)
    assert all((run / "run.json").exists() for run in first)
    assert (len(list(tmp_path.glob("out/earlier/*.csv"))), (tmp_path / "out/summary.qgz").exists()) == (2, True)


def test_each_parcels_own_marks_shape_its_next_zones(season):
    east, _ = season(["Home", "Home"])
    season(["Home", "Home"], "--threshold", 0.6)  # a newer run, which nobody marks
    patch = patch_at(east, 205, 150)
    write_notes(east / "marks.gpkg", (patch, 0, "water"))
    east, west = season(["Home", "Home"], "--threshold", 0.55, shapes=(EAST, WEST))
    assert not ground("stress", east / "zones.gpkg").intersects(patch.buffer(-3))
    assert [len(read_features(marks_of(run)).geometries) for run in (east, west)] == [1, 0]


def test_a_parcel_keeps_its_marks_when_renamed_and_is_ranked_again_when_marked(season, tmp_path):
    first, west = season(["W", "E"])
    assert nds("mark", first, write_notes(tmp_path / "notes.gpkg", (spot(205, 150), 0, None))) == 0
    second, same_west = season(["W", "E"])
    renamed, _ = season(["W", "Far side"])
    areas = [read_run(run).zoning.stressed_ha for run in (first, second, renamed)]
    assert (same_west, areas[1]) == (west, areas[2])
    assert areas[0] - areas[1] == pytest.approx(patch_at(first, 205, 150).area / 10_000, abs=0.001)


def test_sprayer_files_bear_the_name_that_a_parcel_has_now(season, tmp_path):
    for number, names in enumerate((["W", "E"], ["E", "W"], ["W", "E"])):
        east, _ = season(names)
        assert nds("export", east / "zones.gpkg", "--rate", 100, "--unit", "L/ha", "--out", tmp_path / str(number)) == 0
        assert (tmp_path / str(number) / f"{names[1]}.shp").exists()


@pytest.mark.parametrize("names", [["Home S", "Home N"], ["Home", "Home"]])
def test_split_and_joined_parcels_keep_their_marks_no_spray_areas_and_log(names, season, tmp_path):
    well = box(180, 28, 184, 32)
    (whole,) = season(["Home"], "--no-spray", write_shapes(tmp_path / "well.gpkg", [well]), shapes=[EAST])
    assert nds("export", whole / "zones.gpkg", "--rate", 100, "--unit", "L/ha", "--out", tmp_path / "stick") == 0
    wet = box(190, 100, 240, 200)
    assert nds("mark", whole, write_notes(tmp_path / "notes.gpkg", (wet, 1, "water"))) == 0
    halves = box(150, 140, 270, 280), box(150, 20, 270, 140)
    south, north = season(names, shapes=halves)
    assert season(names, shapes=halves) == [south, north]
    assert not any(ground("stress", run / "zones.gpkg").intersects(wet.buffer(-8)) for run in (south, north))
    assert ground("no-spray", north / "zones.gpkg").contains(well)
    assert nds("mark", south, write_notes(tmp_path / "notes.gpkg", (box(160, 230, 200, 270), 1, "N"))) == 0
    (joined,) = season(["All"], shapes=[EAST])
    assert ground("stress", joined / "zones.gpkg").contains(spot(180, 250))
    assert [len(read_log(field_of(RunFolder.open(run)))) for run in (south, north, joined)] == [1, 1, 1]


def test_a_batch_takes_every_zone_setting_and_cuts_obstacles_out(season, tmp_path):
    well = write_shapes(tmp_path / "well.gpkg", [box(180, 28, 184, 32)])
    pond = box(160, 220, 200, 260)
    (east,) = season(["E", "Pond"], "--no-spray", well, "--classes", 2, "--check-strips", 1, shapes=(EAST, pond))
    assert {"no-spray", "check", "stress: worst"} <= set(read_features(east / "zones.gpkg").columns["class"])
    assert read_run(east).zoning.field_ha == pytest.approx((EAST - pond).area / 10_000, abs=0.001)


def marks_of(run):
    return field_of(RunFolder.open(run)).marks_file


def start_batch(paths, folder, names="ABCDEF"):
    fields = folder / f"{names}.csv"
    fields.write_text("\n".join(["field,flight", *(f"{name},{path}" for name in names for path in paths)]))
    return psutil.Popen(["nds", "batch", fields, "--out", folder / "out"])


def wait_until_mapping(batch, folder):
    while not any(folder.glob("out/runs/.nds-partial*/**/*.tif")):
        assert batch.poll() is None
        time.sleep(0.01)


def test_a_local_batch_opens_no_port_and_finishes_though_a_worker_is_killed(paths, tmp_path):
    batch = start_batch(paths, tmp_path)
    wait_until_mapping(batch, tmp_path)
    descendants = batch.children(recursive=True)
    sockets = [link for process in (batch, *descendants) for link in process.net_connections("inet")]
    workers = [process for process in descendants if not process.children()]  # on Windows, launchers come between
    max(workers, key=lambda worker: worker.memory_info().rss).kill()
    assert (batch.wait(120), sockets) == (0, [])
    assert [row["problem"] for row in summary(tmp_path / "out")] == [""] * 6
    assert not list(tmp_path.rglob(".nds-partial*"))


def test_a_second_batch_on_the_same_folder_spoils_nothing_of_the_first(paths, tmp_path):
    first = start_batch(paths, tmp_path)
    wait_until_mapping(first, tmp_path)
    paused = [first, *first.children(recursive=True)]
    for process in paused:
        process.suspend()
    live = set(tmp_path.glob("out/runs/.nds-partial*"))
    second = start_batch(paths, tmp_path, "Z")
    with suppress(psutil.TimeoutExpired):
        second.wait(12)
    is_intact = all(folder.exists() for folder in live)
    for process in paused:
        process.resume()
    assert (first.wait(120), second.wait(120), is_intact) == (0, 0, True)
    assert len(list(tmp_path.glob("out/runs/*/run.json"))) == 7


def test_a_cluster_finishes_though_a_worker_is_killed(paths, detected, tmp_path):
    def start(*arguments):
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        return subprocess.Popen([sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", tmp_path / "at"])

    fields = table(tmp_path, "\n".join(["field,flight", *(f"{name},{path}" for name in "ABCDEFGH" for path in paths)]))
    processes = [
        start("scheduler", "--port", "0"),
        *(start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)),
    ]
    try:
        with Client(scheduler_file=tmp_path / "at", set_as_default=False) as client:
            client.wait_for_workers(2)
            batch = subprocess.Popen(
                ["nds", "batch", fields, "--out", tmp_path, "--scheduler", client.scheduler.address]
            )
        processes.append(batch)
        while len(list(tmp_path.glob("runs/.nds-partial*"))) < 2:  # both workers are in the middle of a field
            assert batch.poll() is None
            time.sleep(0.01)
        processes[1].kill()
        assert batch.wait(120) == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert [float(row["stressed_ha"]) for row in summary(tmp_path)] == [read_run(detected).zoning.stressed_ha] * 8
    assert len(list((tmp_path / "runs").iterdir())) == 8
