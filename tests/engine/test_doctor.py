"""The doctor checks that the network computes rightly, not that the shipped weights are any good."""

import pytest
import torch

from nds_plugin.engine import doctor
from nds_plugin.engine.inference import reference
from nds_plugin.engine.models.files import Model, save_model
from nds_plugin.records.card import Card


def test_the_stored_answer_is_that_of_the_unfolded_network_in_double_precision():
    network = reference.reference_model().network.double()
    colour = torch.from_numpy(reference.reference_colour()).double()
    logits = network(colour, torch.ones_like(colour[:, :, 0]), torch.tensor([reference.DAYS]))
    answers = logits[0, -1, 0].sigmoid().diagonal()[reference.PROBED]
    assert answers.tolist() == pytest.approx(reference.EXPECTED, abs=1e-4)


def test_weights_that_find_nothing_pass(tmp_path, monkeypatch):
    save_model(Model.untrained(Card("untrained", "", "")), tmp_path / "model.safetensors")
    monkeypatch.setattr(doctor, "SHIPPED_MODEL", tmp_path / "model.safetensors")
    assert not doctor.examine().problem


@pytest.mark.parametrize(("factor", "fault"), [(1.02, "a known sum comes out wrong"), (torch.nan, "every pixel")])
def test_a_library_that_convolves_wrongly_is_caught(factor, fault, monkeypatch):
    convolve = torch.nn.functional.conv2d
    monkeypatch.setattr(torch.nn.functional, "conv2d", lambda *arguments: factor * convolve(*arguments))
    assert fault in doctor.examine().problem


def test_a_damaged_shipped_model_is_named(tmp_path, monkeypatch):
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    monkeypatch.setattr(doctor, "SHIPPED_MODEL", tmp_path / "model.safetensors")
    assert "model.safetensors is missing, damaged" in doctor.examine().problem
