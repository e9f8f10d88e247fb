"""Disks that fill, folders that refuse, and jobs that are killed."""

import errno
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from zipfile import ZipFile

import pyogrio
import pytest
from rasterio._err import CPLE_AppDefinedError

from nds_plugin.engine.export import dji
from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.errors import DiskFullError, NdsError
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import ExportJob
from nds_plugin.records.disk import patiently, require_space, write_error
from nds_plugin.records.staging import staged
from tests.engine.command import nds
from tests.fields import box, write_shapes

KILLED_EXPORT = """
import os, pathlib, sys
from nds_plugin.engine.cli import main
from nds_plugin.engine.export import isoxml
rename = pathlib.Path.rename
def after_one_file(*paths):
    rename(*paths)
    os._exit(9)
if sys.argv[1] == "writing":
    isoxml._read = lambda *_: os._exit(9)
else:
    pathlib.Path.rename = after_one_file
main(sys.argv[2:])
"""


@pytest.fixture
def zones(tmp_path):
    return write_shapes(tmp_path / "zones.gpkg", [box(0, 0, 100, 100)], rate=[120], unit=["L/ha"])


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("code", "remedy"),
    [(errno.ENOSPC, "free some space"), (errno.EACCES, "may write to"), (errno.EROFS, "unlock"), (errno.EIO, "check")],
)
def test_each_fault_in_writing_has_its_own_remedy(code, remedy, zones, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise OSError(code, "the system's words")

    monkeypatch.setattr(dji, "write_geotiff", fail)
    with pytest.raises(NdsError, match=remedy) as refusal:
        run(ExportJob(zones, tmp_path / "stick", "dji"))
    assert ("space" in str(refusal.value)) == (code == errno.ENOSPC) == isinstance(refusal.value, DiskFullError)


def test_a_gdal_error_on_a_full_disk_is_called_a_full_disk(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
    error = CPLE_AppDefinedError(3, errno.EPERM, "IO error writing tag data")
    assert isinstance(write_error(error, tmp_path), DiskFullError)


def test_a_name_that_is_too_long_is_called_that(zones, tmp_path, capsys):
    assert nds("export", zones, "--out", tmp_path / ("x" * 300)) == 2
    assert "choose a shorter name" in capsys.readouterr().err


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("suffix", [".tfw", ".prj", ".dbf", ".shx", ".shp"])
def test_a_file_that_a_filling_disk_cut_short_is_never_left_on_the_stick(suffix, kept, zones, tmp_path, monkeypatch):
    write = pyogrio.raw.write

    def write_then_cut(path, *arguments, **options):
        write(path, *arguments, **options)
        (file,) = tmp_path.rglob(f"*{suffix}")
        file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])

    monkeypatch.setattr(pyogrio.raw, "write", write_then_cut)
    with pytest.raises(NdsError, match="did not read back"):
        run(ExportJob(zones, tmp_path / "stick", "dji", Rates()))
    assert files_in(tmp_path) == ["zones.gpkg"]


@pytest.mark.parametrize(("when", "left"), [("writing", []), ("moving", ["GRD00001.bin", "TASKDATA.XML"])])
def test_the_next_export_leaves_no_part_of_one_that_was_killed(when, left, zones, tmp_path):
    stick = tmp_path / "stick"
    (stick / "TASKDATA").mkdir(parents=True)
    export = ("export", zones, "--out", stick, "--format")
    assert subprocess.run([sys.executable, "-c", KILLED_EXPORT, when, *export, "isoxml"]).returncode == 9
    assert nds(*export, "kml") == 0
    assert files_in(stick) == [*(f"TASKDATA/{name}" for name in left), "rx.kml"]


def test_a_job_leaves_the_files_of_a_live_one_alone(tmp_path):
    with staged(tmp_path) as first:
        (first / "a").touch()
        with staged(tmp_path) as second:
            (second / "b").touch()
    assert files_in(tmp_path) == ["a", "b"]


def test_too_little_space_is_refused_beforehand(tmp_path):
    with pytest.raises(DiskFullError, match="too full"):
        require_space(tmp_path, 10**18)


def test_staged_files_appear_together_or_not_at_all(tmp_path):
    (tmp_path / "b").write_text("mine")
    with pytest.raises(NdsError, match="already exists"), staged(tmp_path) as staging:
        (staging / "a").touch()
        (staging / "b").touch()
    with pytest.raises(KeyboardInterrupt), staged(tmp_path / "new/run") as staging:
        (staging / "a").touch()
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"b": "mine"}


@pytest.mark.parametrize("out", [".", "new"])
def test_a_reader_that_holds_a_new_file_for_a_moment_loses_nothing(out, tmp_path):
    """Only Windows refuses to move an open file."""
    with staged(tmp_path / out) as staging:
        (staging / "a").touch()
        closing = threading.Timer(0.3, (staging / "a").open().close)
        closing.start()
    closing.join()
    assert (tmp_path / out / "a").exists()


def test_only_a_file_that_is_held_open_is_waited_for(tmp_path):
    def move(_):
        if codes:
            error = PermissionError()
            error.winerror = codes.pop()
            raise error

    codes = [32, 5]
    patiently(move, tmp_path)
    codes = [32, 19]
    with pytest.raises(PermissionError):
        patiently(move, tmp_path)


@pytest.mark.parametrize("zipped", [False, True])
def test_the_twins_that_macos_adds_never_reach_the_stick(zipped, zones, tmp_path, monkeypatch):
    write = pyogrio.raw.write

    def write_with_twin(path, *arguments, **options):
        write(path, *arguments, **options)
        Path(path).with_name(f"._{Path(path).name}").write_bytes(b"attributes")

    monkeypatch.setattr(pyogrio.raw, "write", write_with_twin)
    files = run(ExportJob(zones, tmp_path / "stick", zipped=zipped)).files
    assert sorted(files) == files_in(tmp_path / "stick")
    names = ZipFile(tmp_path / "stick" / files[0]).namelist() if zipped else files
    assert not any("._" in name for name in names)


def test_a_path_that_redirected_output_cannot_spell_is_no_fault(zones, tmp_path):
    command = [sys.executable, "-c", "from nds_plugin.engine.cli import main; main()", "export", zones]
    variables = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert subprocess.run([*command, "--out", tmp_path / "Łąka"], env=variables, capture_output=True).returncode == 0


def test_brackets_and_marks_in_a_path_never_lead_to_another_file(own_run, tmp_path):
    with ZipFile(tmp_path / "f [1]!.zip", "w") as archive:
        archive.writestr("notes.txt", "no shapes")
    assert nds("export", tmp_path / "f [1]!.zip", "--out", tmp_path / "a") == 2
    stick = tmp_path / "Spray now!"
    stick.mkdir()
    assert nds("export", own_run, "--format", "scouting", "--out", stick) == (0 if stick.drive else 2)
