"""Making a run one of a field's: the boundary that it takes from the field, and what it leaves there."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.engine.analysis.field_marks import start_marks
from nds_plugin.engine.analysis.layout import Layout
from nds_plugin.engine.geo.vectors import Features, Geometries, read_polygons, write_polygons
from nds_plugin.engine.geo.wkt import from_wgs84, to_wgs84
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import InspectJob, MapJob, Names
from nds_plugin.jobs.results import FieldLink
from nds_plugin.records import log
from nds_plugin.records.field import SAME_GROUND, Field, new_id
from nds_plugin.records.run import FIELD_FILE, RunFolder, write_run


def open_field(job: MapJob) -> Field | None:
    """The field that the job names, which need not exist yet."""
    if job.field is None:
        return None
    if job.field.is_file():
        raise NdsError(f"{job.field} is a file: give the field a folder of its own.")
    if job.field.resolve().is_relative_to(job.out.resolve()):
        raise NdsError(f"The field's folder would lie inside the run {job.out}: keep it outside, or round the run.")
    return Field(job.field)


@contextmanager
def boundary_of(job: MapJob | InspectJob, scratch: Path) -> Iterator[Path | None]:
    """The job's boundary file, or else its field's boundary as a file that lasts for the block."""
    record = Field(job.field).record if job.field and not job.boundary else None
    if record is None or record.boundary is None:
        yield job.boundary
        return
    with TemporaryDirectory(dir=scratch) as folder:
        path = Path(folder, "boundary.gpkg")
        # Named as varieties, the parts are not taken for obstacles, nor joined again.
        varieties = np.array([f"part {number}" for number, _ in enumerate(record.outline)], object)
        write_polygons(Features(shapely.from_wkt(record.outline), CRS(4326), {"variety": varieties}), path)
        yield path


def require_same_ground(field: Field, outlines: Features) -> None:
    """Refuses flights of another field, which would otherwise get this one's marks and history."""
    known = from_wgs84(field.record.outline, outlines.crs)
    if len(known) and not max(shared_shares(known, outlines.geometries)) >= SAME_GROUND:
        raise NdsError(
            f"These flights are not of the field {field.name}, which is kept in {field.folder}: choose another field."
        )


def start(field: Field, name: str, crs: CRS) -> None:
    """Makes the field if it is new, within `Field.changing`. With no `name`, it takes its folder's."""
    if not field.name:
        start_marks(field.marks_file, crs)
        field.save(names=Names(field=name or field.folder.resolve().name or "Field"), revision=new_id())


def join(field: Field, job: MapJob, outlines: Features, layout: Layout) -> FieldLink:
    """Makes the field if it is new, and has it remember the run, its outline, and any strip or varieties given."""
    with field.changing():
        start(field, job.field_name, outlines.crs)
        if job.boundary or field.record.boundary is None:
            outline = to_wgs84(outlines.geometries, outlines.crs)
            is_corrected = field.record.parcel and outline != field.record.outline
            save = field.revise if is_corrected else field.save  # so that a batch maps it again
            save(outline=outline, ceded=(), boundary=job.boundary.name if job.boundary else None)
        field.forget(job.forget)
        if job.reference:
            field.save(reference=layout.reference)
        if job.planting:
            field.save(varieties=layout.varieties)
        for folder in job.earlier_runs:
            _adopt(field, folder, outlines)
        return field.enrol(job.out)


def shared_shares(first: Geometries, second: Geometries) -> tuple[float, float]:
    """How much of each of two outlines the other covers."""
    if not np.isfinite(shapely.total_bounds([*first, *second])).all():  # one is far outside the other's UTM zone
        return 0, 0
    one, other = (shapely.union_all(shapely.make_valid(parts)) for parts in (first, second))
    shared = (one & other).area
    return shared / one.area, shared / other.area


def _adopt(field: Field, folder: Path, outlines: Features) -> None:
    """A run that was its own field brings its log. Its marks follow as those in any run's file do."""
    run = None
    with suppress(NdsError):  # a damaged run has nothing to bring
        own_outline = read_polygons(folder / FIELD_FILE).to_crs(outlines.crs).geometries
        if min(shared_shares(own_outline, outlines.geometries)) >= SAME_GROUND:
            run = RunFolder.open(folder)
    if not (run and run.record) or run.record.field or (own := Field(folder)).name:
        return
    log.copy_entries(own, field)
    write_run(replace(run.record, field=field.enrol(folder)), folder)
