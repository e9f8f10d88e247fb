"""The crops that training draws from stored fields, epoch by epoch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import interpolate
from torch.utils.data import Dataset
from torchvision.transforms.functional import InterpolationMode, rotate

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.lab.training.fields import open_field
from nds_plugin.lab.training.recipes import Recipe
from nds_plugin.lab.training.samples import Field, Sample
from nds_plugin.records.card import Card

FEWEST_CROPS = 200  # in an epoch, so that a few fields are not validated after every step


class FieldCrops(Dataset[Sample]):
    """Crops of stored fields, cut as the recipe says. For validation, each field gives the same few every time."""

    def __init__(self, fields: Sequence[Path], card: Card, recipe: Recipe, *, validating: bool) -> None:
        self.fields = fields
        self.card = card
        self.recipe = recipe
        self.validating = validating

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
        if rng.random() < 0.5:
            sample = _rotated(sample, rng.uniform(-45, 45))
        return sample.flipped(rng)

    def _crop(self, field: Field, rng: np.random.Generator) -> Field:
        size = self.recipe.crop_px
        rows, columns = field.label.shape
        if self.recipe.crops == "rescale":
            return rescaled(field, size, size)
        stressed = np.argwhere(field.label[::2, ::2] == 1) * 2
        if self.recipe.crops == "wise" and len(stressed):
            corner = rng.choice(stressed) - rng.integers(size, size=2)
            top, left = np.clip(corner, 0, np.maximum((rows, columns), size) - size)
        else:
            top, left = (rng.integers(max(side - size, 0) + 1) for side in (rows, columns))
        return field.window(top, left, size)


def rescaled(field: Field, rows: int, columns: int) -> Field:
    """The whole field, stretched to a new size."""
    colour, valid, label = (resized(part, rows, columns) for part in (field.colour, field.valid, field.label))
    return Field(colour, valid > 0.5, field.days, label.round())


def resized(pixels: Floats | Mask, rows: int, columns: int) -> Floats:
    """The last two axes of `pixels`, resampled bilinearly."""
    *leading, old_rows, old_columns = pixels.shape
    planes = torch.from_numpy(np.array(pixels, np.float32)).reshape(1, -1, old_rows, old_columns)
    return np.asarray(interpolate(planes, (rows, columns), mode="bilinear").reshape(*leading, rows, columns))


def _rotated(sample: Sample, degrees: float) -> Sample:
    turned = sample.with_planes(lambda planes: rotate(planes.float(), degrees, InterpolationMode.BILINEAR))
    return turned._replace(valid=turned.valid > 0.5)
