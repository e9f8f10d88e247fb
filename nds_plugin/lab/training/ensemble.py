"""Several networks that answer as one, for a single network to learn from (distillation; Hinton et al., 2015)."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, product

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from nds_plugin.engine.models.files import Model
from nds_plugin.engine.models.folding import folded
from nds_plugin.engine.models.network import STRIDE
from nds_plugin.jobs.errors import NdsError
from nds_plugin.lab.training.samples import Sample
from nds_plugin.records.card import Blend, Card

ZOOMS = (1, 4 / 3)  # enlarged ground shows a network more of the thin lines, but less of the wide patches
FLIPS: tuple[list[int], ...] = ([], [-1], [-2], [-1, -2])


class Ensemble:
    """The mean answer of `members`, each shown the ground at two sizes. `card` is of the model that learns."""

    def __init__(self, members: Sequence[Model], card: Card) -> None:
        self.networks = []
        for member in members:
            if not member.card.takes_any_bands or member.lessons or member.card.horizon_days != card.horizon_days:
                raise NdsError(f"{member.card.name} cannot be distilled: give untaught models of the default preset.")
            unblended = Model.blank(replace(card, architecture=replace(member.card.architecture, blend=Blend())))
            unblended.network.load_state_dict(member.network.state_dict())
            self.networks.append(folded(unblended))

    def labelled(self, season: Sample) -> Sample:
        """One season, with the members' mean probability in place of its truth."""
        views = zip(product(self.networks, ZOOMS), cycle(FLIPS))
        answers = [_answer(network, season, zoom, flips) for (network, zoom), flips in views]
        return season._replace(stress=torch.stack(answers).mean(dim=0).to(season.stress.dtype))


def _answer(network: nn.Module, season: Sample, zoom: float, flips: list[int]) -> Tensor:
    """The probability, shaped as the season's truth is. It is worked out in full precision, as bf16 changes maps."""
    size = list(season.valid.shape[-2:])
    zoomed = [STRIDE * round(zoom * side / STRIDE) for side in size]
    with torch.no_grad(), torch.autocast(season.days.device.type, enabled=False):
        colour = interpolate(season.colour.float(), zoomed, mode="bilinear")[None]
        valid = interpolate(season.valid[None].float(), zoomed, mode="bilinear") > 0.5
        (logits,) = network.to(colour.device)(colour.flip(flips), valid.flip(flips), season.days[None])
        probability: Tensor = interpolate(logits.flip(flips).sigmoid(), size, mode="bilinear")
    return probability
