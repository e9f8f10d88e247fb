"""A run's maps, read a field at a time, with what scouts found laid over it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from pyproj import CRS
from rasterio.features import geometry_window
from rasterio.transform import Affine

from nds_plugin.engine.geo.arrays import Floats, Integers, Mask, read_only
from nds_plugin.engine.geo.vector_files import edit_log_of
from nds_plugin.engine.geo.vectors import Features, Geometries, polygonize, rasterize_mask, read_features, read_polygons
from nds_plugin.engine.imagery.source import opened
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import MAX_FLIGHTS
from nds_plugin.records.disk import stamp_of
from nds_plugin.records.run import FIELD_FILE, PALE_FILE, PROBABILITY_FILE, SUFFICIENCY_FILE

KEPT_HA = 500


@dataclass(frozen=True, kw_only=True)
class StressMap:
    """The maps of one piece of ground that a machine drives as one."""

    field: shapely.Geometry
    probability: Floats  # NaN where unseen or outside the field; 1 or 0 where marked
    sufficiency: Floats  # in the latest flight or, under its shadows, in one just before; else NaN
    pale: Mask  # in a wide block that measures plainly pale
    inside: Mask
    confirmed: Mask
    ruled_out: Mask
    transform: Affine
    crs: CRS

    @property
    def pixel_ha(self) -> float:
        """The area of one pixel."""
        return abs(float(self.transform.determinant)) / 10_000

    @property
    def pixel_m(self) -> float:
        """The side of one pixel."""
        return math.sqrt(self.pixel_ha * 10_000)

    @property
    def valid(self) -> Mask:
        """Where there is a probability or a mark."""
        return ~np.isnan(self.probability)

    def under(self, shapes: Geometries) -> Mask:
        """The pixels that `shapes` cover."""
        return rasterize_mask(shapes, self.probability.shape, self.transform)

    def with_marks(self, marks: Features) -> StressMap:
        """With what scouts found in place of the model's answer."""
        is_stress = marks.columns["stress"] == 1
        ruled_out = self.inside & self.under(marks.geometries[~is_stress])
        confirmed = self.inside & ~ruled_out & self.under(marks.geometries[is_stress])
        probability = self.probability.copy()
        probability[confirmed] = 1
        probability[ruled_out] = 0
        return replace(self, probability=probability, confirmed=confirmed, ruled_out=ruled_out)


class RunMaps:
    """The fields of a run folder. Without a field file, all that was seen is field."""

    def __init__(self, run: Path) -> None:
        self.path = run / PROBABILITY_FILE
        if not self.path.is_file():
            raise NdsError(f"{run} holds no {PROBABILITY_FILE}: choose a folder that Detect or Predict made.")
        with opened(self.path, str(self.path)) as dataset:
            self.crs = CRS(dataset.crs)
            if (run / FIELD_FILE).exists():
                outlines = read_polygons(run / FIELD_FILE).to_crs(self.crs).geometries
            else:
                outlines, _ = polygonize(dataset.read_masks(1) > 0, dataset.transform)
        # Blocks that touch are judged apart but driven as one.
        self.fields = list(shapely.get_parts(shapely.union_all(outlines)))
        self.sufficiency_path = run / SUFFICIENCY_FILE
        self.is_measured = self.sufficiency_path.exists()
        self.pale = read_features(run / PALE_FILE).geometries if (run / PALE_FILE).exists() else np.array([], object)

    def read(self, marks: Features | None = None) -> Iterator[StressMap]:
        """One field at a time, with `marks` in place of the model's answer."""
        for field in self.fields:
            stress = _readers(self).unmarked(field)
            yield stress.with_marks(marks) if marks else stress

    def season(self, field: shapely.Geometry) -> Floats:
        """The sufficiency (flights, rows, columns) on the pixels of that field's `StressMap`, latest first."""
        return _readers(self).season(field)


def maps_of(run: Path) -> RunMaps:
    """The same maps as the last job had, with all that it read of them, unless their files have changed."""
    files = [run / name for name in (PROBABILITY_FILE, SUFFICIENCY_FILE, FIELD_FILE, PALE_FILE)]
    return _last_maps(run, tuple(map(stamp_of, [*files, *map(edit_log_of, files)])))


def label_means(values: Floats, labels: Integers, count: int) -> Floats:
    """The mean of the numbers under each label from 1 to `count`, indexed by label; NaN where there are none."""
    is_counted = (labels > 0) & np.isfinite(values)
    pixels = np.bincount(labels[is_counted], minlength=count + 1)
    totals = np.bincount(labels[is_counted], values[is_counted], minlength=count + 1)
    return np.asarray(totals / np.where(pixels, pixels, np.nan))


def carried_forward(earlier: Floats, later: Floats) -> Floats:
    """The `earlier` sufficiency, changed as much as the ground has that both flights show."""
    changes = later - earlier
    changes = changes[np.isfinite(changes)]
    return earlier + np.median(changes) if changes.size else earlier


def read_round(path: Path, shape: shapely.Geometry, band: int | None) -> tuple[Floats, Affine]:
    """The pixels of a map round `shape`, in one band or in all, and where they lie."""
    with opened(path, str(path)) as dataset:
        window = geometry_window(dataset, [shape], boundless=True)
        overhangs = window != window.crop(dataset.height, dataset.width)  # which takes several times as long to read
        values = dataset.read(band, window=window, boundless=overhangs, masked=True, out_dtype="float32")
        return values.filled(np.nan), dataset.window_transform(window)


@lru_cache(maxsize=1)
def _last_maps(run: Path, stamps: object) -> RunMaps:
    return RunMaps(run)


class _Readers(NamedTuple):
    unmarked: Callable[[shapely.Geometry], StressMap]
    season: Callable[[shapely.Geometry], Floats]


@lru_cache(maxsize=1)
def _readers(maps: RunMaps) -> _Readers:
    """A job goes over the fields several times, so they are kept: all of them, or of a large run only the last."""
    is_small = shapely.area(shapely.envelope(maps.fields)).sum() <= KEPT_HA * 10_000
    keeping = lru_cache(maxsize=len(maps.fields) if is_small else 1)
    return _Readers(keeping(partial(_unmarked, maps)), keeping(partial(_season, maps)))


def _unmarked(maps: RunMaps, field: shapely.Geometry) -> StressMap:
    probability, transform = read_round(maps.path, field, 1)
    sufficiency = np.full_like(probability, np.nan)
    if maps.is_measured:
        for flight in maps.season(field)[:MAX_FLIGHTS]:
            np.copyto(sufficiency, carried_forward(flight, sufficiency), where=np.isnan(sufficiency))
    inside = rasterize_mask([field], probability.shape, transform)
    probability[~inside] = np.nan
    return StressMap(
        field=field,
        probability=read_only(probability),
        sufficiency=read_only(sufficiency),
        pale=read_only(inside & rasterize_mask(maps.pale, inside.shape, transform)),
        inside=read_only(inside),
        confirmed=read_only(np.zeros_like(inside)),
        ruled_out=read_only(np.zeros_like(inside)),
        transform=transform,
        crs=maps.crs,
    )


def _season(maps: RunMaps, field: shapely.Geometry) -> Floats:
    values, _ = read_round(maps.sufficiency_path, field, None)
    return read_only(values)
