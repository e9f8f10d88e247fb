"""A lock between processes, which ends with its holder however that dies.

SQLite has the one such lock in the standard library that is alike on every system.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nds_plugin.jobs.errors import NdsError


class BusyError(NdsError):
    """Another job holds the lock."""


@contextmanager
def locked(path: Path, wait_s: float = 0) -> Iterator[None]:
    """Holds the lock file `path`, which is made if need be and stays empty."""
    if not path.exists():  # made here, so that a folder that cannot be written raises a plain OSError
        path.touch()
    with closing(sqlite3.connect(path, timeout=wait_s, isolation_level=None, check_same_thread=False)) as database:
        try:
            database.execute("PRAGMA journal_mode = OFF")
            database.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if "locked" not in str(error):
                raise OSError(f"{path.name}: {error}") from error
            raise BusyError(f"{path.parent} is in use by another job: try again when that has ended.") from error
        yield
