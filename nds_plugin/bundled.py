"""Finds the files that ship with the code: inside the package in a zip or wheel, beside it in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
RESOURCES = (PACKAGE if (PACKAGE / "resources").is_dir() else PACKAGE.parent) / "resources"
SHIPPED_MODEL = RESOURCES / "model.safetensors"
SHIPPED_CARD = RESOURCES / "model.md"
ICON = RESOURCES / "icon.svg"
