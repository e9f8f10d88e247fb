"""One layer and one table of a batch's fields, the worst first."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS

from nds_plugin.agronomy.measures import BY_AREA_UNIT, Measures
from nds_plugin.engine.batch.work import Outcome
from nds_plugin.engine.geo.vectors import Features, write_polygons
from nds_plugin.jobs.farm import BatchSettings
from nds_plugin.records.staging import free_stem, staged

STEM = "summary"
type Row = dict[str, str | float | None]
_COLUMNS = {
    "rank": int,
    "field": object,
    **dict.fromkeys(("stressed_ha", "stressed_percent", "field_ha", "unseen_ha", "patches"), float),
    **dict.fromkeys(("map", "problem", "notices", "run"), object),
    **dict.fromkeys(("weighted_ha", "sufficiency", "change", "unsure_ha", "unsure_percent", "marks"), float),
    **dict.fromkeys(("flown", "treated"), object),
}
_BLANK: Row = {name: "" if kind is object else None for name, kind in _COLUMNS.items()}


def write_summary(outcomes: Sequence[Outcome], settings: BatchSettings) -> Path:
    """Writes both, and returns the layer. Unmapped fields come last, with blanks: they are not known to be healthy."""
    out = settings.out
    ranked = sorted(outcomes, key=lambda outcome: -outcome.standing.weighted_ha if outcome.standing else 1)
    rows: list[Row] = [
        {**_BLANK, "rank": rank, "field": outcome.name, **_figures(outcome, BY_AREA_UNIT[settings.area_unit])}
        for rank, outcome in enumerate(ranked, 1)
    ]
    columns: dict[str, NDArray[Any]] = {
        name: np.array([row[name] for row in rows], kind) for name, kind in _COLUMNS.items()
    }
    _set_aside(out)
    is_taken = any((out / f"{STEM}{ending}").exists() for ending in (".gpkg", ".csv"))
    stem = free_stem(STEM, out) if is_taken else STEM
    with staged(out) as staging:
        outlines = np.array([outcome.outline for outcome in ranked], object)
        write_polygons(Features(outlines, CRS(4326), columns), staging / f"{stem}.gpkg", layer=STEM)
        with (staging / f"{stem}.csv").open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(columns)
            writer.writerows(map(_as_text, row.values()) for row in rows)
    return out / f"{stem}.gpkg"


def _figures(outcome: Outcome, measures: Measures) -> Row:
    run = outcome.run
    standing = outcome.standing
    if not (run and standing):
        return {"problem": outcome.problem}
    areas = run.zoning
    notices = [notice.text(measures) for notice in (*run.notices, *areas.notices)]
    if outcome.left_out:
        days = ", ".join(map(str, outcome.left_out))
        notices.insert(0, f"Flights left out, as they are of another season or do not show this field well: {days}.")
    return {
        "stressed_ha": areas.stressed_ha,
        "stressed_percent": round(100 * areas.stressed_ha / areas.field_ha, 1),
        "field_ha": areas.field_ha,
        "unseen_ha": areas.unseen_ha,
        "patches": run.patches,
        "map": run.title,
        "notices": " ".join(notices),
        "run": outcome.folder,
        "weighted_ha": standing.weighted_ha,
        "sufficiency": areas.stress_sufficiency,
        "change": standing.change,
        "unsure_ha": areas.unsure_ha,
        "unsure_percent": round(100 * areas.unsure_ha / areas.field_ha, 1),
        "marks": standing.marks,
        "flown": str(run.flights[-1].date or ""),
        "treated": str(standing.treated or ""),
    }


def _as_text(value: str | float | None) -> str | float | None:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def _set_aside(out: Path) -> None:
    """An earlier summary may hold someone's notes. One that Windows holds open stays, and the new one is numbered."""
    earlier = out / "earlier"
    for layer in sorted(out.glob(f"{STEM}*.gpkg")):
        if re.fullmatch(rf"{STEM}(_\d+)?", layer.stem):
            earlier.mkdir(exist_ok=True)
            stem = free_stem(STEM, earlier)
            with suppress(PermissionError):
                for ending in (".gpkg", ".gpkg-wal", ".gpkg-shm", ".csv"):
                    with suppress(FileNotFoundError):
                        layer.with_suffix(ending).rename(earlier / (stem + ending))
