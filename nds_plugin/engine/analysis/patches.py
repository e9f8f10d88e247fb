"""Stress patches: the connected ground at or above the threshold."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from nds_plugin.engine.analysis.patch_history import statuses
from nds_plugin.engine.analysis.stress_map import RunMaps, label_means
from nds_plugin.engine.geo.arrays import Floats, Integers
from nds_plugin.engine.geo.vectors import Features, polygonize, read_features
from nds_plugin.jobs.measurement import Sufficiency
from nds_plugin.jobs.options import THRESHOLD
from nds_plugin.records.run import RunFolder, patches_of


def find_patches(maps: RunMaps, threshold: float, sufficiency: Sufficiency | None = None) -> Features:
    """Largest first, each with its area and mean probability; and with its history, given the run's `sufficiency`."""
    outlines = []
    tables = []
    for stress in maps.read():
        patches, count = ndimage.label(stress.probability >= threshold)
        polygons, numbers = polygonize(patches, stress.transform)
        table = {"mean_probability": label_means(stress.probability, patches, count).round(3)}
        if sufficiency and maps.is_measured:
            table |= _history(maps.season(stress.field), sufficiency, patches, stress.pixel_m)
        outlines.append(polygons)
        tables.append({name: values[numbers] for name, values in table.items()})
    geometries = np.concatenate(outlines)
    area_ha = shapely.area(geometries) / 10_000
    columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    patches = Features(geometries, maps.crs, {"area_ha": area_ha.round(6)} | columns)
    return patches.take(np.argsort(-area_ha, kind="stable"))


def read_patches(run: RunFolder, zones: Path | None = None) -> Features:
    """The patches that go with `zones`, or with the run's latest zones."""
    path = patches_of(run.path / (zones or run.latest_zones).name)
    if path.exists():
        return read_features(path).areas()
    return find_patches(RunMaps(run.path), run.record.zoning.settings.threshold if run.record else THRESHOLD.default)


def _history(season: Floats, sufficiency: Sufficiency, patches: Integers, pixel_m: float) -> dict[str, NDArray[Any]]:
    count = int(patches.max())
    means = np.array([label_means(band, patches, count).round(3) for band in season])
    by_date = {reading.column: values for reading, values in zip(sufficiency.readings, means, strict=True)}
    is_comparable = [reading.is_like(sufficiency.latest) for reading in sufficiency.readings]
    status = statuses(season, means, patches, is_comparable, pixel_m)
    # Under shadow, the last flight that measured the patch stands.
    latest = means[np.isfinite(means).argmax(axis=0), np.arange(count + 1)]
    return {"sufficiency": latest, "status": status} | dict(reversed(by_date.items()))
