"""Where a prescription can go. Each display's folder, limits and traps are data, in resources/displays.json."""

import json
from dataclasses import dataclass

from nds_plugin.bundled import RESOURCES
from nds_plugin.jobs.codec import decode

ISO_MAPS = ("grid2", "grid1", "polygons")
ISO_VERSIONS = ("3", "4")


@dataclass(frozen=True)
class Display:
    """A terminal, drone or program, and what it wants of a prescription."""

    key: str  # for --format
    name: str
    writer: str
    loading: str  # what to do in the cab; {column} and {unit} are filled in
    folder: str = ""
    map_folder: str = ""  # within that, where a display keeps its maps and its boundaries apart
    boundary_folder: str = ""
    holds_one: bool = False  # its files have fixed names, so a stick has room for one prescription
    zip_folder: str = ""  # inside a zip; portals look for a shapefile at the top
    zip_name: str = ""  # by default, the field's
    traps: str = ""
    column: str = "rate"  # {unit} stands for the unit, as in l_p_ha
    max_polygons: int | None = None
    max_rates: int | None = None
    allows_holes: bool = True

    def rate_column(self, unit: str) -> str:
        """The name of the column that holds rates in `unit`."""
        return self.column.format(unit=unit.lower().replace("/", "_p_"))

    def instructions(self, unit: str) -> list[str]:
        """How to load a prescription in `unit`, and then any traps."""
        loading = self.loading.format(column=self.rate_column(unit), unit=unit)
        return [loading, self.traps] if self.traps else [loading]


_LISTED = json.loads((RESOURCES / "displays.json").read_text(encoding="utf-8"))
DISPLAYS = {entry["key"]: decode(Display, entry) for entry in _LISTED}
