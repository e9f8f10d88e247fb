import csv
import os
import shutil
import subprocess
import sys
import time
from datetime import date

import psutil
import pytest
from distributed import Client

from nds_plugin.engine.batch import cluster
from nds_plugin.engine.batch.summary import write_summary
from nds_plugin.engine.batch.table import read_table
from nds_plugin.engine.batch.work import do_field, read_layer
from nds_plugin.engine.geo.vectors import read_features
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import BatchSettings
from nds_plugin.jobs.results import read_run
from nds_plugin.jobs.zoning import ZoneSettings
from tests.fields import agreement, box, flights, nds, write_shapes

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


def test_a_rerun_does_only_what_changed_and_loses_nothing(field, tmp_path):
    shutil.copytree(field, tmp_path / "copy")
    paths, settings = sorted(tmp_path.glob("copy/20*.tif")), BatchSettings(tmp_path / "out")
    layer = write_shapes(
        tmp_path / "farm.geojson", [box(20, 20, 150, 280), box(150, 20, 280, 280)], 4326, Name=["W", "E"]
    )
    west, east = read_layer(layer, flights(paths), None)
    first = do_field(west, settings)
    assert (first.name, first.is_new, first.run.zoning.field_ha) == ("W", True, pytest.approx(3.38, abs=0.01))
    paths[0].with_suffix(".tif.aux.xml").write_text("<PAMDataset/>")
    assert not do_field(west, settings).is_new
    (settings.out / first.folder / "marks.gpkg").unlink()
    write_shapes(settings.out / first.folder / "marks.gpkg", [box(50, 50, 60, 60)], stress=[0])
    again = do_field(west, BatchSettings(settings.out, zoning=ZoneSettings(threshold=0.6)))
    assert (again.is_new, list(read_features(settings.out / again.folder / "marks.gpkg").columns["stress"])) == (
        True,
        [0],
    )
    (settings.out / "summary.qgz").touch()
    os.utime(paths[0], (0, 0))
    assert do_field(west, settings).is_new
    assert (settings.out / first.folder / "run.json").exists()
    for outcomes in ([first], [first, do_field(east, settings)]):
        write_summary(outcomes, settings.out)
    assert (len(summary(settings.out)), len(summary(settings.out / "earlier"))) == (2, 1)
    assert (settings.out / "summary.qgz").exists()


def test_the_local_cluster_listens_only_on_loopback():
    with cluster._client(None, "cpu", 2):
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        hosts = [
            link.laddr.ip for process in processes for link in process.net_connections() if link.status == "LISTEN"
        ]
    assert set(hosts) == {"127.0.0.1"}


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
