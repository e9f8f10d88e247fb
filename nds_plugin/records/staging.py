"""Outputs appear whole or not at all, and never replace what is there."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from nds_plugin.jobs.errors import NdsError

_SPARE_BYTES = 20_000_000


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A hidden folder on the same disk as `out`, whose contents move into `out` if the block succeeds."""
    out = out.absolute()
    home = next(folder for folder in (out, *out.parents) if folder.exists())
    if not home.is_dir():
        raise NdsError(f"{home} is a file, not a folder: choose a folder.")
    staging = home / f".nds-partial-{uuid.uuid4().hex[:8]}"
    try:
        staging.mkdir()
        yield staging
        _publish(staging, out)
    except OSError as error:
        raise NdsError(
            f"Cannot write to {out} ({error.strerror}): free some space or choose another folder."
        ) from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def require_empty(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and all(_is_staging(entry) for entry in folder.iterdir())):
        raise NdsError(f"{folder} already exists and is not an empty folder: choose a new one.")


def require_new(file: Path) -> None:
    if file.exists():
        raise NdsError(f"{file} already exists: choose a new name.")


def require_space(folder: Path, size_bytes: int) -> None:
    """Asked beforehand, since GDAL reports a full disk late and obscurely."""
    needed = size_bytes + _SPARE_BYTES
    if shutil.disk_usage(folder).free < needed:
        raise NdsError(f"The disk that holds {folder.parent} is too full: free {needed / 1e6:,.0f} MB and try again.")


def clear_leftovers(folder: Path) -> None:
    """The staging folders of processes that were killed."""
    for entry in filter(_is_staging, folder.iterdir()):
        shutil.rmtree(entry, ignore_errors=True)


def free_stem(stem: str, *folders: Path) -> str:
    """`stem`, or it with a number, such that nothing in `folders` has that name in any letter case or ending."""
    taken = {entry.name.split(".")[0].casefold() for folder in folders for entry in folder.glob("*")}
    candidates = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(name for name in candidates if name.casefold() not in taken)


def _is_staging(entry: Path) -> bool:
    return entry.name.startswith(".nds-partial-")


def _publish(staging: Path, out: Path) -> None:
    if not out.exists():
        out.parent.mkdir(parents=True, exist_ok=True)
        staging.rename(out)
        return
    moves = dict(_moves(staging, out))
    try:
        for entry, target in moves.items():
            entry.rename(target)
    except BaseException:
        for entry, target in moves.items():
            with suppress(OSError):
                target.rename(entry)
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
