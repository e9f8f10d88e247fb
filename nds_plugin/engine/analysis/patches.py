"""Stress polygons: the connected ground at or above the threshold."""

import numpy as np
import shapely
from scipy import ndimage

from nds_plugin.engine.analysis.stress_map import RunMaps
from nds_plugin.engine.geo.vectors import Features, polygonize


def find_patches(maps: RunMaps, threshold: float) -> Features:
    """Largest first, each with its area and mean probability."""
    outlines: list[shapely.Geometry] = []
    means: list[float] = []
    for stress in map(maps.read, maps.fields):
        patches, _ = ndimage.label(stressed := stress.probability >= threshold)
        traced, numbers = polygonize(patches, stress.transform)
        outlines.extend(traced)
        means.extend(ndimage.mean(stress.probability[stressed], patches[stressed], numbers) if len(numbers) else ())
    geometries = np.array(outlines, object)
    area_ha = shapely.area(geometries) / 10_000
    columns = {"area_ha": area_ha.round(6), "mean_probability": np.round(means, 3)}
    return Features(geometries, maps.crs, columns).take(np.argsort(-area_ha, kind="stable"))
