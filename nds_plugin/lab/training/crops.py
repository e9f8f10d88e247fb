"""The crops that training draws: endlessly from the simulator, or epoch by epoch from labelled fields."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import interpolate
from torch.utils.data import Dataset, IterableDataset, get_worker_info
from torchvision.transforms.functional import InterpolationMode, rotate

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.lab.simulator.season import simulate
from nds_plugin.lab.training.fields import open_field
from nds_plugin.lab.training.recipes import Recipe
from nds_plugin.lab.training.samples import Field, Sample, season_sample
from nds_plugin.records.card import Card

FIELD_PX = 256
HEALTHY_SHARE = 0.15
POOL_SIZE = 300
CROPS_PER_SEASON = 4  # simulating costs as much as learning, so each season is used a few times
FEWEST_CROPS = 200  # in an epoch, so that a few fields are not validated after every step


class SimulatedCrops(IterableDataset[Sample]):
    def __init__(self, card: Card, crop_px: int, seed: int, first_step: int, rank: int) -> None:
        """`first_step` and `rank` keep a resumed run, and each GPU, from meeting the same seasons again."""
        self.card, self.crop_px, self.seed, self.first_step, self.rank = card, crop_px, seed, first_step, rank

    def __iter__(self) -> Iterator[Sample]:
        worker = get_worker_info()
        first_season = (self.rank * 256 + (worker.id if worker else 0)) * 2**20
        rng = np.random.default_rng([self.seed, self.first_step, first_season])
        pool: list[Sample] = []
        for number in count(first_season):
            pool = [*pool[1 - POOL_SIZE :], self._season(rng, number)]
            for pick in rng.integers(len(pool), size=CROPS_PER_SEASON if len(pool) == POOL_SIZE else 1):
                yield self._crop(pool[pick], rng)

    def _season(self, rng: np.random.Generator, number: int) -> Sample:
        season = simulate(
            [self.seed, self.first_step, number],
            size=FIELD_PX,
            pixel_m=self.card.pixel_m * float(np.exp(rng.uniform(-0.35, 0.25))),
            horizon_days=self.card.horizon_days,
            healthy=rng.random() < HEALTHY_SHARE,
        )
        return season_sample(season, self.card)

    def _crop(self, sample: Sample, rng: np.random.Generator) -> Sample:
        top, left = rng.integers(FIELD_PX - self.crop_px + 1, size=2)
        window = (..., slice(top, top + self.crop_px), slice(left, left + self.crop_px))
        return Sample(*(part if part is sample.days else part[window] for part in sample)).flipped(rng)


class FieldCrops(Dataset[Sample]):
    """For validation, each field gives the same few crops every time."""

    def __init__(self, fields: Sequence[Path], card: Card, recipe: Recipe, validating: bool) -> None:
        self.fields, self.card, self.recipe, self.validating = fields, card, recipe, validating

    def __len__(self) -> int:
        return 2 * len(self.fields) if self.validating else max(len(self.fields), FEWEST_CROPS)

    def __getitem__(self, number: int) -> Sample:
        rng = np.random.default_rng(number if self.validating else int(torch.randint(2**31, ())))
        field = open_field(self.fields[number % len(self.fields)])
        spare_flights = max(0, len(field.days) - self.card.most_flights)
        ahead = self.recipe.ahead if self.card.paper else rng.integers(min(spare_flights, self.card.aheads[-1]) + 1)
        sample = self._crop(field, rng).sample(self.card, int(ahead))
        if self.validating:
            return sample
        return (_rotated(sample, rng.uniform(-45, 45)) if rng.random() < 0.5 else sample).flipped(rng)

    def _crop(self, field: Field, rng: np.random.Generator) -> Field:
        size, (rows, columns) = self.recipe.crop_px, field.label.shape
        if self.recipe.crops == "rescale":
            return rescaled(field, size, size)
        stressed = np.argwhere(field.label[::2, ::2] == 1) * 2
        if self.recipe.crops == "wise" and len(stressed):
            top, left = np.clip(
                rng.choice(stressed) - rng.integers(size, size=2), 0, np.maximum((rows, columns), size) - size
            )
        else:
            top, left = (rng.integers(max(side - size, 0) + 1) for side in (rows, columns))
        return field.window(top, left, size)


def rescaled(field: Field, rows: int, columns: int) -> Field:
    colour, valid, label = (resized(part, rows, columns) for part in (field.colour, field.valid, field.label))
    return Field(colour, valid > 0.5, field.days, label.round())


def resized(pixels: Floats | Mask, rows: int, columns: int) -> Floats:
    planes = torch.from_numpy(np.array(pixels, np.float32)).reshape(1, -1, *pixels.shape[-2:])
    return np.asarray(interpolate(planes, (rows, columns), mode="bilinear").reshape(*pixels.shape[:-2], rows, columns))


def _rotated(sample: Sample, degrees: float) -> Sample:
    colour, valid, stress, weight = (
        rotate(part.float(), degrees, InterpolationMode.BILINEAR) for part in sample if part is not sample.days
    )
    return Sample(colour, valid > 0.5, sample.days, stress, weight)
