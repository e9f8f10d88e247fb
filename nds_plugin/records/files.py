"""Records as JSON files. Each says its format's version, and is replaced whole or not at all."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from nds_plugin.jobs.codec import decode, encode
from nds_plugin.jobs.errors import NdsError
from nds_plugin.records.disk import patiently

GEOPACKAGE_VERSION = 1  # of every GeoPackage that we write

T = TypeVar("T")
Stored = dict[str, Any]


def read_record(path: Path, kind: type[T], version: int, migrate: Callable[[Stored], Stored] = dict) -> T:
    """The record in `path`. `migrate` brings the parsed JSON of any earlier version up to `version`."""
    try:
        return parse_record(path.read_bytes(), kind, version, migrate, str(path.parent))
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise NdsError(f"{path} is missing or damaged: restore it from a copy.") from error


def parse_record(text: str | bytes, kind: type[T], version: int, migrate: Callable[[Stored], Stored], owner: str) -> T:
    """As `read_record`, for JSON that is kept inside `owner`."""
    stored = json.loads(text)
    if stored["format_version"] > version:
        raise NdsError(f"{owner} was made by a newer release: update the plugin to use it.")
    return decode(kind, migrate(stored))


def write_record(record: object, path: Path) -> None:
    """Writes a dataclass. A full disk or a kill leaves what was there before."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(encode(record, indent=2))
            file.flush()
            os.fsync(file.fileno())
        patiently(draft.replace, path)
    finally:
        draft.unlink(missing_ok=True)


def relative_path(path: Path, start: Path) -> str:
    """The way from the folder `start` to `path`, which holds when both move together."""
    path = path.resolve()
    start = start.resolve()
    if path.anchor != start.anchor:  # another Windows drive
        return path.as_posix()
    return Path(os.path.relpath(path, start)).as_posix()
