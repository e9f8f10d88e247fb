"""Disks as they are: their room, their other readers, and words for what went wrong in writing to one."""

import errno
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from nds_plugin.jobs.errors import DiskFullError, WriteError

SPARE_BYTES = 20_000_000
PATIENCE_S = 10
LONG_PATH = 200  # characters, which with our own names come near the limit of Windows
_HELD_OPEN = (5, 32, 33)  # the codes that Windows gives while another program reads a file
_REMEDIES = {
    errno.EACCES: "close any program that has its files open, or choose a folder that you may write to",
    errno.EPERM: "choose a folder that you may write to",
    errno.EROFS: "unlock the stick or disk, or choose another",
    errno.ENAMETOOLONG: "choose a shorter name",
    errno.EINVAL: "choose a name without special characters",
    errno.EFBIG: "choose a disk that takes larger files",
    errno.ENOENT: "check that the stick or drive is still connected",
    errno.ENODEV: "check that the stick or drive is still connected",
    errno.EIO: "check the stick or drive, or use another",
    errno.EMFILE: "close some programs, then try again",
    errno.ENOMEM: "close some programs, then try again",
}


def require_space(folder: Path, size_bytes: int) -> None:
    """Refuses a disk without room for `size_bytes` beforehand, since GDAL reports a full one late and obscurely."""
    if _free_bytes(folder) < size_bytes + SPARE_BYTES:
        raise DiskFullError(
            "The disk that holds {folder} is too full: free {megabytes:,.0f} MB and try again.",
            folder=str(_users_folder(folder)),
            megabytes=(size_bytes + SPARE_BYTES) / 1e6,
        )


def stamp_of(path: Path) -> tuple[int, ...] | None:
    """What changes when a file does, for the key of a cache."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def patiently(move: Callable[[Path], object], target: Path) -> None:
    """Calls `move(target)`, and waits out an antivirus program or OneDrive that is reading the new file."""
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            move(target)
            return
        except OSError as error:
            if getattr(error, "winerror", None) not in _HELD_OPEN or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def write_error(error: Exception, *folders: Path) -> WriteError:
    """The cause and the remedy of a fault in writing to `folders`, the first of which the user chose.

    Call it before anything is cleared away: GDAL gives no error number, so a full disk is known by being full.
    """
    code = error.errno if isinstance(error, OSError) else None  # the `errno` of a GDAL error is a code of its own
    if code == errno.ENOENT and len(str(folders[0].absolute())) > LONG_PATH:  # as Windows words it
        code = errno.ENAMETOOLONG
    file = getattr(error, "filename", None)
    place = _users_folder(Path(file).parent if isinstance(file, str) else folders[0])
    full = [folder for folder in folders if code is None and _free_bytes(folder) < SPARE_BYTES]
    if full or code in (errno.ENOSPC, errno.EDQUOT):
        place = _users_folder(full[0]) if full else place
        return DiskFullError("The disk that holds {folder} is full: free some space and try again.", folder=str(place))
    cause = error.__cause__ or error  # rasterio keeps the words of GDAL there
    return WriteError(
        "Cannot write to {folder} ({reason}): {remedy}.",
        folder=str(place),
        reason=getattr(error, "strerror", None) or " ".join(str(cause).split()),
        remedy=_REMEDIES.get(code or 0, "choose another folder, and report this if it happens there too"),
    )


def _free_bytes(folder: Path) -> float:
    try:
        return shutil.disk_usage(folder).free
    except OSError:
        return float("inf")  # it is gone or barred, which is another fault


def _users_folder(folder: Path) -> Path:
    """Not our hidden staging folder within it."""
    return next((place.parent for place in (folder, *folder.parents) if place.name.startswith(".nds-")), folder)
