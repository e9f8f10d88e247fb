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

V1 = Path(__file__).with_name("stored") / "v1"


def test_a_version_1_run_opens():
    run = read_run(V1)
    assert run.summary == "Forecast for 2026-07-24: 2.10 ha in 3 patches, 12.4% of the field."
    assert (run.flights[0].bands, run.zoning.settings.boom_m) == ((3, 2, 1), 36)


def test_a_version_1_zones_layer_opens(qgis_app):
    layer = QgsVectorLayer("Polygon", "zones", "memory")
    layer.setCustomProperty("nds/v1/zones", (V1 / "zones_note.json").read_text())
    note = zones_note(layer)
    assert (note.zoning, note.no_spray_layers) == (read_run(V1).zoning, ("ditch_1",))


def test_a_version_1_model_gives_the_answers_that_it_gave():
    colour, seen = torch.linspace(-1, 1, 9 * 32 * 32).reshape(1, 3, 3, 32, 32), torch.ones(1, 3, 32, 32, dtype=bool)
    logits = load_model(V1 / "model.safetensors").network(colour, seen, torch.tensor([[-20, -8, 0]]))
    assert logits[0, -1, :, 16, 16].tolist() == pytest.approx([-3.6108, -3.5704, -5.2219], abs=1e-3)


def test_a_newer_run_asks_for_an_update(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(NdsError, match="newer release"):
        read_run(tmp_path)
