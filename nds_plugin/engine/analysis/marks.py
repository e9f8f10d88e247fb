"""What scouts found. A mark is a polygon whose `stress` is 1 where fertiliser is needed, and 0 where it is not."""

import hashlib
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from nds_plugin.agronomy.causes import is_treatable, plain_cause
from nds_plugin.engine.analysis.points import NO_PATCH, POINT_RADIUS_M, REACH_M, grounds_in, patches_at
from nds_plugin.engine.geo.arrays import Integers, Mask
from nds_plugin.engine.geo.vectors import Features, Geometries, read_features, reproject
from nds_plugin.jobs.errors import NdsError

WHOLE = "Whole patch"  # no file has this column, as theirs are read in lower case
SAME_SPOT_M = REACH_M / 2
SLIVER_M2 = 1
NO_PATCHES = np.empty(0, object)
_CONFIRMED = ("1", "1.0", "1,0", "true", "yes")
_CAUSE_COLUMN = re.compile("caus|reason|why|diagnos|problem|issue|finding|observ|comment|remark|descr|^notes?$")
_RULED_OUT = ("0", "0.0", "0,0", "false", "no")


def no_marks(crs: CRS) -> Features:
    """An empty set, with the columns that marks have."""
    return Features(np.empty(0, object), crs, {"stress": np.empty(0, np.int32), "cause": np.empty(0, object)})


def read_marks(path: Path, crs: CRS, kind: str = "Polygon", patches: Geometries = NO_PATCHES) -> Features:
    """The marks in a file of notes, or none if there is no file. `kind` picks among its layers."""
    if not path.exists():
        return no_marks(crs)
    notes = with_verdicts(read_features(path, kind).to_crs(crs), path.name)
    return on_ground(notes, patches, NO_PATCHES)


def with_verdicts(notes: Features, source: str) -> Features:
    """Notes with a plain `cause`, and a `stress` of 1 only where that cause is one that fertiliser can cure."""
    notes = _without_mixtures(notes)
    verdicts = confirmations(notes, source)
    if (shapely.get_dimensions(notes.geometries) == 1).any():
        raise NdsError(f"{source} holds lines, which mark no ground: draw the notes as points or polygons.")
    if "cause" not in notes.columns:
        _require_no_cause_elsewhere(notes.take(np.array(verdicts, bool)), source)
    causes = [plain_cause(cause) for cause in notes.columns.get("cause", [""] * len(verdicts))]
    stress = [is_treated(verdict, cause) for verdict, cause in zip(verdicts, causes, strict=True)]
    columns = {"stress": np.array(stress, np.int32), "cause": np.array(causes, object)}
    return Features(notes.geometries, notes.crs, notes.columns | columns)


def confirmations(notes: Features, source: str) -> list[bool]:
    """Whether each note confirms stress. One that does not say is refused, unless fertiliser cannot cure its cause."""
    blanks = [None] * len(notes.geometries)
    written, causes = (map(plain_cause, notes.columns.get(name, blanks)) for name in ("stress", "cause"))
    verdicts = [text or ("" if is_treatable(cause) else "no") for text, cause in zip(written, causes, strict=True)]
    if not set(verdicts) <= {*_CONFIRMED, *_RULED_OUT}:
        raise NdsError(f"Every note in {source} needs a 'stress' of 1 (confirmed) or 0 (ruled out): fill it in.")
    return [verdict in _CONFIRMED for verdict in verdicts]


def is_treated(is_confirmed: bool, cause: str) -> bool:
    """Whether a verdict with this plain cause asks for fertiliser."""
    return is_confirmed and is_treatable(cause)


def on_ground(notes: Features, patches: Geometries, earlier: Geometries) -> Features:
    """Notes as polygons. A point is a verdict on its patch as far as it reaches or, with none, on the ground round it.

    Points that have the flag `WHOLE` reach all of their patch.
    """
    columns = dict(notes.columns)
    is_whole = columns.pop(WHOLE, np.zeros(len(notes.geometries), bool))
    notes = Features(notes.geometries, notes.crs, columns)
    is_point = shapely.get_dimensions(notes.geometries) == 0
    drawn = notes.take(~is_point).areas()
    if not is_point.any():
        return drawn
    points, parts = shapely.get_parts(notes.geometries[is_point], return_index=True)
    rows = np.flatnonzero(is_point)[parts]
    pointed = Features(points, notes.crs, notes.take(rows).columns)
    _require_agreement(points, pointed.columns["stress"], drawn)
    alike = defaultdict(list)
    for row, ground in enumerate(_grounds(pointed, is_whole[rows].astype(bool), patches, earlier)):
        alike[ground].append(row)
    grounds = shapely.difference(np.array(list(alike), object), shapely.union_all(drawn.geometries))
    merged = joined(*(_one_verdict(pointed.take(np.array(rows))) for rows in alike.values()))
    return joined(Features(grounds, notes.crs, merged.columns).areas(), drawn)


def overlaid(earlier: Features, new: Features) -> Features:
    """Both sets, where the newer verdict replaces the older on the ground that they share."""
    covered = shapely.union_all(new.geometries)
    shapes = earlier.geometries.copy()
    is_cut = shapely.area(shapely.intersection(shapes, covered)) > 0.01
    # Shrunk and grown, so that rounding leaves no hairline of the older mark.
    left = shapely.buffer(shapely.difference(shapes[is_cut], covered), -0.01, join_style="mitre")
    shapes[is_cut] = shapely.buffer(left, 0.01, join_style="mitre")
    kept = Features(shapes, earlier.crs, earlier.columns).take(~is_cut | (shapely.area(shapes) >= SLIVER_M2))
    return joined(kept, new)


def joined(*sets: Features) -> Features:
    """The features of all sets, with every column that any of them has."""
    kinds = {name: values.dtype for features in sets for name, values in features.columns.items()}
    columns = {
        name: np.concatenate([features.columns.get(name, _blanks(kind, features)) for features in sets])
        for name, kind in kinds.items()
    }
    return Features(np.concatenate([features.geometries for features in sets]), sets[0].crs, columns)


def ground_of(marks: Features, stress: bool) -> shapely.Geometry:
    """All that is confirmed, or all that is ruled out. Where marks overlap, ruling out wins."""
    ruled_out = shapely.disjoint_subset_union_all(marks.geometries[marks.columns["stress"] == 0])
    return (
        shapely.disjoint_subset_union_all(marks.geometries[marks.columns["stress"] == 1]) - ruled_out
        if stress
        else ruled_out
    )


def digests(marks: Features, *columns: str) -> list[str]:
    """One for each mark, which changes with its size, its place and these columns, but not with rounding."""
    shapes = marks.geometries
    figures = np.column_stack([shapely.area(shapes), shapely.get_coordinates(shapely.centroid(shapes))])
    figures = np.round(figures + 0.0123, 1)  # the offset keeps figures from a pixel lattice off the rounding edge
    rows = zip(figures.tolist(), *(marks.columns[name].tolist() for name in columns), strict=True)
    return [hashlib.sha256(repr(row).encode()).hexdigest()[:12] for row in rows]


def _grounds(points: Features, is_whole: Mask, patches: Geometries, earlier: Geometries) -> Geometries:
    grounds = np.array([point.buffer(POINT_RADIUS_M) for point in points.geometries], object)
    homes = patches_at(points.geometries, patches)
    for home in set(homes) - {NO_PATCH}:
        is_here = homes == home
        _require_neighbours_agree(points.take(is_here))
        own = grounds_in(patches[home], points.geometries[is_here], is_whole[is_here], earlier)
        grounds[is_here] = np.where(shapely.is_empty(own), grounds[is_here], own)
    return grounds


def _require_neighbours_agree(points: Features) -> None:
    """Points that are this close say nothing of where one verdict ends and the other begins."""
    ones, others = shapely.STRtree(points.geometries).query(points.geometries, "dwithin", SAME_SPOT_M)
    differing = ones[points.columns["stress"][ones] != points.columns["stress"][others]]
    if len(differing):
        raise _disagreement(points.geometries[differing], points.crs)


def _without_mixtures(notes: Features) -> Features:
    """Each part of a collection becomes a note, since it may hold both points and polygons."""
    is_mixed = shapely.get_type_id(notes.geometries) == shapely.GeometryType.GEOMETRYCOLLECTION
    parts, rows = shapely.get_parts(notes.geometries[is_mixed], return_index=True)
    return joined(notes.take(~is_mixed), Features(parts, notes.crs, notes.take(is_mixed).take(rows).columns))


def _require_no_cause_elsewhere(confirmed: Features, source: str) -> None:
    """A blank cause is treated, so one that was written in another column must not be passed over."""
    for name in filter(_CAUSE_COLUMN.search, confirmed.columns):
        if cause := next(filter(None, map(plain_cause, confirmed.columns[name])), None):
            raise NdsError(
                f"{source} has no column named 'cause', and '{name}' may hold one ('{cause}'):"
                " rename it, or add an empty column named 'cause'."
            )


def _require_agreement(points: Geometries, stress: Integers, drawn: Features) -> None:
    """Of points with the polygons that they lie in."""
    point_rows, drawn_rows = shapely.STRtree(drawn.geometries).query(points, predicate="intersects")
    differing = point_rows[stress[point_rows] != drawn.columns["stress"][drawn_rows]]
    if len(differing):
        raise _disagreement(points[differing], drawn.crs)


def _disagreement(points: Geometries, crs: CRS) -> NdsError:
    longitude, latitude = shapely.get_coordinates(reproject(points, crs, 4326))[0]
    return NdsError(
        f"The notes at {latitude:.5f}, {longitude:.5f} disagree on whether to treat that ground:"
        " draw each as a polygon of its own, or keep one."
    )


def _one_verdict(notes: Features) -> Features:
    """Of several points in one patch."""
    if len(set(notes.columns["stress"])) > 1:
        raise _disagreement(notes.geometries, notes.crs)
    cause = ", ".join(filter(None, dict.fromkeys(notes.columns["cause"])))
    first = notes.take(np.array([0]))
    return Features(first.geometries, first.crs, first.columns | {"cause": np.array([cause], object)})


def _blanks(kind: np.dtype[Any], features: Features) -> NDArray[Any]:
    return np.full(len(features.geometries), None, float if kind.kind in "biuf" else kind)
