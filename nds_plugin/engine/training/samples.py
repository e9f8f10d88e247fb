"""An endless stream of training crops from simulated seasons."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import IterableDataset

from nds_plugin.engine.imagery.colour import relative_colour, typical_colour
from nds_plugin.engine.models.card import Card
from nds_plugin.engine.training.simulator.season import Season, simulate

FIELD_PX = 256
CROP_PX = 160
HEALTHY_SHARE = 0.15
POOL_SIZE = 300
CROPS_PER_SEASON = 4  # simulating costs as much as learning, so each season is used a few times


class Sample(NamedTuple):
    colour: Tensor  # (flights, 3, rows, columns)
    seen: Tensor  # (flights, rows, columns)
    days: Tensor  # (flights,)
    stressed: Tensor  # (flights, horizons, rows, columns)


def to_sample(season: Season) -> Sample:
    colour = [
        relative_colour(image, seen, typical_colour(image[:, ::2, ::2], seen[::2, ::2])[:, None, None])
        for image, seen in zip(season.images, season.seen, strict=True)
    ]
    return Sample(*(torch.from_numpy(np.array(part)) for part in (colour, season.seen, season.days, season.stressed)))


class SimulatedCrops(IterableDataset[Sample]):
    def __init__(self, card: Card, seed: int) -> None:
        self.card, self.seed = card, seed
        self.first_step = 0  # set on resuming, so that the same seasons do not come round again

    def __iter__(self) -> Iterator[Sample]:
        rng = np.random.default_rng([self.seed, self.first_step])
        pool: list[Sample] = []
        for number in count():
            pool = [*pool[1 - POOL_SIZE :], to_sample(self._season(rng, number))]
            for pick in rng.integers(len(pool), size=CROPS_PER_SEASON if len(pool) == POOL_SIZE else 1):
                yield _random_crop(pool[pick], rng)

    def _season(self, rng: np.random.Generator, number: int) -> Season:
        # The scale varies only a little: any more, and the widest passes would pass for the narrowest blocks.
        return simulate(
            [self.seed, self.first_step, number],
            size=FIELD_PX,
            pixel_m=self.card.pixel_m * float(np.exp(rng.uniform(-0.2, 0.15))),
            horizon_days=self.card.horizon_days,
            healthy=rng.random() < HEALTHY_SHARE,
        )


def _random_crop(sample: Sample, rng: np.random.Generator) -> Sample:
    """The same window, flip and turn for every flight."""
    top, left = rng.integers(FIELD_PX - CROP_PX + 1, size=2)
    flips, transpose = [axis for axis in (-1, -2) if rng.random() < 0.5], rng.random() < 0.5

    def cut(pixels: Tensor) -> Tensor:
        window = pixels[..., top : top + CROP_PX, left : left + CROP_PX].flip(flips)
        return window.transpose(-1, -2) if transpose else window

    return Sample(cut(sample.colour), cut(sample.seen), sample.days, cut(sample.stressed))
