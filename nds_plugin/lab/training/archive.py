"""Labelled fields on disk: folders of GeoTIFF flights, or the paper's dataset as a folder or a zip."""

import hashlib
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BufferedIOBase
from pathlib import Path
from typing import Any, cast

import numpy as np
import rasterio
import shapely
from PIL import Image
from pyproj import CRS
from rasterio.enums import Resampling
from rasterio.transform import Affine
from rasterio.vrt import WarpedVRT

from nds_plugin.engine.analysis.marks import read_marks
from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.geo.vectors import rasterize_mask, read_features
from nds_plugin.engine.imagery.sequence import oldest_first
from nds_plugin.engine.imagery.source import opened
from nds_plugin.engine.sample import OUTSIDE, invented_grid, write_flight, write_label
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Flight
from nds_plugin.records.card import Card

RASTERS = (".tif", ".tiff")
VECTORS = (".gpkg", ".shp", ".geojson", ".kml")
LEARNING_SHARE = 0.6  # as in the paper
VALIDATING_SHARE = 0.2
DATASET_PIXEL_M = 0.5  # it records none, and its crop rows suggest less than the 1 m that the paper states
_DATASET_LABEL = "nutrient_mask_g0.png"
_DATASET_BOUNDARY = "bounday_mask.png"  # so spelled
_DATASET_FLIGHTS = ("image_i2.png", "image_i1.png", "image_i0.png")  # oldest first, going by canopy closure
type Folder = Path | zipfile.Path


@dataclass(frozen=True)
class Labelled:
    """The files of a labelled field."""

    flights: tuple[Flight, ...]  # oldest first
    label: Path  # of the latest
    boundary: Path | None

    def truth(self, profile: dict[str, Any]) -> Floats:
        """The label on the grid of a rasterio profile: 1 for stress, 0 for none and NaN for unknown."""
        grid = {name: profile[name] for name in ("crs", "transform", "width", "height")}
        return self._drawn(**grid) if self.label.suffix.lower() in VECTORS else self._warped(grid)

    def _drawn(self, crs: rasterio.CRS, transform: Affine, width: int, height: int) -> Floats:
        features = read_features(self.label, "Polygon").to_crs(CRS(crs))
        if (shapely.get_dimensions(features.geometries) != 2).any():
            raise NdsError(f"{self.label} holds points or lines: draw the stress as polygons.")
        touched = rasterize_mask(features.geometries, (height, width), transform, touched=True)
        if len(features.geometries) and not touched.any():
            raise NdsError(f"{self.label} lies off the field: check that it is this field's, and its CRS.")
        if "stress" in features.columns:
            marks = read_marks(self.label, CRS(crs))
            features = marks.take(marks.columns["stress"] == 1)
        return rasterize_mask(features.areas().geometries, (height, width), transform).astype(np.float32)

    def _warped(self, grid: dict[str, Any]) -> Floats:
        with opened(self.label, str(self.label)) as dataset:
            if not dataset.crs:
                raise NdsError(f"{self.label} has no coordinate system: export it again with one.")
            found = set(np.nan_to_num(np.unique(dataset.read(1)))) - {0, dataset.nodata}
            if found - {1, OUTSIDE} or found == {OUTSIDE}:  # 0 and 255 alone most likely mean no and yes
                raise NdsError(f"{self.label} must be 1 on stress, 0 on healthy crop and nodata elsewhere: recode it.")
            with WarpedVRT(
                dataset, src_nodata=OUTSIDE, nodata=np.nan, resampling=Resampling.mode, dtype="float32", **grid
            ) as warped:
                values = warped.read(1)
        known = np.isin(values, (0, 1))
        if not known.any():
            raise NdsError(f"{self.label} lies off the field: check that it is this field's, and its CRS.")
        return np.asarray(np.where(known, values, np.nan))


@dataclass(frozen=True)
class Entry:
    """A labelled field that has been found but not yet read."""

    folder: Folder

    @property
    def name(self) -> str:
        """The name of its folder."""
        return self.folder.name

    @cached_property
    def id(self) -> str:
        """The digest of the field's first picture by name. It outlasts a move, a mended label and later flights."""
        pictures = [child for child in self.folder.iterdir() if _is_picture(child.name.lower())]
        return _digest(min(pictures, key=lambda child: child.name)) if pictures else self.label_digest

    @cached_property
    def label_digest(self) -> str:
        """Tells the field from others when its flights have changed but its label has not."""
        return _digest(_label_of(self.folder))

    def is_among(self, digests: Collection[str]) -> bool:
        """Whether a card's `learned_fields` hold this field."""
        return bool(digests) and (self.label_digest in digests or self.id in digests)

    def unpack(self, scratch: Path, card: Card) -> Labelled:
        """Finds its files. A field of the paper's dataset is first written to `scratch` as GeoTIFFs."""
        if (self.folder / _DATASET_LABEL).exists():
            # The paper's networks take its pictures at the 1 m that it states, and so pixel for pixel.
            return _unpack_dataset_field(self.folder, scratch, 1 if card.paper else DATASET_PIXEL_M)
        if not isinstance(self.folder, Path):
            raise NdsError(f"{self.name} holds GeoTIFFs inside a zip: unzip it first.")
        label = Path(str(_label_of(self.folder)))
        rasters = [path for path in sorted(self.folder.iterdir()) if path.suffix.lower() in RASTERS]
        flights = [Flight((path,)) for path in rasters if path.stem.lower() != "label"]
        if not flights:
            raise NdsError(f"{self.folder} has a label but no GeoTIFF flights: add them.")
        boundary = next((Path(str(path)) for path in _named(self.folder, "boundary", VECTORS)), None)
        return Labelled(tuple(oldest_first(flights)), label, boundary)


def find_fields(places: Sequence[Path]) -> list[Entry]:
    """Every labelled field in `places`. Each is a field's folder, or a folder or zip that holds them."""
    found = []
    for place in places:
        root = zipfile.Path(place) if zipfile.is_zipfile(place) else place.absolute()
        entries = list(_search(root)) if root.is_dir() else []
        if not entries:
            raise NdsError(
                f"{place} holds no labelled field: give the paper's dataset, or folders of GeoTIFF flights with a"
                " label.tif (1 on stress, 0 on healthy crop) or a label.gpkg of stress polygons."
            )
        found += entries
    return found


@dataclass(frozen=True)
class Split[T]:
    """The fields of a training run, by what they are for."""

    learning: list[T]
    validating: list[T]
    testing: list[T]


def split[T](fields: Sequence[T], seed: int, *, id_of: Callable[[T], str]) -> Split[T]:
    """About 60, 20 and 20 in a hundred. A field's group follows from its id and the seed, not from the other fields.

    Only where that would leave nothing to learn from is one field moved.
    """

    def lot(field: T) -> float:
        digest = hashlib.sha256(f"{seed} {id_of(field)}".encode()).hexdigest()
        return int(digest, 16) / 2**256

    groups: Split[T] = Split([], [], [])
    for field in sorted(fields, key=lot):
        if lot(field) < LEARNING_SHARE or not groups.learning:
            groups.learning.append(field)
        elif lot(field) < LEARNING_SHARE + VALIDATING_SHARE:
            groups.validating.append(field)
        else:
            groups.testing.append(field)
    return groups


def split_entries(entries: Sequence[Entry], seed: int, *, learned: Collection[str] = ()) -> Split[Entry]:
    """As `split`. Fields that a model has already `learned` are never tested on, whatever seed it had."""
    groups = split(entries, seed, id_of=lambda entry: entry.id)
    known = [entry for entry in groups.testing if entry.is_among(learned)]
    fresh = [entry for entry in groups.testing if entry not in known]
    return Split(groups.learning + known, groups.validating, fresh)


def _is_picture(name: str) -> bool:
    return name in _DATASET_FLIGHTS or (name.endswith(RASTERS) and not name.startswith("label."))


def _digest(file: Folder) -> str:
    with file.open("rb") as opened_file:
        return hashlib.file_digest(cast(BufferedIOBase, opened_file), "sha256").hexdigest()[:12]


def _search(folder: Folder) -> Iterator[Entry]:
    if (folder / _DATASET_LABEL).exists() or _named(folder, "label", RASTERS + VECTORS):
        yield Entry(folder)
        return
    for name in sorted(child.name for child in folder.iterdir()):
        child = folder / name
        if child.is_dir() and not child.name.startswith((".", "__MACOSX")):
            yield from _search(child)


def _named(folder: Folder, stem: str, suffixes: tuple[str, ...]) -> list[Folder]:
    return [child for child in folder.iterdir() if child.name.lower() in [stem + suffix for suffix in suffixes]]


def _label_of(folder: Folder) -> Folder:
    label, *others = _named(folder, "label", RASTERS + VECTORS) or [folder / _DATASET_LABEL]
    if others:
        raise NdsError(f"{folder.name} has both {label.name} and {others[0].name}: keep one label.")
    return label


def _unpack_dataset_field(folder: Folder, scratch: Path, pixel_m: float) -> Labelled:
    """Its pictures have no place or date, and can differ in size: stretching them to the label's aligns them."""
    label = _picture(folder, _DATASET_LABEL).convert("L")

    def stretched(name: str, mode: str, resampling: Image.Resampling) -> Floats:
        return np.asarray(_picture(folder, name).convert(mode).resize(label.size, resampling))

    inside = stretched(_DATASET_BOUNDARY, "L", Image.Resampling.NEAREST) > 127
    grid = invented_grid(inside.shape, pixel_m)
    scratch.mkdir(parents=True, exist_ok=True)
    flights = []
    for name in _DATASET_FLIGHTS:
        rgb = stretched(name, "RGB", Image.Resampling.BILINEAR).transpose(2, 0, 1)
        flights.append(Flight((scratch / f"{name}.tif",), label=f"{folder.name}/{name}"))
        write_flight(rgb, inside & (rgb.min(axis=0) < 250), grid, flights[-1].files[0])  # gaps are white
    return Labelled(tuple(flights), write_label(np.asarray(label) > 127, inside, grid, scratch), None)


def _picture(folder: Folder, name: str) -> Image.Image:
    try:
        with (folder / name).open("rb") as file:
            return Image.open(file).copy()
    except (OSError, zipfile.BadZipFile) as error:
        raise NdsError(f"{folder.name}/{name} is missing or damaged: download the dataset again.") from error
