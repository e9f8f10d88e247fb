import json

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from nds_plugin.engine.inference.runner import Runner
from nds_plugin.engine.models.files import load_model
from nds_plugin.jobs.errors import NdsError
from nds_plugin.lab.simulator.season import simulate
from nds_plugin.lab.training.samples import season_sample
from nds_plugin.records.card import read_card
from tests.drawn import FROZEN_MODEL


@pytest.fixture(scope="module")
def sample():
    return season_sample(simulate(1, size=128, pixel_m=1.5), read_card(FROZEN_MODEL))


def test_an_answer_uses_earlier_flights_and_the_days_between_but_no_later_flight(sample):
    network = load_model(FROZEN_MODEL).network
    colour = sample.colour[None]
    valid = sample.valid[None]
    days = sample.days[None]
    with torch.inference_mode():
        answers = network(colour, valid, days)
        torch.testing.assert_close(network(colour[:, :2], valid[:, :2], days[:, :2]), answers[:, :2], atol=1e-3, rtol=0)
        assert (network(colour[:, 2:], valid[:, 2:], days[:, 2:])[:, 0] - answers[:, 2]).abs().max() > 0.5
        assert (network(colour, valid, days / 3)[:, 2] - answers[:, 2]).abs().max() > 0.05


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA graphics card")
def test_cuda_agrees_with_the_cpu(sample):
    inputs = sample.colour[None].numpy(), sample.valid[None].numpy(), sample.days.tolist(), 0
    on_cpu, on_cuda = (Runner(load_model(FROZEN_MODEL), device).probability(*inputs) for device in ("cpu", "cuda"))
    assert np.abs(on_cpu - on_cuda).mean() < 0.005


def test_damaged_foreign_and_newer_model_files(tmp_path):
    (tmp_path / "cut").write_bytes(FROZEN_MODEL.read_bytes()[:-100])
    torch.save({"weight": torch.zeros(1)}, tmp_path / "pickle")
    save_file({"weight": torch.zeros(1)}, tmp_path / "foreign")
    save_file({"weight": torch.zeros(1)}, tmp_path / "half", {"card": json.dumps({"format_version": 1})})
    for name in ("cut", "pickle", "foreign", "half", "absent"):
        with pytest.raises(NdsError, match=f"{name} is missing, damaged or not"):
            load_model(tmp_path / name)
    save_file({"weight": torch.zeros(1)}, tmp_path / "newer", {"card": json.dumps({"format_version": 99})})
    with pytest.raises(NdsError, match="newer release"):
        load_model(tmp_path / "newer")


def test_a_seed_gives_one_season_and_healthy_ones_have_no_stress():
    first, again = (simulate(5, size=96, pixel_m=3) for _ in range(2))
    assert np.array_equal(first.images, again.images)
    assert first.stressed.any()
    assert not simulate(5, size=96, pixel_m=3, healthy=True).stressed.any()
