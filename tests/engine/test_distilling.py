"""One network learns the mean answer of several."""

from dataclasses import replace

import pytest
import torch

from nds_plugin.engine.models.files import Model, load_model, save_model
from nds_plugin.lab.simulator.season import simulate
from nds_plugin.lab.training.ensemble import Ensemble
from nds_plugin.lab.training.recipes import Recipe
from nds_plugin.lab.training.samples import season_sample
from nds_plugin.records.card import read_card
from tests.drawn import FROZEN_MODEL
from tests.engine.command import nds

CARD = Recipe().card("member")


def always_answering(probability):
    model = Model.blank(CARD)
    torch.nn.init.zeros_(model.network.head.weight)
    torch.nn.init.constant_(model.network.head.bias, torch.tensor(probability).logit())
    return model


class Echo(torch.nn.Module):
    """Answers with each flight's red."""

    def forward(self, colour, valid, days):
        return colour[:, :, :1].expand(-1, -1, 3, -1, -1)


@pytest.fixture(scope="module")
def season():
    return season_sample(simulate(1, size=96, pixel_m=2, horizon_days=CARD.horizon_days), CARD)


def test_the_label_is_the_members_mean_probability_without_their_blend(season):
    stress = Ensemble([always_answering(0.2), always_answering(0.6)], CARD).labelled(season).stress
    torch.testing.assert_close(stress, torch.full_like(season.stress, 0.4))


def test_every_flip_and_size_is_put_back_on_its_own_ground(season):
    ensemble = Ensemble([], CARD)
    ensemble.networks = [Echo(), Echo()]
    slope = torch.linspace(-1, 1, 96)
    red = slope + 2 * slope[:, None]
    stress = ensemble.labelled(season._replace(colour=red.expand_as(season.colour))).stress
    torch.testing.assert_close(stress, red.sigmoid().expand_as(stress), atol=0.005, rtol=0)


def test_a_model_learns_its_members_answers_and_names_them(tmp_path):
    members = [tmp_path / f"{name}.safetensors" for name in "ab"]
    for path in members:
        save_model(always_answering(0.9), path)
    start = Model(replace(CARD, name="start"), always_answering(0.5).network)
    save_model(start, tmp_path / "start.safetensors")
    out = tmp_path / "one.safetensors"
    options = "--steps", 2, "--reduced", "--start-from", tmp_path / "start.safetensors"
    assert nds("train", "--out", out, *options, "--distil", members[0], "--distil", members[1]) == 0
    assert (load_model(out).network.head.bias > 0).all()  # the simulator's own truth would lower it
    assert "--distil a.safetensors --distil b.safetensors" in read_card(out).command


@pytest.mark.parametrize(
    ("more", "message"), [((), "simulated-2 cannot be distilled"), (("--preset", "paper"), "for the default preset")]
)
def test_what_cannot_be_distilled_is_refused(more, message, tmp_path, capsys):
    assert nds("train", "--out", tmp_path / "one.safetensors", "--distil", FROZEN_MODEL, *more) != 0
    assert message in " ".join(capsys.readouterr().err.split())
