"""Whether the engine works. It imports the libraries one by one, so that it can name the one that is broken."""

import platform
import sys
from importlib import import_module

from nds_plugin import __version__
from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.jobs.errors import NdsError, remedy
from nds_plugin.jobs.results import Diagnosis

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
    from pyproj import Transformer
    from rasterio.warp import transform

    if abs(transform(4326, 32615, [-93], [42])[0][0] - Transformer.from_crs(4326, 32615).transform(42, -93)[0]) > 1:
        raise NdsError("rasterio and pyproj disagree")


def _run_the_model() -> tuple[str, list[str]]:
    import numpy as np

    from nds_plugin.engine.inference.runner import loaded

    colour, runner = np.zeros((1, 3, 3, 128, 128), np.float32), loaded(SHIPPED_MODEL, "auto")
    colour[..., 56:72, 56:72] = np.array([0.15, 0.3, 0.05])[:, None, None]
    (answer,) = runner.probability(colour, np.ones((1, 3, 128, 128), bool), [-24, -12, 0], 0)
    if not answer[64, 64] > 0.5 > answer[16, 16]:
        raise NdsError("it does not find a plain yellow patch")
    return runner.device_name, list(map(str, runner.notices))
