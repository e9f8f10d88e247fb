import numpy as np
import pytest
import torch

from nds_plugin.lab.simulator.canvas import Canvas
from nds_plugin.lab.simulator.causes import CAUSES
from nds_plugin.lab.simulator.layout import draw_layout
from nds_plugin.lab.simulator.season import simulate
from nds_plugin.lab.simulator.stress import draw_outbreaks
from nds_plugin.lab.training.samples import Sample
from nds_plugin.lab.training.seasons import FIELD_PX, POOLED_PER_CROP, SeasonPool


def ground(seed):
    canvas = Canvas(np.random.default_rng(seed), size=96, pixel_m=4)
    return canvas, draw_layout(canvas)


@pytest.mark.parametrize("cause", CAUSES, ids=lambda cause: cause.__name__)
def test_every_cause_draws_a_shape(cause):
    shapes = np.array([cause(*ground(seed)) for seed in range(8)])
    assert shapes.min() >= 0
    assert 0.001 < np.mean(shapes > 0.5) < 0.7


def test_some_stress_grows_some_lasts_and_some_fades():
    outbreaks = [outbreak for seed in range(40) for outbreak in draw_outbreaks(*ground(seed)) if outbreak.peak.any()]
    growth = np.array([outbreak.level(0).sum() / outbreak.level(-24).sum() for outbreak in outbreaks])
    assert np.mean(growth > 1.2) > 0.5
    assert np.mean(np.abs(growth - 1) < 0.01) > 0.05
    assert growth.min() < 0.8


@pytest.mark.parametrize("with_infrared", [False, True])
def test_every_season_is_a_picture_with_no_stress_off_the_field(with_infrared):
    for seed in range(15):
        season = simulate(seed, size=64, pixel_m=4, with_infrared=with_infrared)
        assert ((season.images > 0) & (season.images <= 1)).all()
        assert not season.stress[..., ~season.field].any()


def test_the_pool_gives_crops_of_the_latest_seasons_with_their_own_truth():
    pool = SeasonPool(batch=1, crop_px=32, seed=0)
    pattern = torch.rand(1, FIELD_PX, FIELD_PX).half()
    drawn = []
    for number in range(3 * POOLED_PER_CROP):
        crops = pool.exchange(
            Sample(pattern[None], pattern > 0.5, torch.tensor([number]), pattern[None], pattern[None])
        )
        assert crops.colour.shape == (1, 1, 1, 32, 32)
        assert torch.equal(crops.colour, crops.stress)
        assert torch.equal(crops.colour[:, 0] > 0.5, crops.valid)
        drawn.append(number - int(crops.days))
    assert 0 <= min(drawn) < max(drawn) < POOLED_PER_CROP
