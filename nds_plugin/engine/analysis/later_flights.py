"""What a later flight changes about a mark: a shortage can be cured, and another variety can run short."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.agronomy.causes import ANOTHER_VARIETY
from nds_plugin.agronomy.severity import SHORT_BELOW
from nds_plugin.engine.analysis.stress_map import read_round
from nds_plugin.engine.analysis.unsure import PALE, RIM_M, broad_ground
from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.geo.vectors import Features, polygonize, rasterize_mask
from nds_plugin.engine.imagery.source import opened
from nds_plugin.jobs.notices import FieldNotice, Notice
from nds_plugin.records.disk import stamp_of
from nds_plugin.records.run import SUFFICIENCY_FILE, RunFolder

LEAST_RECOVERY = 0.05  # in sufficiency, which is more than a photo's light explains


def as_measured(marks: Features, run: RunFolder) -> tuple[Features, list[Notice]]:
    """The marks, less the ground on which the run's latest flight has outdated those made on an earlier one."""
    path = run.path / SUFFICIENCY_FILE
    if "flown" not in marks.columns or not path.exists():
        return marks, []
    dates, crs = _dates_and_crs(path, stamp_of(path))
    is_older = np.isin(marks.columns["flown"].astype(str), dates[1:])
    is_confirmed = marks.columns["stress"] == 1
    rows = np.flatnonzero(is_older & (is_confirmed | (marks.columns["cause"] == ANOTHER_VARIETY)))
    own = marks.take(rows).to_crs(crs)
    outdated = [_outdated(path, shape, dates.index(flown), stress == 1) for shape, flown, stress in _rows(own)]
    outdated_here = Features(np.array(outdated, object), own.crs, {}).to_crs(marks.crs).geometries
    shapes = marks.geometries.copy()
    notices = []
    kinds = {FieldNotice.MARKS_CURED: is_confirmed[rows], FieldNotice.VARIETY_SHORT: ~is_confirmed[rows]}
    for kind, chosen in kinds.items():
        changed = chosen & ~shapely.is_empty(outdated_here)
        before = shapes[rows[changed]]
        shapes[rows[changed]] = shapely.difference(before, outdated_here[changed])
        if size := float(np.sum(shapely.area(before) - shapely.area(shapes[rows[changed]]))) / 10_000:
            notices.append(kind(size=size))
    return Features(shapes, marks.crs, marks.columns).take(~shapely.is_empty(shapes)), notices


@lru_cache(maxsize=1)
def _dates_and_crs(path: Path, stamp: object) -> tuple[tuple[str, ...], CRS]:
    with opened(path, str(path)) as dataset:
        return dataset.descriptions, CRS(dataset.crs)


def _rows(marks: Features) -> Iterator[tuple[shapely.Geometry, str, int]]:
    return zip(marks.geometries, marks.columns["flown"], marks.columns["stress"], strict=True)


def _outdated(path: Path, mark: shapely.Geometry, marked_on: int, is_confirmed: bool) -> shapely.Geometry:
    season, transform = read_round(path, mark, None)
    now, then = season[[0, marked_on]]
    is_compared = rasterize_mask([mark], now.shape, transform) & np.isfinite(now + then)
    if not is_compared.any():
        return shapely.Polygon()
    if is_confirmed:
        return mark.buffer(1) if _has_recovered(now[is_compared], then[is_compared]) else shapely.Polygon()
    is_short = is_compared & (now < PALE * np.quantile(now[is_compared], 0.75))
    pieces, _ = polygonize(broad_ground(is_short, RIM_M / transform.a), transform)
    return shapely.union_all(pieces) if len(pieces) else shapely.Polygon()


def _has_recovered(now: Floats, then: Floats) -> bool:
    return float(np.median(now)) >= max(SHORT_BELOW, float(np.median(then)) + LEAST_RECOVERY)
