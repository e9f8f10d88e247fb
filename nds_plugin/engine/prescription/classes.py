"""The class of each machine cell."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage

from nds_plugin.engine.analysis.stress_map import RunMaps, StressMap
from nds_plugin.engine.geo.arrays import Floats, Integers, Mask
from nds_plugin.engine.geo.vectors import Features, Geometries
from nds_plugin.engine.geo.wkt import from_wgs84
from nds_plugin.engine.prescription.cells import Cells
from nds_plugin.jobs import zoning
from nds_plugin.jobs.zoning import ZoneSettings

DECIDING_SHARE = 0.25  # of a cell: this much stress has it treated, and this much that is ruled out has it left
OUTER_SHARE = 0.1  # of the stressed pixels at either end, among which a cell's mean seldom lies
WORST_HA = 0.25  # so much ground is worth a class of its own
WORST_WIDTH_M = 24
LEAST_WORST_SHARE = 0.01
HEALTHY, UNSEEN, UNSURE, NO_SPRAY, CHECK, FIRST_STRESS = range(1, 7)
_SIDE_BY_SIDE = ndimage.generate_binary_structure(2, 1)


@dataclass(frozen=True)
class Grading:
    """How a run's stress is cut into classes: by its shortfall, or by its probability if none was measured."""

    is_measured: bool
    steps: Floats  # between the classes, rising with severity

    @classmethod
    def of(cls, maps: RunMaps, settings: ZoneSettings, marks: Features | None) -> Grading:
        """Equal steps over the range of all the run's stress, so that a class means the same in each of its fields."""
        count = settings.class_count
        ends = [DECIDING_SHARE * settings.threshold, 1]
        if maps.is_measured and count > 1:
            ends = _graded_range(maps, settings, marks) or ends
        return cls(maps.is_measured, np.linspace(ends[0], ends[1], count + 1)[1:-1])

    @property
    def class_names(self) -> list[str]:
        """The name of each class, indexed by its code."""
        names = zoning.stress_classes if self.is_measured else zoning.numbered_classes
        others = ["", zoning.HEALTHY, zoning.UNSEEN, zoning.UNSURE, zoning.NO_SPRAY, zoning.CHECK]
        return [*others, *reversed(names(len(self.steps) + 1))]


def classify(
    stress: StressMap, unsure: Mask, cells: Cells, settings: ZoneSettings, grading: Grading
) -> tuple[Integers, Floats]:
    """The code of each cell's class, before any check strip is cut; and the hectares that each has to treat."""
    cell_means = cells.averager(stress.inside.shape, stress.transform)

    def share(pixels: Floats | Mask) -> Floats:
        by_section = cell_means(pixels)
        return cells.across_boom(by_section) if settings.whole_boom else by_section

    field_share = share(stress.inside)
    in_field = field_share > 0
    area_ha = field_share * cells.cell_ha
    # A pixel's grace, or the ragged rim of every mosaic would be a zone.
    unseen = in_field & (share(stress.inside & ~ndimage.binary_dilation(stress.valid)) >= 0.5 * field_share)
    is_stressed = _with_margin(stress, settings)
    stressed = share(is_stressed)
    confirmed = share(stress.confirmed)
    ruled_out = share(stress.ruled_out)
    is_vetoed = (ruled_out >= DECIDING_SHARE * field_share) & (ruled_out >= confirmed)
    is_treatable = in_field & ~unseen & ~is_vetoed
    treat = is_treatable & (stressed >= DECIDING_SHARE * field_share)
    treat |= is_treatable & _passed_over(confirmed, treat)
    treat &= ~_small(treat, area_ha, settings.min_area_ha, spared=confirmed > 0)
    pinholes = _small(in_field & ~treat & ~unseen, area_ha, settings.min_area_ha, spared=ruled_out > 0)
    treat = ndimage.binary_propagation(treat, mask=treat | pinholes)
    codes = np.where(treat, FIRST_STRESS, np.where(in_field & ~unseen, HEALTHY, UNSEEN))
    is_unsure = share(unsure) >= DECIDING_SHARE * field_share
    codes[(codes == HEALTHY) & is_unsure] = UNSURE
    if settings.class_count > 1:
        values = 1 - stress.sufficiency if grading.is_measured else np.nan_to_num(stress.probability)
        is_graded = is_stressed & np.isfinite(values) if grading.is_measured else stress.inside
        graded = share(is_graded)
        severity = share(np.where(is_graded, values, 0)) / np.where(graded > 0, graded, np.nan)
        codes += _grades(severity, grading.steps, treat, area_ha, settings)
    if in_field.any():  # cells that the field only grazes take the class of the nearest one
        codes = codes[*ndimage.distance_transform_edt(~in_field, return_distances=False, return_indices=True)]
    banned = cells.touching(_setbacks(stress, settings))
    return np.where(banned, NO_SPRAY, codes), (treat & ~banned) * area_ha


def _graded_range(maps: RunMaps, settings: ZoneSettings, marks: Features | None) -> list[float]:
    """Of the shortfall; empty if no stress was measured.

    A bad patch sets its top, even as a small share of a field that is short all over. A rim or a track does not.
    """
    everywhere = []
    in_patches = []
    for stress in maps.read(marks):
        is_graded = _with_margin(stress, settings) & np.isfinite(stress.sufficiency)
        shortfall = np.where(is_graded, 1 - stress.sufficiency, 0)
        everywhere.append(shortfall[is_graded])
        opened = ndimage.grey_opening(shortfall, round(WORST_WIDTH_M / stress.pixel_m), mode="constant")
        in_patches.append(opened[is_graded])
    shortfalls = np.concatenate(everywhere)
    if not shortfalls.size:
        return []
    mild, bad = np.quantile(shortfalls, [OUTER_SHARE, 1 - OUTER_SHARE])
    worst_share = np.clip(WORST_HA / (shortfalls.size * stress.pixel_ha), LEAST_WORST_SHARE, OUTER_SHARE)
    return [mild, max(bad, np.quantile(np.concatenate(in_patches), 1 - worst_share))]


def _with_margin(stress: StressMap, settings: ZoneSettings) -> Mask:
    stressed = stress.probability >= settings.threshold
    if not (settings.margin_m and stressed.any()):
        return stressed
    near = ndimage.distance_transform_edt(~stressed) * stress.pixel_m <= settings.margin_m
    return np.asarray(near & stress.valid & ~stress.ruled_out)


def _passed_over(confirmed: Floats, treat: Mask) -> Mask:
    """The main cells of each confirmed spot that is too small for any cell to be treated for its sake."""
    spots, count = ndimage.label(confirmed > 0)
    numbers = np.arange(count + 1)
    is_left_out = ndimage.sum(confirmed * treat, spots, numbers) < ndimage.sum(confirmed, spots, numbers) / 2
    return np.asarray(is_left_out[spots] & (confirmed >= ndimage.maximum(confirmed, spots, numbers)[spots] / 2))


def _small(chosen: Mask, area_ha: Floats, min_area_ha: float, spared: Mask) -> Mask:
    """Groups of chosen cells under the smallest area, but none that a scout has passed judgement on."""
    groups, _ = ndimage.label(chosen)
    small = np.bincount(groups.ravel(), area_ha.ravel()) < min_area_ha
    small[groups[spared]] = False
    return np.asarray(chosen & small[groups])


def _grades(severity: Floats, steps: Floats, treat: Mask, area_ha: Floats, settings: ZoneSettings) -> Integers:
    """From 0 for the mildest, and for cells that are not treated."""
    grades = np.digitize(np.nan_to_num(severity, nan=-np.inf), steps) + 1
    scraps = [_small(treat & (grades == grade), area_ha, settings.min_area_ha, ~treat) for grade in np.unique(grades)]
    kept = grades * (treat & ~np.isnan(severity) & ~np.any(scraps, axis=0))
    # Scraps and unmeasured cells take the grade beside them; a patch that has no others takes its mean.
    while (grown := ndimage.grey_dilation(kept, footprint=_SIDE_BY_SIDE) * (treat & (kept == 0))).any():
        kept += grown
    patches, count = ndimage.label(treat)
    means = np.round(ndimage.mean(grades, patches, np.arange(1, count + 1))).astype(int)
    return np.asarray((np.where(kept, kept, np.append(1, means)[patches]) - 1) * treat)


def _setbacks(stress: StressMap, settings: ZoneSettings) -> Geometries:
    shapes = shapely.make_valid(from_wgs84(settings.no_spray, stress.crs))
    # A buffer's corners are chords, which fall 0.5% short of the true circle.
    reach = 1.01 * settings.clearance_m + 0.05
    return np.asarray(shapely.buffer(shapes[shapely.dwithin(shapes, stress.field, reach)], reach, quad_segs=8))
