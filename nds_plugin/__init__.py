"""Crop nutrient deficiency stress maps and prescriptions. Importing this loads neither QGIS nor torch."""

from typing import Any

__version__ = "0.3.0"
ENGINE_PYTHON = "3.15"  # the oldest that the engine runs on, and the one that set-up installs


def classFactory(iface: Any) -> Any:
    """The plugin, as QGIS asks for it."""
    from nds_plugin.plugin import Plugin

    return Plugin(iface)
