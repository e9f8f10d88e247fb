"""A scout's spreadsheet as rows of text, under our names for its columns."""

import re
from pathlib import Path

from nds_plugin.engine.analysis.note_columns import Cells, plain_text, standard_name
from nds_plugin.engine.geo.tables import tables_in
from nds_plugin.jobs.errors import NdsError

MOST_BYTES = 20_000_000


def read_sheet(path: Path) -> dict[int, Cells]:
    """The rows below the heading, by their number in the spreadsheet, with our columns under their standard names."""
    if path.stat().st_size > MOST_BYTES:
        raise NdsError(f"{path.name} is too large for a scouting sheet: check that it is the right file.")
    for table in map(list, tables_in(path)):
        for line, cells in enumerate(table, 1):
            names = _names(cells)
            if "patch" in names and sum(map(bool, names)) > 1:
                _require_distinct(names, path)
                below = enumerate(table[line:], line + 1)
                return {number: _row(names, row, number, path) for number, row in below if _names(row) != names}
    raise NdsError(f"{path.name} has no heading row with 'patch': name its columns patch, verdict, cause and note.")


def _names(heading: list[str]) -> list[str]:
    names = [standard_name(cell) for cell in heading]
    if "patch" in names:
        return names
    # Only for want of a better one, since a lab's sheet numbers its own samples too.
    return ["patch" if re.fullmatch(r"(?i)id|name|number|no\.?|#", name) else name for name in names]


def _require_distinct(names: list[str], path: Path) -> None:
    for name in filter(None, names):
        if names.count(name) > 1 and name not in ("note", "photo"):
            raise NdsError(f"{path.name} has two columns for '{name}': keep one, or rename the other.")


def _row(names: list[str], cells: list[str], number: int, path: Path) -> Cells:
    row = dict.fromkeys(filter(None, names), "")
    for place, text in enumerate(map(plain_text, cells)):
        name = names[place] if place < len(names) else ""
        if text and not name:
            raise NdsError(f"'{text[:30]}' in row {number} of {path.name} is under no heading: move it, or add one.")
        if text:
            row[name] = f"{row[name]}\n{text}".strip()
    return row
