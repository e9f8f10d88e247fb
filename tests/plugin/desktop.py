"""Starts the real QGIS desktop, in a clean profile, on one of the tours in desktop_tour.py.

python3 build.py run python -m tests.plugin.desktop   remakes the screenshots in docs/.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import build


def take_tour(out, flights, boundary=None, tour="whole_job", **more):
    out.mkdir(parents=True, exist_ok=True)
    plan = {"zip": build.make_zip(out), "flights": flights, "boundary": boundary, "out": out, "tour": tour, **more}
    (out / "plan.json").write_text(json.dumps(plan, default=str))
    build.make_profile(out, "[nds]\nv1\\area_unit=ha\n")
    ini = next(out.rglob("QGIS3.ini"))  # or QGIS would stop to ask about layers in a temporary folder
    ini.write_text(ini.read_text().replace("[app]", "[app]\naskToSaveMemoryLayers=false"))
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1400x900x24"] if shutil.which("xvfb-run") else []
    script = Path(__file__).with_name("desktop_tour.py")
    command = [*screen, "qgis", "--nologo", "--noversioncheck", "--profiles-path", out, "--code", script]
    variables = {"NDS_TOUR": str(out / "plan.json"), "QT_QPA_PLATFORM": "xcb" if screen else "offscreen"}
    variables["DISPLAY"] = "none"  # QGIS refuses to start without the variable, even offscreen
    variables = os.environ | variables | {"XDG_DATA_HOME": str(out / "data")}
    if tour == "first_day":
        variables["NDS_TOUR_PYTHON"] = variables.pop("NDS_PYTHON")
    finished = subprocess.run(command, env=variables, cwd=out, timeout=300 + float(more.get("patience_s", 0)))
    return json.loads((out / "seen.json").read_text()) | {"exit_status": finished.returncode}


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        if error := take_tour(Path(folder), [], tour="first_day").get("error"):
            sys.exit(error)
        for name in ("detect", "explore", "export"):
            Image.open(Path(folder, f"{name}.png")).convert("RGB").save(build.ROOT / "docs" / f"{name}.jpg", quality=85)
