"""How a field stands: the figure that it is ranked by, how it is changing, and what has been done about it."""

from pathlib import Path

import numpy as np

from nds_plugin.agronomy.severity import SHORT_BELOW
from nds_plugin.engine.batch.work import Standing
from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.geo.vectors import Features, read_features
from nds_plugin.jobs.results import Run
from nds_plugin.records.attention import count_marks, last_treated
from nds_plugin.records.field import Field
from nds_plugin.records.run import STRESS_FILE, UNSURE_FILE, RunFolder

DOUBLING_SHORTFALL = 0.1  # of sufficiency, at which a hectare counts as two


def standing_of(folder: Path, run: Run, field: Field) -> Standing:
    """From the run's own files, and its field's."""
    areas = run.zoning
    # Unsure ground counts in full, or a field would drop in rank as its stress grew too wide to be flagged.
    unsure = _mean(read_features(folder / UNSURE_FILE, "Polygon"), "sufficiency") if areas.unsure_ha else None
    weighted = weighted_ha(areas.stressed_ha, areas.stress_sufficiency) + weighted_ha(areas.unsure_ha, unsure)
    marks = read_features(field.marks_file, "Polygon").columns
    rows = (dict(zip(marks, values, strict=True)) for values in zip(*marks.values(), strict=True))
    visit = RunFolder.open(folder).visit
    return Standing(round(weighted, 4), _change(folder, run), count_marks(rows, visit), last_treated(field, visit))


def weighted_ha(area_ha: float, sufficiency: float | None) -> float:
    """Each hectare counts once, and more for each step by which it is short. So wider or paler is never less."""
    shortfall = 1 - (SHORT_BELOW if sufficiency is None else min(sufficiency, 1))
    return area_ha * (1 + shortfall / DOUBLING_SHORTFALL)


def _change(folder: Path, run: Run) -> float | None:
    """In the patches' sufficiency, since the flight before. Two kinds of camera cannot be compared."""
    readings = run.sufficiency.readings if run.sufficiency and run.patches else ()
    if len(readings) < 2 or not readings[0].is_like(readings[1]):
        return None
    patches = read_features(folder / STRESS_FILE)
    latest, before = (_values(patches, reading.column) for reading in readings[:2])
    change = _mean(Features(patches.geometries, patches.crs, patches.columns | {"change": latest - before}), "change")
    return None if change is None else round(change, 3)


def _mean(ground: Features, column: str) -> float | None:
    values = _values(ground, column)
    is_known = np.isfinite(values)
    if not is_known.any():
        return None
    return float(np.average(values[is_known], weights=ground.columns["area_ha"][is_known]))


def _values(ground: Features, column: str) -> Floats:
    return np.array(ground.columns.get(column, [np.nan] * len(ground.geometries)), np.float32)
