"""What the user should know before a prescription goes to the machine."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from nds_plugin.agronomy.measures import BY_AREA_UNIT
from nds_plugin.engine.analysis.marks import read_marks
from nds_plugin.engine.export.prescription import Prescription
from nds_plugin.engine.geo.vectors import Geometries
from nds_plugin.jobs import zoning
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.results import MARKS_FILE, RUN_FILE, read_run

SCOUTED_REACH_M = 20  # zones overhang the patch that a scout confirmed by up to a cell
MOST_RULED_OUT = 0.55  # of a zone: no cell is treated if half of it is


def review(prescription: Prescription, run_folder: Path) -> Iterator[str]:
    zones, rates, area = prescription.zones, prescription.rates, partial(_area, prescription)
    stress = np.array([name.startswith(zoning.STRESS) for name in zones.columns["class"]]) & (rates > 0)
    if stress.any():
        yield from _on_scouting(prescription, zones.geometries[stress], run_folder)
    unseen = (zones.columns["class"] == zoning.UNSEEN) & (rates > 0)
    if unseen.any():
        yield f"{area(zones.geometries[unseen])} that the latest flight does not show gets product too."
    healthy = (zones.columns["class"] == zoning.HEALTHY) & (rates >= rates[stress].min(initial=np.inf))
    if healthy.any():
        yield f"{area(zones.geometries[healthy])} classed as healthy gets as much as stressed ground, or more."
    if (run_folder / RUN_FILE).exists():
        run = read_run(run_folder)
        if run.ahead:
            yield f"These zones are a forecast, {run.days_ahead} days ahead."
        yield from map(str, run.notices)


def _on_scouting(prescription: Prescription, treated: Geometries, run_folder: Path) -> Iterator[str]:
    marks = read_marks(run_folder / MARKS_FILE, prescription.zones.crs)
    area = partial(_area, prescription)
    confirmed = marks.take(marks.columns["stress"] == 1)
    ruled_out = shapely.intersection(treated, shapely.union_all(marks.geometries[marks.columns["stress"] == 0]))
    if (shapely.area(ruled_out) > MOST_RULED_OUT * shapely.area(treated)).any():
        raise NdsError(f"The zones treat {area(ruled_out)} that scouts have ruled out since: draw the zones again.")
    if shapely.area(ruled_out).sum() >= 50:
        yield f"{area(ruled_out)} of the stress zones is ruled out: if they are older than that, draw them again."
    unscouted = shapely.difference(treated, shapely.union_all(confirmed.geometries).buffer(SCOUTED_REACH_M))
    yield f"{area(unscouted)} of the {area(treated)} of stress zones is unscouted."
    for cause in sorted(set(confirmed.columns["cause"]) - {"", "nitrogen"}):
        marked = confirmed.geometries[confirmed.columns["cause"] == cause]
        yield f"{area(marked)} is marked as {cause}: check that the product supplies it."


def _area(prescription: Prescription, shapes: Geometries) -> str:
    return BY_AREA_UNIT[prescription.unit.area].area(shapely.area(shapes).sum() / 10_000)
