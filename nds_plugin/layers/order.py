"""Putting the layers that a user selects in order of flying."""

import calendar
import re
from contextlib import suppress
from datetime import date

from qgis.core import QgsRasterLayer

from nds_plugin.jobs.dates import date_in_path
from nds_plugin.jobs.errors import NdsError
from nds_plugin.layers.inputs import layer_file, temporal_date

Dates = dict[QgsRasterLayer, date | None]


def likely_dates(layers: list[QgsRasterLayer]) -> Dates:
    """What can be told at once. The engine then also looks inside the files."""
    dates = {layer: temporal_date(layer) for layer in layers}
    for layer in layers:
        with suppress(NdsError):
            dates[layer] = dates[layer] or date_in_path(layer_file(layer), list(map(layer_file, layers)))
    return dates


def oldest_first(dates: Dates) -> list[QgsRasterLayer]:
    """By date. Undated layers come first, in an order that is only a guess from their names."""
    return sorted(dates, key=lambda layer: (dates[layer] or date.min, _guess(layer.name())))


def _guess(name: str) -> list[tuple[int, int, str]]:
    """June before July, and V8 before V10."""
    months = {
        spelling.casefold(): number
        for names in (calendar.month_name, calendar.month_abbr)
        for number, spelling in enumerate(names)
    }
    words = re.findall(r"\d+|[^\W\d_]+", name.casefold())
    month = next((months[word] for word in words if word in months), 0)
    return [(0, month, ""), *((0, int(word), "") if word.isdecimal() else (1, 0, word) for word in words)]
