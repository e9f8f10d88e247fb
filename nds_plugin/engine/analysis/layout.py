"""A crop's N-rich strips and varieties: from a job's files, or else from what its field remembers of this season."""

import datetime
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.agronomy.seasons import Visit
from nds_plugin.engine.geo.vectors import Features, read_polygons
from nds_plugin.engine.geo.wkt import from_wgs84, to_wgs84
from nds_plugin.engine.imagery.planting import read_planting
from nds_plugin.engine.imagery.sequence import oldest_first
from nds_plugin.engine.imagery.stack import ImageStack
from nds_plugin.jobs import options
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.measurement import SufficiencyNotice
from nds_plugin.jobs.notices import Notice
from nds_plugin.jobs.requests import InspectJob, MapJob
from nds_plugin.records.field import Field, FieldRecord, Seasonal


@dataclass(frozen=True)
class Layout:
    """What a run is measured by, besides its boundary."""

    reference: Seasonal | None
    varieties: Seasonal | None
    notices: tuple[Notice, ...]

    @property
    def variety_blocks(self) -> Features | None:
        """In WGS84, with the column `variety`."""
        if self.varieties is None:
            return None
        names = np.array(self.varieties.names, object)
        return Features(from_wgs84(self.varieties.shapes, 4326), CRS(4326), {"variety": names})

    def strips(self, epsg: int) -> shapely.Geometry | None:
        """The N-rich strips as one shape."""
        return self.reference and shapely.union_all(shapely.make_valid(from_wgs84(self.reference.shapes, epsg)))

    def on(self, stack: ImageStack, job: MapJob | InspectJob) -> Layout:
        """With only the shapes of the job's files that lie on this field, so that one file serves a whole farm."""
        reference = _on_field(self.reference, stack, job.reference)
        return replace(self, reference=reference, varieties=_on_field(self.varieties, stack, job.planting))


def layout_of(job: MapJob | InspectJob) -> Layout:
    """Reads the job's files, and takes from its field what they leave open."""
    record = Field(job.field).record if job.field else FieldRecord(id="")
    visit = Visit(oldest_first(job.flights)[-1].date, datetime.date.today())
    notices = []

    def remembered(known: Seasonal | None, word: str, lapsed: SufficiencyNotice) -> Seasonal | None:
        if known is None or word in job.forget:
            return None
        if not known.visit.shares_season_with(visit):
            notices.append(lapsed())
            return None
        return known

    if job.reference:
        strips = read_polygons(job.reference)
        reference: Seasonal | None = Seasonal(to_wgs84(strips.geometries, strips.crs), visit)
    else:
        reference = remembered(record.reference, options.FORGET_REFERENCE, SufficiencyNotice.STRIP_LAPSED)
    if job.planting:
        blocks = read_planting(job.planting)
        names = tuple(blocks.columns["variety"])
        varieties: Seasonal | None = Seasonal(to_wgs84(blocks.geometries, blocks.crs), visit, names)
    else:
        varieties = remembered(record.varieties, options.FORGET_PLANTING, SufficiencyNotice.PLANTING_LAPSED)
    return Layout(reference, varieties, tuple(notices))


def _on_field(given: Seasonal | None, stack: ImageStack, file: Path | None) -> Seasonal | None:
    if not (given and file):
        return given
    shapes = from_wgs84(given.shapes, stack.grid.epsg)
    is_here = np.isfinite(shapely.bounds(shapes)).all(axis=1)  # one may be far outside this UTM zone
    is_here[is_here] = shapely.intersects(shapely.make_valid(shapes[is_here]), shapely.union_all(stack.outlines))
    if not is_here.any():
        raise NdsError(f"{file.name} does not overlap the field: choose this field's file, or none.")
    return replace(given, shapes=tuple(compress(given.shapes, is_here)), names=tuple(compress(given.names, is_here)))
