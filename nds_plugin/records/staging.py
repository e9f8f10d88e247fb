"""Outputs appear whole or not at all, and never replace what is there."""

import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from nds_plugin.jobs.errors import NdsError
from nds_plugin.records.disk import patiently, write_error
from nds_plugin.records.lock import BusyError, locked

_PREFIX = ".nds-partial-"
_FILES = "files"
_LOCK = "lock"  # held for as long as the job lives
_WHOLE = "whole"  # made once the files are complete and start to move
_STARTING_S = 60


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A hidden folder on the same disk as `out`, whose contents move into `out` if the block succeeds."""
    out = out.absolute()
    with ExitStack() as stack:
        try:
            home = next(folder for folder in (out, *out.parents) if folder.exists())
            if not home.is_dir():
                raise NdsError(f"{home} is a file, not a folder: choose a folder.")
            clear_leftovers(home)
            partial = home / f"{_PREFIX}{uuid.uuid4().hex[:8]}"
            partial.mkdir()
            stack.callback(shutil.rmtree, partial, ignore_errors=True)
            with suppress(BusyError, OSError):  # where a drive has no locks, no other job can take this one either
                stack.enter_context(locked(partial / _LOCK))
            (partial / _FILES).mkdir()
            yield partial / _FILES
            _publish(partial, out)
        except OSError as error:
            raise write_error(error, out) from error


def flush(folder: Path) -> None:
    """Has the system write the folder's files out now, so that a full or pulled stick is noticed."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    drop_twins(folder)


def drop_twins(folder: Path) -> None:
    """Removes the `._name` files that macOS adds on a FAT stick. They move by themselves, and choke terminals."""
    for twin in list(folder.rglob("._*")):
        twin.unlink(missing_ok=True)


def require_empty(folder: Path) -> None:
    """Refuses a folder that holds anything but the leftovers of a job."""
    if folder.exists() and not (folder.is_dir() and all(map(_is_partial, folder.iterdir()))):
        raise NdsError(f"{folder} already exists and is not an empty folder: choose a new one.")


def require_new(file: Path) -> None:
    """Refuses a name that is taken."""
    if file.exists():
        raise NdsError(f"{file} already exists: choose a new name.")


def clear_leftovers(folder: Path) -> None:
    """Removes what killed jobs were writing in `folder`, or finishes moving it into place if it was whole."""
    with suppress(OSError):
        for partial in filter(_is_partial, list(folder.iterdir())):
            with suppress(OSError, NdsError):  # the job is alive, or another user's
                _clear(partial)


def free_stem(stem: str, *folders: Path) -> str:
    """`stem`, or it with a number, such that nothing in `folders` has that name in any letter case or ending."""
    taken = {entry.name.split(".")[0].casefold() for folder in folders for entry in folder.glob("*")}
    candidates = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(name for name in candidates if name.casefold() not in taken)


def is_reserved(stem: str) -> bool:
    """Whether Windows keeps that name for a device, so that no file or folder can have it."""
    return bool(re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", stem))


def _is_partial(entry: Path) -> bool:
    return entry.name.startswith(_PREFIX) and not entry.is_symlink()


def _clear(partial: Path) -> None:
    has_begun = any(entry.name != _LOCK for entry in partial.iterdir())
    if not has_begun and time.time() - partial.stat().st_mtime < _STARTING_S:
        return  # its job may be about to take the lock
    with locked(partial / _LOCK):
        if (partial / _WHOLE).exists():
            _merge(partial / _FILES, partial.parent)
    shutil.rmtree(partial, ignore_errors=True)


def _publish(partial: Path, out: Path) -> None:
    drop_twins(partial / _FILES)
    if not out.exists():
        out.parent.mkdir(parents=True, exist_ok=True)
        patiently((partial / _FILES).rename, out)
        return
    if out == partial.parent:
        (partial / _WHOLE).touch()
    _merge(partial / _FILES, out)


def _merge(source: Path, folder: Path) -> None:
    moves = dict(_moves(source, folder))
    try:
        for entry, target in moves.items():
            patiently(entry.rename, target)
    except BaseException:
        for entry, target in moves.items():
            with suppress(OSError):
                patiently(target.rename, entry)
        raise


def _moves(source: Path, folder: Path) -> Iterator[tuple[Path, Path]]:
    """Folders that are already there, such as a stick's Rx, are added to."""
    for entry in source.iterdir():
        target = folder / entry.name
        if entry.is_dir() and target.is_dir():
            yield from _moves(entry, target)
        elif target.exists():
            raise NdsError(f"{target} already exists: move it away or choose another folder.")
        else:
            yield entry, target
