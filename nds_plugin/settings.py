"""What is kept from one QGIS start to the next."""

import json
from typing import TypeVar, cast

from qgis.core import QgsSettings
from qgis.PyQt.QtCore import QLocale

from nds_plugin.agronomy.measures import BY_AREA_UNIT, METRIC, US, Measures
from nds_plugin.jobs.codec import decode, encode

T = TypeVar("T", str, float)
Named = TypeVar("Named")
_PREFIX = "nds/v1/"


def recall(name: str, default: T) -> T:
    return cast(T, QgsSettings().value(_PREFIX + name, default, type(default)))


def remember(name: str, value: str | float) -> None:
    QgsSettings().setValue(_PREFIX + name, value)


def recall_named(name: str, kind: type[Named]) -> dict[str, Named]:
    return {key: decode(kind, value) for key, value in json.loads(recall(name, "{}")).items()}


def remember_named(name: str, values: dict[str, Named]) -> None:
    remember(name, encode(values))


def measures() -> Measures:
    """Until the user chooses, those of the computer's region."""
    usual = US if QLocale.system().measurementSystem() == QLocale.MeasurementSystem.ImperialUSSystem else METRIC
    return BY_AREA_UNIT[recall("area_unit", usual.area_unit)]
