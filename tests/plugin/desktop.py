"""Starts the real QGIS desktop, in a clean profile, on a tour: a module whose `scene_` generators it plays in turn.

python3 build.py run python -m tests.plugin.desktop   remakes the screenshots in docs/.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from PIL import Image

import build

SCREEN = (1366, 700)  # a laptop's 768 lines, less the title bar and the taskbar
PICTURES = ("detect", "sufficiency", "flights", "scout", "prescribe", "export", "review")


class Toured(NamedTuple):
    faults: dict  # of each scene that was played, or None
    exit_status: int


def scenes_of(tour):
    return [scene for name, scene in vars(tour).items() if name.startswith("scene_")]


def take_tour(out, tour, has_engine=True, **more):
    out.mkdir(parents=True, exist_ok=True)
    in_qgis = build.in_qgis()
    plan = {"zip": build.make_zip(out), "out": out, "tour": tour, "python": in_qgis["NDS_PYTHON"], **more}
    (out / "plan.json").write_text(json.dumps(plan, default=str))
    profile = build.make_profile(out, "[nds]\nv1\\area_unit=ha\nv1\\currency=$\n")
    (profile / "python/plugins").mkdir(parents=True)  # or Python would pass it over, and import the checkout
    ini = next(out.rglob("QGIS3.ini"))  # or QGIS would stop to ask about layers in a temporary folder
    ini.write_text(ini.read_text().replace("[app]", "[app]\naskToSaveMemoryLayers=false"))
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1366x768x24 -dpi 96"] if shutil.which("xvfb-run") else []
    script = Path(__file__).parent / "tour/runner.py"
    command = [*screen, "qgis", "--nologo", "--noversioncheck", "--profiles-path", out, "--code", script]
    variables = in_qgis | {
        "NDS_TOUR": str(out / "plan.json"),
        "QT_QPA_PLATFORM": "xcb" if screen else "offscreen",
        "DISPLAY": "none",  # QGIS refuses to start without the variable, even offscreen
        "NDS_CACHE": os.environ.get("NDS_CACHE", str(out / "cache")),
        "XDG_DATA_HOME": str(out / "data"),
        "PYTHONPATH": os.pathsep.join([in_qgis["PYTHONPATH"], str(build.ROOT)]),
    }
    if not has_engine:
        del variables["NDS_PYTHON"]
    finished = subprocess.run(command, env=variables, cwd=out, timeout=560)
    return Toured(json.loads((out / "faults.json").read_text()), finished.returncode)


if __name__ == "__main__":
    with TemporaryDirectory(dir=build.ROOT) as folder:  # QGIS would flag each layer in the system's temporary folder
        faults, _ = take_tour(Path(folder), "tests.plugin.tour.first_day", has_engine=False)
        if any(faults.values()):
            sys.exit("\n".join(filter(None, faults.values())))
        for name in PICTURES:
            Image.open(Path(folder, f"{name}.png")).convert("RGB").save(build.ROOT / "docs" / f"{name}.jpg", quality=85)
