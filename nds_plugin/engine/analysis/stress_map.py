"""A run's maps, read a field at a time, with what scouts found laid over it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS
from rasterio.features import geometry_window
from rasterio.transform import Affine

from nds_plugin.engine.analysis.marks import no_marks
from nds_plugin.engine.geo.arrays import Floats, Integers, Mask
from nds_plugin.engine.geo.vectors import Features, Geometries, polygonize, rasterize_mask, read_features, read_polygons
from nds_plugin.engine.imagery.source import opened
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import MAX_FLIGHTS
from nds_plugin.records.run import FIELD_FILE, PALE_FILE, PROBABILITY_FILE, SUFFICIENCY_FILE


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
        # One job goes over the fields several times, and most runs have only one.
        self._read_round = lru_cache(maxsize=3)(read_round)

    def read(self, marks: Features | None = None) -> Iterator[StressMap]:
        """One field at a time, with `marks` in place of the model's answer."""
        for field in self.fields:
            yield self._read(field, marks or no_marks(self.crs))

    def season(self, field: shapely.Geometry) -> Floats:
        """The sufficiency (flights, rows, columns) on the pixels of that field's `StressMap`, latest first."""
        values, _ = self._read_round(self.sufficiency_path, field, None)
        return values

    def _read(self, field: shapely.Geometry, marks: Features) -> StressMap:
        stored, transform = self._read_round(self.path, field, 1)
        values = stored.copy()
        sufficiency = np.full_like(values, np.nan)
        if self.is_measured:
            for flight in self.season(field)[:MAX_FLIGHTS]:
                np.copyto(sufficiency, flight, where=np.isnan(sufficiency))
        inside = rasterize_mask([field], values.shape, transform)
        is_stress = marks.columns["stress"] == 1
        ruled_out = inside & rasterize_mask(marks.geometries[~is_stress], values.shape, transform)
        confirmed = inside & ~ruled_out & rasterize_mask(marks.geometries[is_stress], values.shape, transform)
        values[~inside] = np.nan
        values[confirmed] = 1
        values[ruled_out] = 0
        return StressMap(
            field=field,
            probability=values,
            sufficiency=sufficiency,
            pale=inside & rasterize_mask(self.pale, values.shape, transform),
            inside=inside,
            confirmed=confirmed,
            ruled_out=ruled_out,
            transform=transform,
            crs=self.crs,
        )


def label_means(values: Floats, labels: Integers, count: int) -> Floats:
    """The mean of the numbers under each label from 1 to `count`, indexed by label; NaN where there are none."""
    is_counted = (labels > 0) & np.isfinite(values)
    pixels = np.bincount(labels[is_counted], minlength=count + 1)
    totals = np.bincount(labels[is_counted], values[is_counted], minlength=count + 1)
    return np.asarray(totals / np.where(pixels, pixels, np.nan))


def read_round(path: Path, shape: shapely.Geometry, band: int | None) -> tuple[Floats, Affine]:
    """The pixels of a map round `shape`, in one band or in all, and where they lie."""
    with opened(path, str(path)) as dataset:
        window = geometry_window(dataset, [shape], boundless=True)
        overhangs = window != window.crop(dataset.height, dataset.width)  # which takes several times as long to read
        values = dataset.read(band, window=window, boundless=overhangs, masked=True, out_dtype="float32")
        return values.filled(np.nan), dataset.window_transform(window)
