"""Keeps a yellow block in its field. Judged as a field of its own, it would pass for healthy."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from nds_plugin.engine.geo.arrays import Floats, Integers, Mask
from nds_plugin.engine.geo.labels import nearest_labels
from nds_plugin.engine.imagery.finder.ground import Ground

GAP_PX = 2  # on each side of a border
SIDE_PX = 6
SHORTEST_BORDER_PX = 12
LEAST_YELLOWING = 0.06  # the rise in the mean of log red and log green
MOST_BLUE = 0.4  # of that rise; soil, light and most other crops raise blue as well
MOST_VERGE = 0.2  # how far the colour on the border may stray from a blend of its two sides, over their difference

type Window = tuple[slice, slice]


def with_yellow_joined(labels: Integers, ground: Ground) -> Integers:
    """`labels`, with fields joined where one is only yellower than the other, and no verge or track lies between."""
    if not labels.any():
        return labels
    nearest, distance_px = nearest_labels(labels)
    joined = labels.copy()
    numbers = np.arange(labels.max() + 1)
    for first, second, window, line in _borders(nearest, ground.valid & (distance_px <= GAP_PX)):
        across_px = np.where(ground.valid[window], ndimage.distance_transform_edt(~line), np.inf)
        sides = [
            (labels[window] == number) & (across_px > GAP_PX) & (across_px <= SIDE_PX) for number in (first, second)
        ]
        is_between = np.isin(nearest[window], (first, second)) & (across_px <= GAP_PX)
        strips = [
            is_between & (across_px.round() == away) & (nearest[window] == number)
            for away in range(GAP_PX)
            for number in (first, second)
        ]
        if _is_yellowing(ground.colour[:, *window], ground.cover[window], sides, strips):
            joined[window][is_between & (labels[window] == 0)] = first
            numbers[numbers == numbers[second]] = numbers[first]
    return np.asarray(numbers[joined])


def _borders(nearest: Integers, is_near: Mask) -> Iterator[tuple[int, int, Window, Mask]]:
    """The numbers of each pair of fields that nearly touch, a window round their border, and the border in it."""
    lower = ndimage.minimum_filter(nearest, 2)
    upper = ndimage.maximum_filter(nearest, 2)
    rows, columns = np.nonzero(is_near & (lower != upper))
    pairs, pair_of, lengths = np.unique(
        [lower[rows, columns], upper[rows, columns]], axis=1, return_inverse=True, return_counts=True
    )
    for pair in np.flatnonzero(lengths >= SHORTEST_BORDER_PX):
        down = rows[pair_of == pair]
        right = columns[pair_of == pair]
        top = max(0, down.min() - SIDE_PX)
        left = max(0, right.min() - SIDE_PX)
        window = np.s_[top : down.max() + SIDE_PX + 1, left : right.max() + SIDE_PX + 1]
        line = np.zeros(nearest[window].shape, bool)
        line[down - top, right - left] = True
        first, second = pairs[:, pair].tolist()
        yield first, second, window, line


def _is_yellowing(colour: Floats, cover: Floats, sides: list[Mask], strips: list[Mask]) -> bool:
    if not all(np.mean(cover[side] > 0) > 0.5 if side.any() else False for side in sides):
        return False
    darker, paler = sorted((np.median(colour[:, side], axis=1) for side in sides), key=np.sum)
    change = paler - darker
    red, green, blue = change
    yellowing = (red + green) / 2
    if yellowing < LEAST_YELLOWING or blue > MOST_BLUE * yellowing:
        return False
    on_border = np.array([colour[:, strip].mean(axis=1) for strip in strips if strip.any()]) - darker
    blends = np.outer((on_border @ change / (change @ change)).clip(0, 1), change)
    return bool(np.linalg.norm(on_border - blends, axis=1).max() < MOST_VERGE * np.linalg.norm(change))
