import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.inference.runner import Runner
from nds_plugin.engine.models.files import load_model, save_model
from nds_plugin.engine.pipeline import run
from nds_plugin.engine.training import fit
from nds_plugin.engine.training.evaluation import score_folder
from nds_plugin.engine.training.samples import to_sample
from nds_plugin.engine.training.scores import score
from nds_plugin.engine.training.simulator.season import simulate
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import MapJob
from tests.fields import flights


@pytest.fixture(scope="module")
def sample():
    return to_sample(simulate(1, size=128, pixel_m=1.5))


def test_the_shipped_model_finds_simulated_stress(field):
    assert score_folder(field, SHIPPED_MODEL, ahead=0).iou > 0.5


def test_an_answer_uses_earlier_flights_and_the_days_between_but_no_later_flight(sample):
    network = load_model(SHIPPED_MODEL).network
    colour, seen, days = sample.colour[None], sample.seen[None], sample.days[None]
    with torch.inference_mode():
        answers = network(colour, seen, days)
        torch.testing.assert_close(network(colour[:, :2], seen[:, :2], days[:, :2]), answers[:, :2], atol=1e-3, rtol=0)
        assert (network(colour[:, 2:], seen[:, 2:], days[:, 2:])[:, 0] - answers[:, 2]).abs().max() > 0.5
        assert (network(colour, seen, days / 3)[:, 2] - answers[:, 2]).abs().max() > 0.05


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA graphics card")
def test_cuda_agrees_with_the_cpu(sample):
    inputs = sample.colour[None].numpy(), sample.seen[None].numpy(), sample.days.tolist()
    on_cpu, on_cuda = (Runner(load_model(SHIPPED_MODEL), device).probability(*inputs) for device in ("cpu", "cuda"))
    assert np.abs(on_cpu - on_cuda).mean() < 0.005


def test_damaged_foreign_and_newer_model_files(tmp_path):
    (tmp_path / "cut").write_bytes(SHIPPED_MODEL.read_bytes()[:-100])
    torch.save({"weight": torch.zeros(1)}, tmp_path / "pickle")
    save_file({"weight": torch.zeros(1)}, tmp_path / "foreign")
    save_file({"weight": torch.zeros(1)}, tmp_path / "half", {"card": json.dumps({"format_version": 1})})
    for name in ("cut", "pickle", "foreign", "half", "absent"):
        with pytest.raises(NdsError, match=f"{name} is missing, damaged or not"):
            load_model(tmp_path / name)
    model = load_model(SHIPPED_MODEL)
    save_model(replace(model, card=replace(model.card, format_version=2)), tmp_path / "newer")
    with pytest.raises(NdsError, match="newer release"):
        load_model(tmp_path / "newer")


def test_a_seed_gives_one_season_and_healthy_ones_have_no_stress():
    first, again = (simulate(5, size=96, pixel_m=3) for _ in range(2))
    assert np.array_equal(first.images, again.images)
    assert first.stressed.any()
    assert not simulate(5, size=96, pixel_m=3, healthy=True).stressed.any()


@pytest.mark.filterwarnings("ignore:::lightning")
def test_training_resumes_and_gives_a_model_that_runs(paths, tmp_path, monkeypatch):
    steps, learn = [], fit.Fitting.training_step

    def cut_once_at_the_third_step(self, batch):
        steps.append(self.global_step)
        if len(steps) == 3:
            raise InterruptedError
        return learn(self, batch)

    monkeypatch.setattr(fit, "CHECKPOINT_STEPS", 2)
    monkeypatch.setattr(fit.Fitting, "training_step", cut_once_at_the_third_step)
    with pytest.raises(InterruptedError):
        fit.fit(tmp_path / "mine.safetensors", steps=4, seed=0)
    fit.fit(tmp_path / "mine.safetensors", steps=4, seed=0)
    assert steps == [0, 1, 2, 2, 3]
    assert run(MapJob(flights(paths), tmp_path / "run", model=tmp_path / "mine.safetensors")).model == "mine"


def test_scores_on_a_map_small_enough_to_check_by_eye():
    probability = np.array([[0.9, 0.8, 0.0, 0.7, 0.0, 0.2, 0.0, 0.9]])
    stressed = np.array([[1, 1, 0, 0, 0, 1, 0, 0]], bool)
    result = score(probability, stressed, counted=np.arange(8)[None] < 7)
    assert (result.iou, result.f1, result.average_precision) == pytest.approx((1 / 2, 2 / 3, (1 + 1 + 3 / 4) / 3))
    assert (result.patches, result.found, result.falsely_raised) == (2, 1, 1)
