"""What a release stored must open whole in every later one. The files under stored/ are never edited."""

import json
from pathlib import Path

import pytest
import torch
from qgis.core import QgsVectorLayer

from nds_plugin.engine.models.files import load_model
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.results import read_run
from nds_plugin.layers.runs import zones_note

V1, V2 = (Path(__file__).with_name("stored") / version for version in ("v1", "v2"))


def test_a_version_1_run_opens():
    run = read_run(V1)
    assert run.summary == "Forecast for 2026-07-24: 2.10 ha in 3 patches, 12.4% of the field."
    assert (run.flights[0].bands, run.zoning.settings.boom_m) == ((3, 2, 1), 36)


def test_a_version_1_zones_layer_opens(qgis_app):
    layer = QgsVectorLayer("Polygon", "zones", "memory")
    layer.setCustomProperty("nds/v1/zones", (V1 / "zones_note.json").read_text())
    note = zones_note(layer)
    assert (note.zoning, note.no_spray_layers) == (read_run(V1).zoning, ("ditch_1",))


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
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(NdsError, match="newer release"):
        read_run(tmp_path)
