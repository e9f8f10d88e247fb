"""Whether a prescription worked: treated stress against its check strips, before and after.

Neighbouring pixels are alike, so they are no evidence apart. Each strip is one observation, as is each block of
treated ground a boom wide, and they are compared by an analysis of covariance on how short each was before.
Patches have their own causes and courses, so a strip is held only against the patch that it lies in.
"""

import datetime
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, special

from nds_plugin.agronomy.seasons import Visit
from nds_plugin.agronomy.severity import SHORT_BELOW
from nds_plugin.engine.analysis.stress_map import RunMaps, StressMap
from nds_plugin.engine.geo.arrays import Floats, Integers, Mask
from nds_plugin.engine.geo.vectors import Features, read_polygons
from nds_plugin.jobs.measurement import Effect, Sufficiency, SufficiencyNotice
from nds_plugin.jobs.notices import Notice
from nds_plugin.jobs.zoning import BASE_CLASSES, CHECK
from nds_plugin.records import log
from nds_plugin.records.field import Field

BLOCK_M = 24
LEAST_BLOCK_M2 = 150
RIM_M = 3  # where a rate is still changing, and the sufficiency of both sides is mixed
LEAST_FREEDOM = 3
STEADY_SHORTFALL = 0.1  # the scatter of a block's change grows with this plus its shortfall
CONFIDENCE = 0.95
LEAST_MARGIN = 0.01  # two flights do not measure the same crop more alike than this


@dataclass(frozen=True)
class Blocks:
    """Each array has a value for each block."""

    before: Floats  # its mean sufficiency
    after: Floats
    area_ha: Floats
    is_treated: Mask
    patch: Integers  # the number of the connected ground that it lies in

    @classmethod
    def of(cls, before: Floats, after: Floats, treated: Mask, check: Mask, pixel_m: float) -> Blocks:
        """From the sufficiency of one field's pixels. Only ground that was short counts."""
        is_compared = (before < SHORT_BELOW) & np.isfinite(after)
        rim = 2 * round(RIM_M / pixel_m) + 1
        strips, strip_count = ndimage.label(check)
        is_check = ndimage.minimum_filter(check, rim)
        is_treated = treated & ~ndimage.maximum_filter(~treated, rim)
        squares = _squares(before.shape, round(BLOCK_M / pixel_m))
        patches, _ = ndimage.label(treated | check)
        units = np.select([is_check, is_treated], [strips, strip_count + 1 + squares]) * is_compared
        counted = units > 0
        (patch, unit), block, pixels = np.unique(
            [patches[counted], units[counted]], axis=1, return_inverse=True, return_counts=True
        )
        is_large = pixels * pixel_m**2 >= LEAST_BLOCK_M2
        is_block_treated = unit > strip_count
        has_both = np.intersect1d(patch[is_large & is_block_treated], patch[is_large & ~is_block_treated])
        kept = is_large & np.isin(patch, has_both)
        return cls(
            before=(np.bincount(block, before[counted]) / pixels)[kept],
            after=(np.bincount(block, after[counted]) / pixels)[kept],
            area_ha=pixels[kept] * pixel_m**2 / 10_000,
            is_treated=is_block_treated[kept],
            patch=patch[kept],
        )

    def gain(self) -> tuple[float, float | None]:
        """What treating added to sufficiency, and half the width of its interval if there are blocks enough."""
        change = self.after - self.before
        design = np.column_stack([self.is_treated, self.before, self.patch[:, None] == np.unique(self.patch)])
        freedom = len(change) - design.shape[1]
        if freedom < LEAST_FREEDOM:
            return float(change[self.is_treated].mean() - change[~self.is_treated].mean()), None
        scatter = STEADY_SHORTFALL + 1 - self.before
        solver = np.linalg.pinv(design / scatter[:, None])
        terms = solver @ (change / scatter)
        variance = np.sum(((change - design @ terms) / scatter) ** 2) / freedom * np.sum(solver[0] ** 2)
        return float(terms[0]), float(special.stdtrit(freedom, (1 + CONFIDENCE) / 2) * math.sqrt(variance))


def find_effects(maps: RunMaps, sufficiency: Sufficiency, field: Field, visit: Visit) -> Iterator[Effect | Notice]:
    """One for each earlier flight of the season whose prescription was applied with check strips; or else why not."""
    entries = [entry for entry in log.read_log(field) if entry.is_applied and entry.visit.shares_season_with(visit)]
    dates = [reading.date for reading in sufficiency.readings]
    # Prescriptions from one flight are versions of each other, and the last counts.
    by_flight = {entry.visit.flown: entry for entry in entries if entry.visit.flown in dates[1:]}
    grounds = {flown: read_polygons(log.ground_file(field, entry.number)) for flown, entry in by_flight.items()}
    grounds = {flown: ground.to_crs(maps.crs) for flown, ground in grounds.items()}
    for flown, ground in grounds.items():
        if flown and visit.flown:
            later = [other for day, other in grounds.items() if day and day > flown]
            blocks = _joined([_blocks(maps, stress, dates.index(flown), ground, later) for stress in maps.read()])
            if blocks.is_treated.any():
                effect = _effect(blocks, by_flight[flown].number, flown, visit.flown)
                before = sufficiency.readings[dates.index(flown)]
                yield replace(effect, is_of_one_camera=before.is_like(sufficiency.latest))
            elif CHECK in ground.columns["class"]:
                yield SufficiencyNotice.NO_COMPARISON(number=by_flight[flown].number)


def _blocks(maps: RunMaps, stress: StressMap, band: int, ground: Features, later: list[Features]) -> Blocks:
    treated = stress.under(ground.geometries[ground.columns["rate"] > _base_rate(ground)])
    check = stress.under(ground.geometries[ground.columns["class"] == CHECK])
    for other in later:
        check &= ~stress.under(other.geometries[other.columns["rate"] > 0])
    after, before = maps.season(stress.field)[[0, band]]
    return Blocks.of(before, after, treated & stress.inside, check & stress.inside, stress.pixel_m)


def _base_rate(ground: Features) -> float:
    """The log does not keep the classes of treated ground, but a base rate leaves no other ground at 0."""
    rates = ground.columns["rate"]
    has_base = not np.isin(ground.columns["class"], BASE_CLASSES).any() and len(np.unique(rates[rates > 0])) > 1
    return float(rates[rates > 0].min()) if has_base else 0


def _joined(fields: list[Blocks]) -> Blocks:
    fields = [replace(blocks, patch=blocks.patch * len(fields) + number) for number, blocks in enumerate(fields)]
    return Blocks(**{name: np.concatenate([vars(blocks)[name] for blocks in fields]) for name in vars(fields[0])})


def _effect(blocks: Blocks, number: int, before: datetime.date, after: datetime.date) -> Effect:
    def mean(values: Floats, chosen: Mask) -> float:
        return round(float(np.average(values[chosen], weights=blocks.area_ha[chosen])), 3)

    treated = blocks.is_treated
    gain, margin = blocks.gain()
    return Effect(
        prescription=number,
        before=before,
        after=after,
        treated_ha=round(float(blocks.area_ha[treated].sum()), 4),
        check_ha=round(float(blocks.area_ha[~treated].sum()), 4),
        treated_before=mean(blocks.before, treated),
        treated_after=mean(blocks.after, treated),
        check_before=mean(blocks.before, ~treated),
        check_after=mean(blocks.after, ~treated),
        gain=round(gain, 3),
        low=None if margin is None else round(gain - max(margin, LEAST_MARGIN), 3),
        high=None if margin is None else round(gain + max(margin, LEAST_MARGIN), 3),
    )


def _squares(shape: tuple[int, ...], side_px: int) -> Integers:
    rows, columns = np.indices(shape, sparse=True)
    return np.asarray(rows // side_px * (shape[1] // side_px + 1) + columns // side_px)
