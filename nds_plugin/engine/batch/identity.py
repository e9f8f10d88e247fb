"""Which of a batch's fields each piece of work is. A parcel is known by its ground, and a table's field by its name."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.engine.batch.succession import take_over
from nds_plugin.engine.batch.work import Work
from nds_plugin.engine.fields import shared_shares
from nds_plugin.engine.prescription.staleness import present_ground
from nds_plugin.records.field import SAME_GROUND, Field, is_field, new_id

FIELDS_FOLDER = "fields"


def plain_name(name: str) -> str:
    """What the spellings of one name have in common."""
    return " ".join(normalize("NFKC", name).casefold().split()).rstrip(".")


def with_fields(works: Sequence[Work], out: Path) -> list[Work]:
    """Each with the folder of its field under `out`. No two get the same."""
    home = out / FIELDS_FOLDER
    folders = sorted(filter(is_field, home.glob("*")))
    outlines = np.array([present_ground(Field(folder).record, CRS(4326)) for folder in folders], object)
    index = shapely.STRtree(outlines)
    found = _matches(works, folders, index)
    in_use = set(found.values())
    placed = []
    for number, work in enumerate(works):
        folder = found.get(number) or home / f"{work.stem}-{_name_digest(work)}-{new_id()[:6]}"
        placed.append(replace(work, field=folder))
        if work.outline is not None:
            gained = work.outline - outlines[folders.index(folder)] if number in found else work.outline
            others = [place for place in index.query(gained) if folders[place] != folder]
            take_over(placed[-1], {folders[place]: gained & outlines[place] for place in others}, in_use)
    return placed


def _matches(works: Sequence[Work], folders: list[Path], index: shapely.STRtree) -> dict[int, Path]:
    """By each work's place in the list. `index` holds the folders' outlines. The best pairs are made first."""
    pairs = []
    for number, work in enumerate(works):
        mark = f"-{_name_digest(work)}-"
        namesakes = {place for place, folder in enumerate(folders) if mark in folder.name}
        if work.outline is None:
            pairs += [((True, 1.0), number, place) for place in namesakes]
            continue
        for place in index.query(work.outline):
            shares = shared_shares(np.array([work.outline]), index.geometries[[place]])
            # A parcel stays itself when it is renamed, or when it is cut or enlarged, but not both.
            if (max(shares) if place in namesakes else min(shares)) >= SAME_GROUND:
                pairs.append(((place in namesakes, min(shares)), number, place))
    found: dict[int, Path] = {}
    for _, number, place in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if number not in found and folders[place] not in found.values():
            found[number] = folders[place]
    return found


def _name_digest(work: Work) -> str:
    return hashlib.sha256(plain_name(work.name).encode()).hexdigest()[:6]
