"""Patch numbers that last: a patch takes the number that the same ground had before."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely

from nds_plugin.engine.geo.arrays import Integers
from nds_plugin.engine.geo.geopackage import replace_polygons
from nds_plugin.engine.geo.vectors import Features, Geometries, intersecting, read_features
from nds_plugin.records.field import Field

REACH_M = 4  # flights of different runs lie a little apart


def numbered(patches: Features, earlier: Path) -> Features:
    """The patches with an `id`: that of the patch in the file `earlier` which each overlaps most, or a new one."""
    known = _read(earlier, patches)
    return _with_ids(patches, _match(patches.geometries, known))


def numbered_in_field(patches: Features, field: Field, *, are_current: bool) -> Features:
    """As `numbered`, by the field's own list, which learns the new numbers.

    If the patches `are_current`, and not a forecast or a trial of another threshold, it learns their outlines too.
    """
    with field.changing():
        known = _read(field.patches_file, patches)
        patches = _with_ids(patches, _match(patches.geometries, known))
        learned = patches if are_current else patches.take(~np.isin(patches.columns["id"], known.columns["id"]))
        if len(learned.geometries):
            kept = known.take(~np.isin(known.columns["id"], learned.columns["id"]))
            shapes = np.concatenate([kept.geometries, learned.geometries])
            ids = np.concatenate([kept.columns["id"], learned.columns["id"]])
            replace_polygons(Features(shapes, patches.crs, {"id": ids}), field.patches_file, "patches")
    return patches


def _read(path: Path, like: Features) -> Features:
    if not path.exists():
        return Features(np.array([], object), like.crs, {"id": np.array([], int)})
    known = read_features(path).to_crs(like.crs)
    ids = known.columns.get("id", np.arange(len(known.geometries)) + 1)  # release 0.2.1 numbered them by row
    return Features(known.geometries, known.crs, {"id": ids.astype(int)})


def _match(patches: Geometries, known: Features) -> Integers:
    """The most alike are paired first, so a patch that splits or merges leaves its number to its main part."""
    ids = np.zeros(len(patches), int)
    reach = np.array(list(map(_reach, known.geometries)), object)
    new, old = intersecting(patches, reach)
    shared = shapely.area(shapely.intersection(patches[new], reach[old]))
    likeness = shared / (shapely.area(patches[new]) + shapely.area(reach[old]) - shared)
    taken = set()
    for pair in np.argsort(-likeness, kind="stable"):
        if not ids[new[pair]] and old[pair] not in taken:
            ids[new[pair]] = known.columns["id"][old[pair]]
            taken.add(old[pair])
    is_new = ids == 0
    ids[is_new] = known.columns["id"].max(initial=0) + 1 + np.arange(is_new.sum())
    return ids


@lru_cache(maxsize=1000)  # the field's list hardly changes from one threshold to the next
def _reach(patch: shapely.Geometry) -> shapely.Geometry:
    return patch.simplify(1).buffer(REACH_M, quad_segs=1)


def _with_ids(patches: Features, ids: Integers) -> Features:
    return Features(patches.geometries, patches.crs, {"id": ids} | patches.columns)
