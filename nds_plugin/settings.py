"""What is kept from one QGIS start to the next."""

from typing import TypeVar, cast

from qgis.core import QgsSettings

T = TypeVar("T", str, float)
_PREFIX = "nds/v1/"


def recall(name: str, default: T) -> T:
    return cast(T, QgsSettings().value(_PREFIX + name, default, type(default)))


def remember(name: str, value: str | float) -> None:
    QgsSettings().setValue(_PREFIX + name, value)
