"""What a release stored must open whole in every later one. The files under stored/ are never edited."""

import json
import shutil

import pytest
import shapely
import torch

from nds_plugin.engine.geo.vectors import read_features, read_polygons
from nds_plugin.engine.models.files import load_model
from nds_plugin.jobs.errors import NdsError
from nds_plugin.records.field import field_of
from nds_plugin.records.run import RunFolder, read_run
from tests.engine.command import nds
from tests.fields import STORED, ground

V1, V2 = (STORED / version for version in ("v1", "v2"))


def test_a_version_1_run_opens():
    run = read_run(V1)
    assert run.summary == "Forecast for 2026-07-24: 2.10 ha in 3 patches, 12.4% of the field."
    assert (run.flights[0].bands, run.zoning.settings.boom_m) == ((3, 2, 1), 36)


@pytest.mark.parametrize(
    ("path", "answers", "lesson_parts"),
    [
        (V1 / "model.safetensors", [-3.6108, -3.5704, -5.2219], 0),
        (V2 / "taught.safetensors", [-6.8242, -6.7838, -8.4353], 3),
        (V2 / "paper.safetensors", [0.0692], 0),
    ],
)
def test_a_stored_model_gives_the_answers_that_it_gave(path, answers, lesson_parts):
    colour, valid = torch.linspace(-1, 1, 9 * 32 * 32).reshape(1, 3, 3, 32, 32), torch.ones(1, 3, 32, 32, dtype=bool)
    model = load_model(path)
    logits = model.network(colour, valid, torch.tensor([[-20, -8, 0]]))
    assert logits[0, -1, :, 16, 16].tolist() == pytest.approx(answers, abs=2e-4)
    assert len(model.lessons) == lesson_parts


def test_a_newer_run_asks_for_an_update(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(NdsError, match="newer release"):
        read_run(tmp_path)


@pytest.fixture
def released(tmp_path):
    """What release 0.2.1 stored, as its README describes it."""
    return shutil.copytree(STORED / "0.2.1", tmp_path / "released")


@pytest.mark.parametrize(
    ("zones", "options", "rates", "treated_ha"),
    [
        ("run/zones.gpkg", ("--rate", 100, "--unit", "L/ha"), {0, 100}, 1.0857),
        ("run/zones_2.gpkg", (), {0, 55.86, 111.73, 167.59}, 1.1538),
        ("run/zones_3.gpkg", (), {0, 200}, 1.0857),
    ],
)
def test_its_zones_export_with_the_rates_that_they_hold(zones, options, rates, treated_ha, released, tmp_path):
    assert nds("export", released / zones, *options, "--out", tmp_path / "stick") == 0
    sprayed = read_polygons(tmp_path / "stick/rx.shp").to_utm()
    assert set(sprayed.columns["rate"]) == rates
    assert shapely.area(sprayed.geometries[sprayed.columns["rate"] > 60]).sum() / 10_000 == pytest.approx(
        treated_ha, abs=0.001
    )


def test_its_marks_shape_new_zones_and_stop_those_that_ignore_them(released, tmp_path, capsys):
    run = released / "farm/Crop stress/2026-07-14_detect"
    before = {path: path.read_bytes() for path in run.glob("*.*")}
    assert nds("export", run / "zones.gpkg", "--rate", 100, "--unit", "L/ha", "--out", tmp_path / "stick") == 2
    assert nds("zones", run) == 0
    assert "marked as 'weeds'" in capsys.readouterr().out
    marks = read_features(run / "marks.gpkg").geometries
    is_treated = shapely.contains(ground("stress", run / "zones_4.gpkg"), shapely.point_on_surface(marks))
    assert is_treated.tolist() == [True, False, False, True, False, True, False]
    assert all(path.read_bytes() == contents for path, contents in before.items())


def test_its_batch_goes_on_with_each_parcels_own_marks(released):
    mosaics = [word for path in sorted(released.glob("farm/**/2026-*.tif")) for word in ("--mosaic", path)]
    assert nds("batch", released / "parcels.gpkg", *mosaics, "--out", released / "season") == 0
    found = {}
    for folder in read_features(released / "season/summary.gpkg").columns["run"]:
        run = RunFolder.open(released / "season" / folder)
        field = field_of(run)
        found[round(run.record.zoning.field_ha, 1)] = list(read_features(field.marks_file).columns["cause"])
        assert len(field.runs) == 3
    assert found == {2.1: ["nitrogen"], 2.7: [], 1.7: ["water"]}
