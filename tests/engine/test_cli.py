import json
import os
import shutil
import subprocess
import sys

import pytest
import rasterio
import shapely
from PIL import Image

from nds_plugin.engine.cli.parsing import parse_flights
from nds_plugin.engine.geo.vectors import read_polygons
from nds_plugin.jobs.option import own_options
from nds_plugin.jobs.zoning import ZoneSettings
from tests.engine.command import nds
from tests.fields import agreement, box, probability, write_shapes


@pytest.mark.parametrize("folder", ["Поле №7 北", "a #1 [x] 100% 'q' & co; zip"])
def test_the_whole_job_in_awkward_folders(folder, field, paths, tmp_path, capsys):
    home = shutil.copytree(field, tmp_path / folder)
    copies, out = [home / path.name for path in paths], home / "run 1"
    assert nds("detect", *copies, "--out", out, "--boundary", home / "boundary.gpkg") == 0
    assert nds("zones", out, "--rate", 120, "--unit", "L/ha", "--boom", 36, "--section", 4, "--heading", 90) == 0
    assert nds("export", out / "zones_2.gpkg", "--format", "shapefile", "--out", home / "stick") == 0
    assert set(read_polygons(home / "stick/rx.shp").columns["rate"]) == {0, 120}
    assert "L of product" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform == "win32", reason="such paths work there")
def test_a_path_that_would_be_misread_is_refused(paths, tmp_path, capsys):
    (tmp_path / "wow!").mkdir()
    assert nds("detect", *paths, "--out", tmp_path / "wow!/run") == 2
    assert "rename it" in capsys.readouterr().err


def test_nitrogen_classes_setbacks_and_totals_reach_an_isoxml_zip(detected, tmp_path, capsys):
    out = shutil.copytree(detected, tmp_path / "run")
    well = write_shapes(tmp_path / "well.geojson", [box(150, 150, 152, 152)], 4326)
    (line := tmp_path / "ab.geojson").write_text(
        shapely.to_geojson(shapely.LineString([(-93.605, 42.27), (-93.604, 42.271)]))
    )
    dose = ("--rate", 30, "--rate", 50, "--unit", "lb N/ac", "--product", "uan-28")
    assert nds("zones", out, *dose, "--no-spray", well, "--ab-line", line) == 0
    assert "stress: worst: 16.74 gal/ac (50 lb N/ac)" in capsys.readouterr().out
    assert "no-spray" in read_polygons(out / "zones_2.gpkg").columns["class"]
    money = ("--tank", 20, "--price", 2, "--crop-price", 4.5)
    assert nds("export", out / "zones_2.gpkg", "--format", "isoxml", "--zip", "--out", tmp_path, *money) == 0
    said = capsys.readouterr().out
    assert all(words in said for words in ("(50 lb N/ac)", "Loads of", "bu/ac", "unscouted", "TASKDATA.zip"))
    assert nds("export", out, "--format", "scouting", "--out", tmp_path) == 0
    assert (tmp_path / "scouting.gpx").exists()


def test_a_high_dose_needs_a_yes(own_run, tmp_path, capsys):
    export = ("export", own_run / "zones.gpkg", "--rate", 120, "--unit", "gal/ac", "--out", tmp_path)
    assert nds(*export) == 2
    assert "far more than a usual dose" in capsys.readouterr().err
    assert nds(*export, "--yes") == 0


def test_a_run_holds_what_the_manual_says(detected, paths):
    files = {"probability.tif", "stress.gpkg", "zones.gpkg", "field.gpkg", "marks.gpkg", "preview.png", "run.json"}
    files |= {"sufficiency.tif", "pale.gpkg", "unsure.gpkg"}
    assert {path.name for path in detected.iterdir()} == files
    with rasterio.open(detected / "probability.tif") as dataset:
        assert (dataset.dtypes, dataset.tags(ns="IMAGE_STRUCTURE")["LAYOUT"]) == (("float32",), "COG")
        values = dataset.read(1, masked=True)
    assert 0 <= values.min() < 0.05 and 0.9 < values.max() <= 1 and values.mask.any()
    record = json.loads((detected / "run.json").read_text())
    assert record["format_version"] == 2
    assert [flight["date"] for flight in record["flights"]] == [path.stem for path in paths]
    assert max(Image.open(detected / "preview.png").size) == 1000


def test_forecasts_name_their_date_and_have_their_own_map(paths, detected, tmp_path, capsys):
    maps = {probability(detected).tobytes()}
    for ahead, day in ((1, "2026-07-24"), (2, "2026-08-03")):
        assert nds("predict", *paths, "--out", tmp_path / day, "--ahead", ahead) == 0
        assert f"Forecast for {day}" in capsys.readouterr().out
        maps.add(probability(tmp_path / day).tobytes())
    assert len(maps) == 3


def test_dates_follow_one_option(paths, detected, tmp_path):
    copies = [shutil.copy(path, tmp_path / f"{name}.tif") for path, name in zip(paths[::-1], "abc", strict=True)]
    assert nds("detect", *copies, "--dates", *(path.stem for path in paths[::-1]), "--out", tmp_path / "run") == 0
    assert agreement(tmp_path / "run", detected) == 1


def test_the_spelling_of_flights(tmp_path):
    (literal := tmp_path / "a.tif+b@1,2,3").touch()
    own, split, whole = parse_flights(["x.tif@5,3,1", "r.tif+g+h.tiff+b.jp2", str(literal)], None, "3,2,1", None)
    assert (own.name, own.bands) == ("x.tif", (5, 3, 1))
    assert [file.name for file in split.files] == ["r.tif", "g+h.tiff", "b.jp2"]
    assert (whole.files, whole.bands) == ((literal,), (3, 2, 1))


@pytest.mark.parametrize(
    "options",
    [("--dates", "2026-07-01"), ("--bands", "1,2"), ("--bands", "1,2,9"), ("--device", "abacus"), ("--crs", "flat")],
)
def test_bad_options_give_status_2_and_one_line(options, paths, tmp_path, capsys):
    assert nds("detect", *paths, "--out", tmp_path / "run", *options) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert not any(tmp_path.iterdir())


def test_the_demo_says_where_its_files_are(tmp_path, capsys):
    assert nds("demo", "--out", tmp_path) == 0
    assert str(tmp_path / "sprayer/demo.shp") in capsys.readouterr().out
    assert set(read_polygons(tmp_path / "sprayer/demo.shp").columns["rate"]) == {0, 139.66}


def test_help_loads_no_heavy_library():
    check = "import sys, nds_plugin.engine.cli; print(sorted({'torch', 'numpy', 'rasterio', 'qgis'} & {*sys.modules}))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "[]"


def test_a_process_that_has_loaded_torchs_compiler_ends_in_silence():
    pytest.importorskip("triton")
    script = "from nds_plugin.engine.process import tune_process; tune_process(); import triton"
    assert subprocess.check_output([sys.executable, "-c", script], stderr=subprocess.STDOUT) == b""


def test_zones_that_scouts_have_since_ruled_out_are_not_exported(detected, tmp_path, capsys):
    run, dose = shutil.copytree(detected, tmp_path / "run"), ("--rate", 100, "--unit", "L/ha")
    (run / "marks.gpkg").unlink()
    write_shapes(run / "marks.gpkg", read_polygons(run / "stress.gpkg").geometries[:1], stress=[0])
    assert nds("export", run / "zones.gpkg", *dose, "--out", tmp_path / "stick") == 2
    assert "draw the zones again" in capsys.readouterr().err


def test_importing_the_library_changes_no_setting_of_its_caller():
    check = """
import importlib, os, warnings
import numpy, pyogrio, rasterio, scipy.ndimage, scipy.sparse, shapely, torch, torchvision
def settings():
    return dict(os.environ), list(warnings.filters), torch.get_num_threads(), torch.get_default_dtype()
before = settings()
for name in ("pipeline", "cli", "batch.season", "inference.runner", "teaching.teach"):
    importlib.import_module(f"nds_plugin.engine.{name}")
assert settings() == before
"""
    variables = {name: value for name, value in os.environ.items() if name != "THP_MEM_ALLOC_ENABLE"}
    subprocess.run([sys.executable, "-c", check], env=variables, check=True)


@pytest.mark.parametrize("command", ["detect", "predict", "zones", "batch"])
def test_every_command_that_draws_zones_has_every_zone_setting(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert nds(command, "--help") == 0
    shown = capsys.readouterr().out
    names = [option.name for option in own_options(ZoneSettings).values()]
    assert (len(names), [name for name in names if f"--{name} " not in shown]) == (15, [])
