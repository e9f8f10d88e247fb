"""Paths that lead on into a zip, such as `order.zip/scene/red.tif`, so that a zip can be read like a folder."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nds_plugin.jobs.errors import NdsError

_ZIPS = (".zip", ".kmz")


def file_on_disk(path: Path) -> Path | None:
    """`path` if it is a file, or else the file that it leads into, if any."""
    return next((place for place in (path, *path.parents) if place.is_file()), None)


def is_container(path: Path) -> bool:
    """Whether `path` is a folder or a zip."""
    return path.is_dir() or (path.suffix.lower() in _ZIPS and path.is_file())


def gdal_address(path: Path) -> str:
    """The name under which GDAL opens `path`."""
    file = file_on_disk(path)
    if file is None or file == path:
        return str(path.absolute())
    return f"/vsizip/{{{file.absolute()}}}/{path.relative_to(file).as_posix()}"


def files_in(folder: Path, depth: int = 1) -> list[Path]:
    """The files of a folder, a zip or a folder in a zip, down to `depth` levels, without hidden ones."""
    archive = file_on_disk(folder)
    if archive is None:
        found = list(_walk(folder, depth))
    else:
        with _unzipping(archive) as contents:
            members = [archive / member.filename for member in contents.infolist() if not member.is_dir()]
        found = [path for path in members if folder in path.parents[:depth]]
    return sorted(path for path in found if not path.name.startswith("."))


def read_bytes(path: Path) -> bytes:
    """The contents of a file, which may lie in a zip."""
    archive = file_on_disk(path)
    if archive is None or archive == path:
        return path.read_bytes()
    with _unzipping(archive) as contents:
        return contents.read(next(name for name in contents.namelist() if archive / name == path))


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    with suppress(FileNotFoundError, PermissionError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                yield folder / entry.name
            elif depth > 1:
                yield from _walk(folder / entry.name, depth - 1)


@contextmanager
def _unzipping(archive: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(archive) as contents:
            yield contents
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise NdsError(
            f"{archive.name} is damaged, cut short or locked, and cannot be read as a zip: get it again, or unzip it."
        ) from error
