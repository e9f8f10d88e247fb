"""An export from end to end: check the zones, write the display's format, read it back and add it up."""

import re
import shutil
import unicodedata
from pathlib import Path

from nds_plugin.agronomy.displays import DISPLAYS
from nds_plugin.engine.export import adapt, dji, geojson, isoxml, kml, shapefile
from nds_plugin.engine.export.proof import add_up, prove
from nds_plugin.engine.export.review import review
from nds_plugin.engine.export.target import Target
from nds_plugin.engine.export.zones_file import read_prescription
from nds_plugin.jobs.errors import HighDoseError
from nds_plugin.jobs.requests import ExportJob
from nds_plugin.jobs.results import Export
from nds_plugin.records.staging import free_stem, require_space

LONGEST_STEM = 18  # with a number added, within the 20 characters of the strictest display
_WRITERS = {
    "adapt": adapt.write,
    "dji": dji.write,
    "geojson": geojson.write,
    "isoxml": isoxml.write,
    "kml": kml.write,
    "shapefile": shapefile.write,
}


def deliver(job: ExportJob, staging: Path) -> Export:
    prescription = read_prescription(job.zones, job.rates, job.names)
    totals = add_up(prescription.zones, prescription)
    notices = list(review(prescription, job.run or job.zones.parent))
    if job.format is None:
        return Export((), totals, tuple(notices))
    if totals.doubt and not job.high_dose_confirmed:
        raise HighDoseError(f"{totals.doubt}: check the rate and its unit, or allow a high dose (--yes).")
    require_space(staging, 0)
    display = DISPLAYS[job.format]
    home = job.out / display.folder
    stem = free_stem(_plain_stem(job.names.field), job.out, home, home / "Rx", home / "Shapefile")
    contents = staging / ".contents" if job.zipped else staging
    # Portals look for a shapefile at the top of the zip.
    folder = "" if job.zipped and display.writer == "shapefile" else display.folder
    written = _WRITERS[display.writer](prescription, Target(contents / folder, stem, display, job))
    totals = add_up(prove(written, prescription), prescription)
    if written.cell_m:
        notices.append(f"Zone edges are drawn to the nearest {written.cell_m:.1f} m, and never into a no-spray zone.")
    main_file = written.main_file
    if job.zipped:
        name = free_stem("TASKDATA", job.out) if display.writer == "isoxml" else stem
        main_file = Path(shutil.make_archive(str(staging / name), "zip", contents))
        shutil.rmtree(contents)
    files = sorted((file for file in staging.rglob("*") if file.is_file()), key=lambda file: (file != main_file, file))
    return Export(tuple(file.relative_to(staging).as_posix() for file in files), totals, tuple(notices))


def _plain_stem(name: str) -> str:
    """Displays want short ASCII file names."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    stem = "_".join(re.findall(r"[A-Za-z0-9-]+", letters))[:LONGEST_STEM]
    return f"rx_{stem}" if re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", stem) else stem or "rx"  # Windows' own
