"""What a network learns from, whether simulated or labelled."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from nds_plugin.engine.geo.arrays import Floats, Mask, exactly
from nds_plugin.engine.imagery.colour import relative_colour, typical_colour
from nds_plugin.lab.simulator.season import Season
from nds_plugin.records.card import Card

OTHER_DAYS_WEIGHT = 0.25  # stress lasts, so a label says something of the days before and after its own


class Sample(NamedTuple):
    colour: Tensor  # (flights, bands, rows, columns)
    valid: Tensor  # (flights, rows, columns)
    days: Tensor  # (flights,)
    stress: Tensor  # (flights, horizons, rows, columns), from 0 to 1
    weight: Tensor  # of each of those; 0 where the truth is unknown

    def flipped(self, rng: np.random.Generator) -> "Sample":
        """The same flip and quarter turn for every flight."""
        flips, transpose = [axis for axis in (-1, -2) if rng.random() < 0.5], rng.random() < 0.5

        def turn(pixels: Tensor) -> Tensor:
            return pixels.flip(flips).transpose(-1, -2) if transpose else pixels.flip(flips)

        return Sample(turn(self.colour), turn(self.valid), self.days, turn(self.stress), turn(self.weight))


@dataclass(frozen=True)
class Field:
    """Flights as the model sees them, and one label for the day of the last."""

    colour: Floats  # (flights, bands, rows, columns)
    valid: Mask
    days: tuple[int, ...]
    label: Floats  # (rows, columns): 1 for stress, 0 for none and NaN for unknown

    def window(self, top: int, left: int, size: int) -> "Field":
        """Ground beyond the field's edges is unseen and unknown."""
        rows, columns = slice(max(top, 0), top + size), slice(max(left, 0), left + size)

        def cut(pixels: Floats | Mask, beyond: float) -> Any:
            out = np.full((*pixels.shape[:-2], size, size), beyond, pixels.dtype)
            part, down, right = pixels[..., rows, columns], rows.start - top, columns.start - left
            out[..., down : down + part.shape[-2], right : right + part.shape[-1]] = part
            return out

        return Field(cut(self.colour, 0), cut(self.valid, 0), self.days, cut(self.label, np.nan))

    def before(self, ahead: int, flights: int) -> "Field":
        """Exactly `flights` flights, the latest of them `ahead` before the label's."""
        stop = len(self.days) - ahead
        colour, days = exactly(flights, self.colour[:stop]), (self.days[:1] * flights + self.days[:stop])[-flights:]
        return replace(self, colour=colour.astype(np.float32), valid=exactly(flights, self.valid[:stop]), days=days)

    def sample(self, card: Card, ahead: int = 0) -> Sample:
        field = self.before(ahead, card.most_flights)
        until_label = ahead + np.arange(card.most_flights)[::-1, None]
        trust = np.where(until_label == card.aheads, 1, OTHER_DAYS_WEIGHT)[..., None, None]
        weight = (trust * (field.valid & ~np.isnan(self.label))[:, None]).astype(np.float32)
        stress = np.broadcast_to(np.nan_to_num(self.label).astype(np.float32), weight.shape)
        return _tensors(field.colour, field.valid, field.days, stress, weight)


def season_field(season: Season, card: Card) -> Field:
    colour = [
        relative_colour(image, valid, typical_colour(image[:, ::2, ::2], valid[::2, ::2]), card.normalisation)
        for image, valid in zip(season.images, season.valid, strict=True)
    ]
    return Field(np.stack(colour), season.valid, season.days, season.stressed[-1, 0].astype(np.float32))


def season_sample(season: Season, card: Card) -> Sample:
    """With the simulator's own truth for every flight and horizon."""
    sample = _tensors(season_field(season, card).colour, season.valid, season.days, season.stress, ())
    return sample._replace(weight=sample.valid[:, None].expand_as(sample.stress))


def _tensors(*parts: ArrayLike) -> Sample:
    return Sample(*(torch.from_numpy(np.array(part)) for part in parts))
