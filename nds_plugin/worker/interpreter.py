"""The Python that runs the engine, and the clean environment that it starts in."""

import os
from pathlib import Path

from nds_plugin.jobs.errors import NdsError
from nds_plugin.settings import recall, remember

# These point into QGIS's own Python, GDAL and PROJ, and break any other copy of them.
_QGIS_VARIABLES = ("PYTHON", "VIRTUAL_ENV", "QGIS_", "QT_", "PROJ_", "GDAL_", "GEOTIFF_", "LD_", "DYLD_")


def find_interpreter() -> Path:
    chosen = os.environ.get("NDS_PYTHON") or recall("python", "")
    if not chosen:
        raise NdsError("The engine is not set up: choose the Python that has its libraries, as the README describes.")
    if not Path(chosen).is_file():
        raise NdsError(f"The engine's Python, {chosen}, is no longer there: choose it again.")
    return Path(chosen)


def remember_interpreter(path: str) -> None:
    remember("python", path)


def clean_environment() -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if not name.upper().startswith(_QGIS_VARIABLES)}
    if root := os.environ.get("OSGEO4W_ROOT"):  # on Windows, DLLs are found through PATH
        folders = variables.get("PATH", "").split(os.pathsep)
        foreign = [folder for folder in folders if not Path(folder).resolve().is_relative_to(Path(root).resolve())]
        variables["PATH"] = os.pathsep.join(foreign)
    return variables
