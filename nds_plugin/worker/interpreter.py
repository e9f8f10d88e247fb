"""The Python that runs the engine, and the clean environment that it starts in."""

import os
from pathlib import Path

from qgis.PyQt.QtCore import QStandardPaths

from nds_plugin.jobs.errors import NdsError
from nds_plugin.settings import recall, remember

HOME_NAME = "CropStress"
POINTER = "in-use.txt"
# These point into QGIS's own Python, GDAL and PROJ, and break any other copy of them.
_QGIS_VARIABLES = ("PYTHON", "VIRTUAL_ENV", "QGIS_", "QT_", "PROJ_", "GDAL_", "GEOTIFF_", "LD_", "DYLD_")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE")


def engine_home() -> Path:
    """By default a short path, as torch's own reach most of Windows' limit. Every QGIS profile shares it."""
    data = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation)
    return Path(recall("engine_home", "") or Path(data, HOME_NAME))


def python_in(environment: Path) -> Path:
    """The interpreter of a virtual environment."""
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def environment_in_use(home: Path) -> Path | None:
    """The one that set-up last finished in `home`."""
    return home / (home / POINTER).read_text() if (home / POINTER).exists() else None


def chosen_interpreter() -> str:
    """The user's own, or else the one that was set up."""
    ours = environment_in_use(engine_home())
    return os.environ.get("NDS_PYTHON") or recall("python", "") or (str(python_in(ours)) if ours else "")


def find_interpreter() -> Path:
    """The chosen interpreter, which must exist."""
    if not (chosen := chosen_interpreter()):
        raise NdsError("The engine is not set up: choose Raster > Crop Stress > Engine, and click Set up.")
    if not Path(chosen).is_file():
        raise NdsError(f"The engine's Python, {chosen}, is no longer there: repair the engine.")
    return Path(chosen)


def remember_interpreter(path: str) -> None:
    """Chooses the user's own Python; with no path, the one that was set up."""
    remember("python", path)


def clean_environment() -> dict[str, str]:
    """This process's environment variables, without those that lead into QGIS."""
    variables = {name: value for name, value in os.environ.items() if not name.upper().startswith(_QGIS_VARIABLES)}
    for name in _CERTIFICATES:  # QGIS's own would hide the system's, where a company puts its proxy's
        if name in variables and (_is_in_qgis(variables[name]) or not Path(variables[name]).exists()):
            del variables[name]
    folders = variables.get("PATH", "").split(os.pathsep)  # on Windows, DLLs are found through it
    return variables | {"PATH": os.pathsep.join(folder for folder in folders if not _is_in_qgis(folder))}


def _is_in_qgis(place: str) -> bool:
    root = os.environ.get("OSGEO4W_ROOT")
    in_bundle = any(part.startswith("QGIS") and part.endswith(".app") for part in Path(place).parts)
    return in_bundle or bool(root and Path(place).resolve().is_relative_to(Path(root).resolve()))
