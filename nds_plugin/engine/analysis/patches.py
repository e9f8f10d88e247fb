"""Stress patches: the connected ground at or above the threshold."""

from pathlib import Path

import numpy as np
import shapely
from scipy import ndimage

from nds_plugin.engine.analysis.stress_map import RunMaps
from nds_plugin.engine.geo.vectors import Features, polygonize, read_features
from nds_plugin.jobs.options import THRESHOLD
from nds_plugin.records.run import RunFolder, patches_of


def find_patches(maps: RunMaps, threshold: float) -> Features:
    """Largest first, each with its area and mean probability."""
    outlines: list[shapely.Geometry] = []
    means: list[float] = []
    for stress in maps.read():
        stressed = stress.probability >= threshold
        patches, count = ndimage.label(stressed)
        polygons, numbers = polygonize(patches, stress.transform)
        outlines.extend(polygons)
        if count:
            means.extend(ndimage.mean(stress.probability[stressed], patches[stressed], numbers))
    geometries = np.array(outlines, object)
    area_ha = shapely.area(geometries) / 10_000
    columns = {"area_ha": area_ha.round(6), "mean_probability": np.round(means, 3)}
    return Features(geometries, maps.crs, columns).take(np.argsort(-area_ha, kind="stable"))


def read_patches(run: RunFolder, zones: Path | None = None) -> Features:
    """The patches that go with `zones`, or with the run's latest zones."""
    path = patches_of(run.path / (zones or run.latest_zones).name)
    if path.exists():
        return read_features(path).areas()
    return find_patches(RunMaps(run.path), run.record.zoning.settings.threshold if run.record else THRESHOLD.default)
