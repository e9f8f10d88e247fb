"""Telling whether anything that a raster is made from has changed, without decoding it."""

import hashlib
import html
import re
import uuid
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader

from nds_plugin.engine.geo.archives import file_on_disk
from nds_plugin.engine.imagery.files import opened

SAMPLES = 128  # shared among the files of a flight
FEWEST_SAMPLES = 4
SAMPLE_BYTES = 2**15
# QGIS adds these to a raster that is only looked at. What they say about its pixels is taken from the open raster.
_VIEWING_AIDS = (".aux.xml", ".ovr", ".aux", ".rrd")
_UNLISTED_SOURCES = ("GTI", "GDALG", "STACIT", "STACTA", "WMS", "WMTS", "WCS")  # drivers that do not name their files
_ARCHIVE_PREFIX = re.compile(r"^(/vsi(zip|tar|gzip|7z|rar)/)+")
_CONNECTION = re.compile(r"<Source(?:Filename|Dataset)[^>]*>(\w{2,}:[^<]+)<")  # such as NETCDF:"scene.nc":red


def state_of(paths: Iterable[Path]) -> str:
    """A digest of these rasters and of every file behind them: masks, world files and a VRT's sources at any depth."""
    meanings: dict[str, object] = {}
    files: set[Path] = set()
    for path in dict.fromkeys(paths):
        with opened(path, path.name) as dataset:
            _follow(dataset, meanings, files)
    samples = max(SAMPLES // max(len(files), 1), FEWEST_SAMPLES)
    states = [(file, _stamp(file), _sampled_contents(file, samples)) for file in sorted(files)]
    return hashlib.sha256(repr((meanings, states)).encode()).hexdigest()


def _follow(dataset: DatasetReader, meanings: dict[str, object], files: set[Path]) -> None:
    """Adds how this raster's values are to be read to `meanings` and its files to `files`, and so for its sources."""
    meanings[dataset.name] = _meaning(dataset)
    names = [name for name in dataset.files if not name.lower().endswith(_VIEWING_AIDS)]
    on_disk = [file_on_disk(Path(_without_archive_prefix(name))) for name in names]
    files.update(file.resolve() for file in on_disk if file)
    is_traceable = all(on_disk) and dataset.driver not in _UNLISTED_SOURCES
    if dataset.driver == "VRT":
        connections = _CONNECTION.findall(dataset.tags(ns="xml:VRT").get("xml:VRT", ""))
        is_traceable &= all(html.unescape(connection) in names for connection in connections)
        for name, file in zip(names, on_disk, strict=True):
            if file and name not in meanings:
                _follow_source(name, meanings, files)
    if not is_traceable:  # what cannot be checked counts as changed
        meanings[dataset.name] = uuid.uuid4()


def _follow_source(name: str, meanings: dict[str, object], files: set[Path]) -> None:
    try:
        with rasterio.open(name) as source:
            _follow(source, meanings, files)
    except RasterioError:  # raw pixels, or a damaged tile, which matters only if the field lies on it
        meanings[name] = None


def _meaning(dataset: DatasetReader) -> object:
    crs = dataset.crs.to_wkt() if dataset.crs else None
    return crs, tuple(dataset.transform), dataset.nodatavals, dataset.scales, dataset.offsets, dataset.colorinterp


def _without_archive_prefix(name: str) -> str:
    inner = _ARCHIVE_PREFIX.sub("", name)
    return name if inner == name else re.sub(r"^\{(.*)\}", r"\1", inner)


def _stamp(file: Path) -> tuple[int, ...]:
    stat = file.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _sampled_contents(file: Path, samples: int) -> str:
    """Times alone miss a replaced file on Windows and on FAT, which keep no time of the last change."""
    digest = hashlib.sha256()
    size = file.stat().st_size
    with file.open("rb") as stream:
        if size <= samples * SAMPLE_BYTES:
            return hashlib.file_digest(stream, "sha256").hexdigest()
        for start in np.linspace(0, size - SAMPLE_BYTES, samples, dtype=np.int64):
            stream.seek(int(start))
            digest.update(stream.read(SAMPLE_BYTES))
    return digest.hexdigest()
