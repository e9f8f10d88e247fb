"""One layer and one table of a batch's fields, the most stressed first."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS

from nds_plugin.engine.batch.work import Outcome
from nds_plugin.engine.geo.vectors import Features, write_polygons
from nds_plugin.records.staging import free_stem, staged

STEM = "summary"
_FIGURES = ("stressed_ha", "stressed_percent", "field_ha", "unseen_ha", "patches")


def write_summary(outcomes: Sequence[Outcome], out: Path) -> Path:
    """Writes both, and returns the layer. Unmapped fields come last, with blanks: they are not known to be healthy."""
    ranked = sorted(outcomes, key=lambda outcome: -outcome.run.zoning.stressed_ha if outcome.run else 1)
    rows = [_row(rank, outcome) for rank, outcome in enumerate(ranked, 1)]
    kinds = {"rank": int, **dict.fromkeys(_FIGURES, float)}
    columns: dict[str, NDArray[Any]] = {
        name: np.array([row[name] for row in rows], kinds.get(name, object)) for name in rows[0]
    }
    _set_aside(out)
    is_taken = any((out / f"{STEM}{ending}").exists() for ending in (".gpkg", ".csv"))
    stem = free_stem(STEM, out) if is_taken else STEM
    with staged(out) as staging:
        outlines = np.array([outcome.outline for outcome in ranked], object)
        write_polygons(Features(outlines, CRS(4326), columns), staging / f"{stem}.gpkg", layer=STEM)
        with (staging / f"{stem}.csv").open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file).writerows([columns, *(map(_as_text, row.values()) for row in rows)])
    return out / f"{stem}.gpkg"


def _row(rank: int, outcome: Outcome) -> dict[str, str | float | None]:
    figures: Sequence[float | None] = [None] * len(_FIGURES)
    if run := outcome.run:
        areas = run.zoning
        percent = round(100 * areas.stressed_ha / areas.field_ha, 1)
        figures = areas.stressed_ha, percent, areas.field_ha, areas.unseen_ha, run.patches
    return {
        "rank": rank,
        "field": outcome.name,
        **dict(zip(_FIGURES, figures, strict=True)),
        "map": run.title if run else "",
        "problem": outcome.problem,
        "notices": " ".join(map(str, (*run.notices, *run.zoning.notices))) if run else "",
        "run": outcome.folder,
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
