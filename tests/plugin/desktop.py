"""Starts the real QGIS desktop, in a clean profile, on the tour in desktop_tour.py.

python3 build.py run python -m tests.plugin.desktop OUT FLIGHT... [BOUNDARY]  leaves its screenshots in OUT.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import build


def take_tour(out, flights, boundary=None):
    out.mkdir(parents=True, exist_ok=True)
    plan = {"zip": build.make_zip(out), "flights": flights, "boundary": boundary, "out": out}
    (out / "plan.json").write_text(json.dumps(plan, default=str))
    build.make_profile(out)
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1400x900x24"] if shutil.which("xvfb-run") else []
    script = Path(__file__).with_name("desktop_tour.py")
    command = [*screen, "qgis", "--nologo", "--noversioncheck", "--profiles-path", out, "--code", script]
    variables = {"NDS_TOUR": str(out / "plan.json"), "QT_QPA_PLATFORM": "xcb" if screen else "offscreen"}
    finished = subprocess.run(command, env=os.environ | variables, cwd=out, timeout=400)
    return json.loads((out / "seen.json").read_text()) | {"exit_status": finished.returncode}


if __name__ == "__main__":
    folder, *files = (Path(argument).absolute() for argument in sys.argv[1:])
    outline = files.pop() if files[-1].suffix != ".tif" else None
    print(json.dumps(take_tour(folder, files, outline), indent=1))
