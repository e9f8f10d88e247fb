"""Times each job from cold, as a command, on inputs of many forms, with peak memory.

python3 build.py run python benchmarks/jobs.py FOLDER   FOLDER keeps the inputs. Not on Windows.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from inputs import FORMS, flights, timed, write_notes, write_speckled, write_tenfold_boundary
from peers import decode

sys.path.append(str(Path(__file__).parents[1]))
import build

FORMATS = ("shapefile", "trimble-gfx", "isoxml", "dji", "adapt", "geojson", "kml")
# Memory is measured in a small parent, as a child starts with its parent's peak.
METER = "import resource as r, subprocess as s, sys; s.check_output(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"


def cold(name, scratch, *command, environment=os.environ):
    """Prints the time and peak memory of a command that starts with an empty cache."""
    variables = {"NDS_CACHE": mkdtemp(dir=scratch), "QGIS_CUSTOM_CONFIG_PATH": str(scratch)}
    started = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", METER, *command], env=environment | variables)
    print(f"{name:<64}{time.perf_counter() - started:7.2f} s{int(peak) / 1e6:7.2f} GB", flush=True)


def detect(fields, scratch):
    """Times `nds detect` on each field, and on the largest as one."""
    for name, paths in fields.items():
        cold(f"{name}: nds detect", scratch, "nds", "detect", *paths, "--out", scratch / name)
        if name in ("other", *FORMS):
            timed(f"{name}: only decoding, two threads", decode, paths)
    boundary = scratch / "whole.gpkg"
    write_tenfold_boundary(boundary)
    as_one = "nds", "detect", *fields["10 cm, ten times"], "--boundary", boundary, "--out", scratch / "whole"
    cold("10 cm, ten times, as one field: nds detect", scratch, *as_one)


def in_qgis(name, paths, scratch):
    """Times Detect in `qgis_process`."""
    given = [f"FLIGHT_{number}={path}" for number, path in enumerate(paths, 1)]
    command = "qgis_process", "run", "nds:detect", "--", f"OUTPUT={scratch / 'q' / name}", *given
    cold(f"{name}: qgis_process", scratch, *command, environment=build.in_qgis())


def prescribe(name, run, scratch):
    """Times marks, zones and each export of a run."""
    notes = Path(mkdtemp(dir=scratch), "notes.gpkg")
    write_notes(notes)
    cold(f"{name}: nds mark", scratch, "nds", "mark", run, notes)
    cold(f"{name}: nds zones", scratch, "nds", "zones", run, "--rate", "120", "--unit", "L/ha")
    for display in FORMATS:
        command = "nds", "export", max(run.glob("zones*.gpkg")), "--format", display, "--out", run / display
        cold(f"{name}: nds export {display}", scratch, *command)


def main(inputs, scratch):
    """Prints every timing."""
    fields = {name: flights(inputs, name) for name in ("small", "1 m", "10 cm", "10 cm, ten times", "other", *FORMS)}
    cold("nds --help", scratch, "nds", "--help")
    detect(fields, scratch)
    profile = build.make_profile(scratch, "[PythonPlugins]\nnds_plugin=true\n")
    shutil.unpack_archive(build.make_zip(scratch), profile / "python/plugins")
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    for name in ("small", "10 cm"):
        in_qgis(name, fields[name], scratch)
    prescribe("1 m", scratch / "1 m", scratch)
    speckled = Path(mkdtemp(dir=scratch))
    write_speckled(speckled)
    prescribe("10,000 patches", speckled, scratch)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.environ["NDS_CACHE"] = folder
        main(Path(sys.argv[1]), Path(folder))
