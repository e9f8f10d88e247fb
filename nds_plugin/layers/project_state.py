"""What the dock keeps in the project file, so that reopening it goes on where the user left off."""

import datetime
import json
from dataclasses import dataclass

from qgis.core import QgsProject

from nds_plugin.agronomy.products import Product
from nds_plugin.jobs.codec import decode, encode

_SCOPE = "nds"
_KEY = "v1/dock"


@dataclass(frozen=True)
class ChosenFlight:
    """A layer, and what the user has said about it."""

    layer_id: str
    date: datetime.date | None = None
    bands: tuple[int, ...] | None = None


@dataclass(frozen=True)
class ProjectState:
    """No rate is kept: each field's dose is a decision."""

    field: str = ""  # its folder, as QGIS writes paths: from the project's, unless that is turned off
    flights: tuple[ChosenFlight, ...] = ()
    boundary_id: str = ""
    no_spray_ids: tuple[str, ...] = ()
    product: Product = Product()
    unit: str | None = None


def read_state() -> ProjectState | None:
    """None for a project that was last saved without the dock."""
    stored, _ = QgsProject.instance().readEntry(_SCOPE, _KEY)
    return decode(ProjectState, json.loads(stored)) if stored else None


def write_state(state: ProjectState) -> None:
    """To be called while the project is being written."""
    QgsProject.instance().writeEntry(_SCOPE, _KEY, encode(state))
