"""Which column of a planter's log names the variety, and which of its records put seed in the ground."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nds_plugin.engine.geo.arrays import Mask
from nds_plugin.engine.geo.vectors import Features
from nds_plugin.jobs.errors import NdsError

VARIETY = "variety"
# The surest names first. A shapefile cuts names to ten letters, and a product may also be a fertiliser.
CROP_COLUMNS = (
    re.compile(r"(seed.?|crop.?)?(vari[eé][td]|h[yií]brid|cultivar|sorte).*|var.?name|seed(.?(name|type|prod.*))?"),
    re.compile(r"(product|produkt|produit|prod|prdt|material)([\W_]*(na?me?|na|id|pri.*|\d))?[\W_]*"),
    re.compile(r"crop.*"),
)
_APPLIED_RATE = re.compile(r"ap+l(ie)?d?.?ra?te?.*|rt.apd.*|(seed(ing)?|act(ual)?).?rate|population( \d+)?")
_BLANKS = ("", "none", "nan", "null", "na", "n/a", "#n/a", "-")


def is_wanted(column: str) -> bool:
    """Whether a log's column bears on what was planted."""
    return any(names.fullmatch(column.lower()) for names in (*CROP_COLUMNS, _APPLIED_RATE))


def was_seeded(log: Features) -> Mask:
    """A display also logs turns and the drive across the field, with no seed applied."""
    rates = [cells for name, cells in log.columns.items() if _APPLIED_RATE.fullmatch(name)]
    seeded = np.any([np.zeros(len(log.geometries), bool), *map(_is_positive, rates)], axis=0)
    return np.asarray(seeded if seeded.any() else ~seeded)


def varieties_in(log: Features, name: str) -> NDArray[np.str_] | None:
    """Each record's variety, or ''; None if no column names any. Raises if it is unclear which column does."""
    ranked = [_columns_named(log, names) for names in CROP_COLUMNS]
    surest = next(filter(None, ranked), None)
    if surest is None:
        return None
    varying = {column: texts for column, texts in surest.items() if len(np.unique(texts[texts != ""])) > 1}
    if VARIETY in varying:
        return varying[VARIETY]
    rivals = varying or (surest if VARIETY in surest else ranked[0] | ranked[1]) or surest
    first, *others = sorted(rivals.values(), key=lambda texts: np.char.isdigit(texts).all())  # names before codes
    if not all(_divide_alike(first, other) for other in others):
        raise NdsError(
            f"{name} has several columns that may name the variety, and they disagree ({', '.join(rivals)}):"
            f" rename the right one to '{VARIETY}'."
        )
    return first


def _is_positive(cells: NDArray[Any]) -> Mask:
    """Of numbers, or of text in any number format."""
    if cells.dtype != object:
        return np.asarray(cells > 0)
    return np.array([bool(re.match(r"[^-a-zA-Z]*[1-9]", str(cell))) for cell in cells], bool)


def _is_measured(cells: NDArray[Any]) -> bool:
    """Whether they are numbers with fractions, which no variety's name or code is."""
    if cells.dtype != object:
        return bool(cells.dtype.kind == "f" and (np.nan_to_num(cells) % 1).any())
    texts = {str(cell).strip() for cell in set(cells)} - set(_BLANKS)
    return all(re.fullmatch(r"[\d.,]+", text) for text in texts) and any(
        re.search(r"[.,]\d*[1-9]", text) for text in texts
    )


def _columns_named(log: Features, names: re.Pattern[str]) -> dict[str, NDArray[np.str_]]:
    """As text, without those that are empty or hold measurements."""
    columns = {}
    for name, cells in log.columns.items():
        if names.fullmatch(name) and (name == VARIETY or not _is_measured(cells)):
            spellings, rows = np.unique(cells.astype(str), return_inverse=True)
            texts = _spelled_alike(spellings.tolist())
            if any(texts):
                columns[name] = np.array(texts)[rows]
    return columns


def _spelled_alike(spellings: list[str]) -> list[str]:
    """'P1197 AM' and 'p1197am' were typed on different days."""
    first = dict.fromkeys(_BLANKS, "")
    return [first.setdefault("".join(text.casefold().split()), text.strip().removesuffix(".0")) for text in spellings]


def _divide_alike(first: NDArray[np.str_], second: NDArray[np.str_]) -> bool:
    return len(np.unique(first + "\n" + second)) == len(np.unique(first)) == len(np.unique(second))
