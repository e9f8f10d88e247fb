"""Crop nutrient deficiency stress maps and prescriptions. Importing this loads neither QGIS nor torch."""

from typing import Any

__version__ = "0.3.0"


def classFactory(iface: Any) -> Any:
    """The plugin, as QGIS asks for it."""
    from nds_plugin.plugin import Plugin

    return Plugin(iface)
