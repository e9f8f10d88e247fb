"""When parcels are split or joined, what was known of the ground goes to the field that has it now."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.engine import fields
from nds_plugin.engine.analysis.field_marks import collect, pass_on
from nds_plugin.engine.batch.work import Work
from nds_plugin.engine.geo.vectors import Features
from nds_plugin.engine.geo.wkt import from_wgs84, to_wgs84
from nds_plugin.records.field import Field, Guidance
from nds_plugin.records.log import copy_entries

SLIVER_M = 3  # neighbours' outlines overlap by about this much without sharing any crop


def take_over(work: Work, gains: dict[Path, shapely.Geometry], in_use: set[Path]) -> None:
    """Gives the work's field the marks, no-spray areas, check strips and log of those that it gains ground from.

    `gains` holds that ground in WGS84, by the folder of the field that had it. One that is no longer `in_use`
    cedes it, so that it is not taken up again with what it knew then.
    """
    if not gains:
        return
    outline = Features(np.array([work.outline]), CRS(4326), {}).to_utm()
    crs = outline.crs
    grounds = Features(np.array(list(gains.values()), object), CRS(4326), {}).to_crs(crs).geometries
    heir = Field(work.field)
    for folder, ground in zip(gains, grounds, strict=True):
        if ground.buffer(-SLIVER_M).is_empty:
            continue
        earlier = Field(folder)
        collect(earlier, crs)
        with heir.changing():
            fields.start(heir, work.name, crs)
            pass_on(earlier, heir, ground, crs)
            copy_entries(earlier, heir)
            guidance = _joined(heir.record.guidance, earlier.record.guidance, ground, crs)
            names = heir.record.names.filled_from(earlier.record.names)
            heir.revise(guidance=guidance, names=names, outline=to_wgs84(outline.geometries, crs))
        if folder not in in_use:
            with earlier.changing():
                earlier.save(ceded=(*earlier.record.ceded, *to_wgs84(np.array([ground.buffer(0.01)]), crs)))


def _joined(own: Guidance, earlier: Guidance, ground: shapely.Geometry, crs: CRS) -> Guidance:
    is_here = shapely.intersects(from_wgs84(earlier.strips, crs), ground)
    strips = tuple(dict.fromkeys((*own.strips, *np.array(earlier.strips, object)[is_here])))
    setbacks = [guidance.setback_m for guidance in (own, earlier) if guidance.setback_m is not None]
    return replace(
        own,
        no_spray=tuple(dict.fromkeys((*own.no_spray, *earlier.no_spray))),
        setback_m=max(setbacks, default=None),
        check_strips=max(own.check_strips, len(strips)),
        strips=strips,
    )
