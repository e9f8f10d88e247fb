"""Whether the engine works. It imports the libraries one by one, so that it can name the one that is broken."""

import platform
import sys
from importlib import import_module

lazy from pyproj import Transformer
lazy from rasterio.warp import transform

from nds_plugin import __version__
from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.jobs.errors import NdsError, remedy
from nds_plugin.jobs.results import Diagnosis
lazy from nds_plugin.engine.inference import reference
lazy from nds_plugin.engine.inference.runner import loaded

_LIBRARIES = (
    "torch",
    "numpy",
    "scipy",
    "PIL",
    "safetensors",
    "rasterio",
    "shapely",
    "pyproj",
    "pyogrio",
    "platformdirs",
)


def examine() -> Diagnosis:
    """Loads each library, checks the projections and the network's sums, and reports the first thing that fails."""
    lines = [f"Crop Stress {__version__}", f"Python {platform.python_version()}, {sys.executable}", platform.platform()]
    step = "start"
    try:
        for name in _LIBRARIES:
            step = f"load {name}"
            lines.append(f"{name} {import_module(name).__version__}")
        step = "find coordinate systems"
        _check_projections()
        step = "run the model"
        device, notices = _run_the_model()
    except Exception as error:  # noqa: BLE001 - a broken library can raise anything
        return Diagnosis(tuple(lines), problem=f"The engine cannot {step} ({error}): {remedy(str(error))}.")
    return Diagnosis((*lines, f"The model ran on the {device}.", *notices), device)


def _check_projections() -> None:
    """rasterio and pyproj each carry a database, and either can pick up another program's."""
    longitude = -93
    latitude = 42
    (rasterio_east,), _ = transform(4326, 32615, [longitude], [latitude])
    pyproj_east, _ = Transformer.from_crs(4326, 32615, always_xy=True).transform(longitude, latitude)
    if abs(rasterio_east - pyproj_east) > 1:
        raise NdsError("rasterio and pyproj disagree")


def _run_the_model() -> tuple[str, list[str]]:
    """The device's name, and any notices about it."""
    reference.check_arithmetic("auto")
    runner = loaded(SHIPPED_MODEL, "auto")
    reference.check_answers(runner)
    return runner.device_name, [str(notice) for notice in runner.notices]
