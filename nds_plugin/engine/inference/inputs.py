"""What a network is shown of each flight: the five bands of `SPECTRUM`, then a plane of log sufficiency.

A band that the flight lacks is NaN. Both kinds of plane are against sound, sunlit crop in the whole part, which a
network that sees a few hundred metres could not find for itself once stress is wide.
"""

from collections.abc import Callable, Iterable
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.vectors import rasterize_on
from nds_plugin.engine.imagery.field import FieldPart
from nds_plugin.engine.imagery.indices import SPECTRUM, best_crop, index_for
from nds_plugin.records.card import Card

BLOCK_PX = 4  # colour is averaged over squares of this side, so that grain does not set the best crop
STRIP_ROWS = 256
PALE = -0.08  # in log sufficiency


class Levels(NamedTuple):
    """What each flight of a part is measured against."""

    colour: Floats  # (flights, bands): the median of the ground that is not lastingly pale
    best: Floats  # (flights,): the log index of the best crop


def part_reader(part: FieldPart, card: Card) -> Callable[[Grid], tuple[Floats, Mask]]:
    """A function that gives `network_input` and the valid mask for an area. Raises if the model lacks a band."""
    for image in part.images:
        card.require_bands(image.bands, image.aligned.name)

    def sunlit(area: Grid, colour: Floats, valid: Mask) -> tuple[Floats, Mask]:
        """Against shade, which is darker and bluer, the sunlit crop would look short."""
        if not any(image.shade for image in part.images):
            return colour, valid
        is_sunlit = valid & ~np.stack([rasterize_on(area, image.shade) for image in part.images])
        return colour * is_sunlit[:, None], is_sunlit

    @cache
    def levels() -> Levels:
        return measure_levels(sunlit(one, *part.read(one)) for one in part.grid.snapped(BLOCK_PX).strips(STRIP_ROWS))

    def read(area: Grid) -> tuple[Floats, Mask]:
        colour, valid = part.read(area)
        holds_part = part.grid.overlap(area) == part.grid  # which then need not be read twice
        own_levels = measure_levels([sunlit(area, colour, valid)]) if holds_part else levels()
        return network_input(colour, valid, card, own_levels), valid

    return read


def network_input(colour: Floats, valid: Mask, card: Card, levels: Levels | None = None) -> Floats:
    """(flights, 6, rows, columns), from relative colour that may stop after blue, or already have six planes.

    Without `levels`, `colour` is taken for the whole part. Older networks keep the part's own median.
    """
    flights, _, rows, columns = colour.shape
    planes = np.empty((flights, len(SPECTRUM) + 1, rows, columns), np.float32)
    bands = planes[:, :-1]
    given = min(colour.shape[1], len(SPECTRUM))
    bands[:, :given] = colour[:, :given]
    bands[:, given:] = np.nan
    levels = levels or measure_levels([(bands, valid)])
    for flight, shown, typical, best in zip(planes, valid, *levels, strict=True):
        flight[-1] = (_log_index(flight[:-1]) - best) * shown
        if card.takes_any_bands:
            np.subtract(flight[:-1], typical[:, None, None], out=flight[:-1], where=shown)
    return planes


def measure_levels(pieces: Iterable[tuple[Floats, Mask]]) -> Levels:
    """From the colour and valid mask of pieces that cover the part."""
    means, masks = zip(*(_block_means(*piece) for piece in pieces), strict=True)
    colour = np.concatenate(means, axis=-1)
    valid = np.concatenate(masks, axis=-1)
    index = np.array([_log_index(flight) for flight in colour])
    best = np.array([best_crop(own[shown]) if shown.any() else 0 for own, shown in zip(index, valid, strict=True)])
    # Light can make ground look pale once, but seldom twice running.
    is_pale = valid & (index - best[:, None] < PALE)
    lastingly_pale = is_pale[-2:].all(axis=0) & (len(colour) > 1)
    typical = [_median(flight[:, sound]) for flight, sound in zip(colour, valid & ~lastingly_pale, strict=True)]
    return Levels(np.array(typical), best)


def _log_index(flight: Floats) -> Floats:
    index = index_for([band for band, plane in zip(SPECTRUM, flight, strict=True) if not np.isnan(plane).any()])
    return index.log_of(flight) if index else np.zeros_like(flight[0])


def _median(samples: Floats) -> Floats:
    return np.asarray(np.median(samples, axis=1)) if samples.size else np.zeros(len(samples), np.float32)


def _block_means(colour: Floats, valid: Mask) -> tuple[Floats, Mask]:
    """The colour of each square, as (flights, bands, squares), and whether it is mostly valid."""
    counts = _block_sums(valid.astype(np.float32))
    return _block_sums(colour) / np.maximum(counts, 1)[:, None], counts > BLOCK_PX**2 / 2


def _block_sums(planes: Floats) -> Floats:
    """Over the last two axes, which become one. What does not fill a square is left out."""
    *leading, rows, columns = planes.shape
    whole = planes[..., : rows - rows % BLOCK_PX, : columns - columns % BLOCK_PX]
    strips = reduce(np.add, (whole[..., row::BLOCK_PX, :] for row in range(BLOCK_PX)))
    squares = reduce(np.add, (strips[..., column::BLOCK_PX] for column in range(BLOCK_PX)))
    return np.asarray(squares.reshape(*leading, -1))
