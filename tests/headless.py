"""Loaded before pytest-qgis, which starts Qt earlier than any conftest.py is read."""

import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
