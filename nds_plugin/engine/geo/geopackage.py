"""What a GeoPackage can do beyond holding features: carry a record, and be changed while QGIS has it open."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from nds_plugin.engine.geo.vectors import Features, write_polygons
from nds_plugin.jobs.errors import WriteError
from nds_plugin.records.disk import patiently, write_error

WAIT_S = 20


def read_metadata(path: Path, key: str) -> str | None:
    """An item of a layer's metadata, if `path` is a GeoPackage that has it."""
    if path.suffix.lower() != ".gpkg" or not path.is_file():
        return None
    try:
        names = [name for name, geometry in pyogrio.list_layers(path) if geometry]
        metadata = [pyogrio.read_info(path, layer=name)["layer_metadata"] or {} for name in names]
    except DataSourceError, DataLayerError:
        return None  # reading its features will say what is wrong
    return next((items[key] for items in metadata if key in items), None)


def replace_polygons(features: Features, path: Path, layer: str) -> None:
    """Replaces the file's polygons in one transaction, or makes the file with them as `layer`.

    It is changed in place, since Windows cannot replace an open file. Its other tables, such as styles, stay.
    """
    with TemporaryDirectory(prefix=".nds-draft-", dir=path.parent, ignore_cleanup_errors=True) as folder:
        draft = Path(folder, path.name)
        is_new = not path.exists()
        try:
            if is_new:
                write_polygons(features, draft, layer=layer)
            else:
                _copy(path, draft, is_draft=True)
                layer = next((name for name, geometry in pyogrio.list_layers(draft) if geometry), layer)
                with _drafting():
                    write_polygons(features, draft, layer=layer)
        except (DataSourceError, DataLayerError) as error:
            raise write_error(error, path.parent) from error
        if is_new:
            patiently(draft.rename, path)
        else:
            _copy(draft, path)


@contextmanager
def _drafting() -> Iterator[None]:
    """GDAL would wait for the disk dozens of times, over a file that is thrown away once it has been copied."""
    pyogrio.set_gdal_config_options({"OGR_SQLITE_SYNCHRONOUS": "OFF"})
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options({"OGR_SQLITE_SYNCHRONOUS": None})


def _copy(source: Path, target: Path, *, is_draft: bool = False) -> None:
    try:
        with closing(sqlite3.connect(source)) as reader, closing(sqlite3.connect(target)) as writer:
            if is_draft:
                writer.execute("PRAGMA synchronous = OFF")
            reader.backup(writer, progress=_give_up_after(WAIT_S))
    except (sqlite3.Error, TimeoutError) as error:
        raise WriteError(
            f"{source.name} cannot be changed ({error}): stop editing it in QGIS, and check that its disk has room."
        ) from error


def _give_up_after(seconds: float) -> Callable[[int, int, int], None]:
    """SQLite would wait for ever for another program's lock."""
    deadline = time.monotonic() + seconds

    def check(status: int, *_: int) -> None:
        if status != sqlite3.SQLITE_DONE and time.monotonic() > deadline:
            raise TimeoutError("it is locked")

    return check
