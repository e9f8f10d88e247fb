"""What the dock keeps in the project file, so that reopening it goes on where the user left off."""

import datetime
import json
from dataclasses import dataclass

from qgis.core import QgsProject

from nds_plugin.agronomy.products import Product
from nds_plugin.jobs.codec import decode, encode

_SCOPE = "nds"
_KEY = "v2/dock"
_KEY_1 = "v1/dock"


@dataclass(frozen=True)
class ChosenFlight:
    """A flight's layers, and what the user has said about them."""

    layer_id: str
    date: datetime.date | None = None
    band_text: str = ""  # as `jobs.parsing.with_bands` reads it
    other_ids: tuple[str, ...] = ()  # of its further bands or tiles


@dataclass(frozen=True)
class Drawing:
    """What was drawn on the Flights step since the last Detect, as WKT in WGS84."""

    outline: tuple[str, ...] = ()
    strips: tuple[str, ...] = ()


@dataclass(frozen=True)
class ProjectState:
    """No rate is kept: each field's dose is a decision."""

    field: str = ""  # its folder, as QGIS writes paths: from the project's, unless that is turned off
    flights: tuple[ChosenFlight, ...] = ()
    boundary_id: str = ""
    no_spray_ids: tuple[str, ...] = ()
    product: Product = Product()
    unit: str | None = None
    drawing: Drawing = Drawing()


def read_state() -> ProjectState | None:
    """None for a project that was last saved without the dock."""
    project = QgsProject.instance()
    if stored := project.readEntry(_SCOPE, _KEY)[0]:
        return decode(ProjectState, json.loads(stored))
    if stored := project.readEntry(_SCOPE, _KEY_1)[0]:
        state = json.loads(stored)
        for flight in state["flights"]:
            flight["band_text"] = ",".join(map(str, flight.pop("bands") or ()))
        return decode(ProjectState, state)
    return None


def write_state(state: ProjectState) -> None:
    """To be called while the project is being written."""
    QgsProject.instance().writeEntry(_SCOPE, _KEY, encode(state))
