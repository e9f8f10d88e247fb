"""Ground that measures plainly pale and is not flagged. Imagery cannot tell a skipped block from another variety."""

import numpy as np
import shapely
from scipy import ndimage

from nds_plugin.engine.analysis.stress_map import RunMaps, StressMap, label_means
from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.labels import round_parts, wide_parts
from nds_plugin.engine.geo.vectors import Features, Geometries, polygonize

PALE = 0.89
NEARLY_PALE = 0.91
REACH_M = 16  # unbounded, a block would spread over all that a cast has paled
PALE_IN_ONE_PHOTO = 0.85  # beyond what its light does
WIDE_M = 22
RIM_M = 10  # pale ground that is narrower is only the rim of a patch or a mark
GAP_M = 6
LEAST_BLOCK_HA = 0.1  # less is not worth a question


def plainly_pale(latest: Floats, before: Floats, pixel_m: float, *, is_photo: bool) -> Mask:
    """By each pixel's last two sufficiencies. In a photo, what adjoins such ground and looks as pale counts too."""
    if not is_photo:
        return latest < PALE
    is_lasting = (latest < PALE) & (before < PALE)
    cores = wide_parts(is_lasting | (latest < PALE_IN_ONE_PHOTO), round(RIM_M / pixel_m))
    is_alike = (latest < PALE) | ((latest < NEARLY_PALE) & (before < NEARLY_PALE))
    return np.asarray(ndimage.binary_dilation(cores, iterations=round(REACH_M / pixel_m), mask=is_alike))


def pale_blocks(is_pale: Mask, is_measured: Mask, grid: Grid) -> Geometries:
    """The wide blocks among the pale pixels."""
    gap = round(GAP_M / grid.pixel_m) | 1
    is_pale = ndimage.minimum_filter(ndimage.maximum_filter(is_pale, gap), gap) & is_measured
    blocks, _ = polygonize(broad_ground(is_pale, WIDE_M / grid.pixel_m), grid.transform)
    return np.asarray(blocks[shapely.area(blocks) >= LEAST_BLOCK_HA * 10_000])


def unsure_pixels(stress: StressMap, threshold: float) -> Mask:
    """The pale ground that is neither flagged at `threshold` nor marked."""
    is_open = stress.pale & (stress.probability < threshold) & ~stress.ruled_out
    if not is_open.any():
        return is_open
    blocks, _ = ndimage.label(broad_ground(is_open, RIM_M / stress.pixel_m))
    is_large = np.bincount(blocks.ravel()) * stress.pixel_ha >= LEAST_BLOCK_HA
    return np.asarray((blocks > 0) & is_large[blocks])


def find_unsure(maps: RunMaps, threshold: float) -> Features:
    """That ground as polygons, largest first, each with its area and sufficiency. Marks are not applied."""
    outlines: list[shapely.Geometry] = []
    means: list[float] = []
    for stress in maps.read():
        blocks, count = ndimage.label(unsure_pixels(stress, threshold))
        polygons, numbers = polygonize(blocks, stress.transform)
        outlines.extend(polygons)
        means.extend(label_means(stress.sufficiency, blocks, count)[numbers])
    geometries = np.array(outlines, object)
    area_ha = shapely.area(geometries) / 10_000
    columns = {"area_ha": area_ha.round(6), "sufficiency": np.round(means, 3)}
    return Features(geometries, maps.crs, columns).take(np.argsort(-area_ha, kind="stable"))


def broad_ground(mask: Mask, width_px: float) -> Mask:
    """What is that wide at any heading, with its corners and its ragged edge."""
    return np.asarray(ndimage.maximum_filter(round_parts(mask, round(width_px)), 2 * round(width_px / 5) + 1) & mask)
