"""What a network learns from, whether simulated or labelled."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from nds_plugin.engine.geo.arrays import Floats, Mask, exactly
from nds_plugin.engine.imagery.colour import relative_colour, typical_colour
from nds_plugin.engine.inference.inputs import network_input
from nds_plugin.lab.simulator.season import Season
from nds_plugin.records.card import Card

OTHER_DAYS_WEIGHT = 0.25  # stress lasts, so a label says something of the days before and after its own


class Sample(NamedTuple):
    """One field's inputs and targets. A batch adds a first axis to each part."""

    colour: Tensor  # (flights, bands, rows, columns)
    valid: Tensor  # (flights, rows, columns)
    days: Tensor  # (flights,)
    stress: Tensor  # (flights, horizons, rows, columns), from 0 to 1
    weight: Tensor  # of each of those; 0 where the truth is unknown

    def with_planes(self, change: Callable[[Tensor], Tensor]) -> Sample:
        """The sample with `change` applied to every part that has rows and columns."""
        return Sample(change(self.colour), change(self.valid), self.days, change(self.stress), change(self.weight))

    def flipped(self, rng: np.random.Generator) -> Sample:
        """The sample, flipped and turned at random, alike for every flight."""
        flips = [axis for axis in (-1, -2) if rng.random() < 0.5]
        transpose = rng.random() < 0.5

        def turn(pixels: Tensor) -> Tensor:
            return pixels.flip(flips).transpose(-1, -2) if transpose else pixels.flip(flips)

        return self.with_planes(turn)


@dataclass(frozen=True)
class Field:
    """Flights as the model sees them, and one label for the day of the last."""

    colour: Floats  # (flights, planes, rows, columns), as `network_input` makes it
    valid: Mask
    days: tuple[int, ...]
    label: Floats  # (rows, columns): 1 for stress, 0 for none and NaN for unknown

    def window(self, top: int, left: int, size: int) -> Field:
        """A square of the field. Ground beyond the field's edges is not valid, and its label unknown."""
        rows = slice(max(top, 0), top + size)
        columns = slice(max(left, 0), left + size)
        down = rows.start - top
        right = columns.start - left

        def cut(pixels: Floats | Mask, beyond: float) -> Any:
            part = pixels[..., rows, columns]
            *leading, height, width = part.shape
            out = np.full((*leading, size, size), beyond, pixels.dtype)
            out[..., down : down + height, right : right + width] = part
            return out

        return Field(cut(self.colour, 0), cut(self.valid, 0), self.days, cut(self.label, np.nan))

    def before(self, ahead: int, flights: int) -> Field:
        """Exactly `flights` flights, the latest of them `ahead` before the label's."""
        stop = len(self.days) - ahead
        colour = exactly(flights, self.colour[:stop])
        flown = self.days[:stop][-flights:]
        days = (flown[0],) * (flights - len(flown)) + flown  # blank flights take the first one's day
        return replace(self, colour=colour.astype(np.float32), valid=exactly(flights, self.valid[:stop]), days=days)

    def sample(self, card: Card, ahead: int = 0) -> Sample:
        """The flights up to `ahead` before the label's, with the label as the target of every answer."""
        field = self.before(ahead, card.most_flights)
        until_label = ahead + np.flip(np.arange(card.most_flights))[:, None]  # in flights
        trust = np.where(until_label == card.aheads, 1, OTHER_DAYS_WEIGHT)[..., None, None]
        weight = (trust * (field.valid & ~np.isnan(self.label))[:, None]).astype(np.float32)
        stress = np.broadcast_to(np.nan_to_num(self.label).astype(np.float32), weight.shape)
        return _tensors(field.colour, field.valid, field.days, stress, weight)


def season_field(season: Season, card: Card) -> Field:
    """A simulated season as the model sees it, labelled with the last day's stress."""
    colour = [
        relative_colour(image, valid, typical_colour(image[:, ::2, ::2], valid[::2, ::2]), card.normalisation)
        for image, valid in zip(season.images, season.valid, strict=True)
    ]
    planes = network_input(np.stack(colour), season.valid, card)
    return Field(planes, season.valid, season.days, season.stressed_today.astype(np.float32))


def season_sample(season: Season, card: Card) -> Sample:
    """A simulated season with the simulator's own truth for every flight and horizon."""
    weight = np.broadcast_to(season.valid[:, None], season.stress.shape)
    return _tensors(season_field(season, card).colour, season.valid, season.days, season.stress, weight)


def _tensors(*parts: ArrayLike) -> Sample:
    return Sample(*(torch.from_numpy(np.array(part)) for part in parts))
