"""Shapes as jobs and records hold them: WKT in WGS84."""

from collections.abc import Sequence

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.engine.geo.features import reproject
from nds_plugin.engine.geo.shapes import Geometries

DECIMALS = 9  # a tenth of a millimetre


def from_wgs84(wkt: Sequence[str], crs: int | CRS) -> Geometries:
    """The shapes that `wkt` describes, in `crs`."""
    return reproject(shapely.from_wkt(np.array(wkt, object)), 4326, crs)


def to_wgs84(shapes: Geometries, crs: int | CRS) -> tuple[str, ...]:
    """The WKT of `shapes`, which are in `crs`."""
    return tuple(shapely.to_wkt(reproject(shapes, crs, 4326), DECIMALS))
