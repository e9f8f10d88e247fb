"""What every format's writer is given, and what it gives back."""

from dataclasses import dataclass
from pathlib import Path

from nds_plugin.agronomy.displays import Display
from nds_plugin.engine.geo.vectors import Features
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import ExportJob


@dataclass(frozen=True)
class Target:
    """Where a writer puts its files, and for which display."""

    folder: Path
    stem: str
    display: Display
    job: ExportJob

    def file(self, suffix: str, subfolder: str = "") -> Path:
        """The path of the file with this ending, whose folder is made."""
        (self.folder / subfolder).mkdir(parents=True, exist_ok=True)
        return self.folder / subfolder / f"{self.stem}{suffix}"


@dataclass(frozen=True)
class Written:
    """What a writer made."""

    main_file: Path
    read_back: Features  # from the files, not from memory
    cell_m: float = 0  # if the format is a grid


def require_at_most(limit: int | None, count: int, things: str, holder: str) -> None:
    """Refuses more than a format or display takes: nothing is ever cut off to fit."""
    if limit is not None and count > limit:
        raise NdsError(
            f"{holder} takes at most {limit} {things}, and these zones have {count}:"
            " raise the smallest zone's size, or choose another format."
        )
