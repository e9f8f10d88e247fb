"""The JSON lines between QGIS and the worker: a job goes in; progress, then a result or a failure, come out."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from nds_plugin.jobs.codec import decode, encode
from nds_plugin.jobs.errors import Failure
from nds_plugin.jobs.requests import Job
from nds_plugin.jobs.results import Progress, Result

GIVE_UP = b"\n"  # asks the worker to end its job with a failure, at the next report of progress


@dataclass(frozen=True)
class Workspace:
    """Folders that the caller owns and cleans up. This line comes before each job's."""

    staging: Path  # takes the job's outputs
    cache: Path  # keeps resampled flights from job to job


_KINDS = {kind.__name__: kind for kind in (*get_args(Job), *get_args(Result), Workspace, Progress, Failure)}


def to_line(message: Job | Result | Workspace | Progress | Failure) -> bytes:
    """One line of JSON that names the message's class."""
    return encode({"kind": type(message).__name__, "value": message}).encode() + b"\n"


def from_line(line: bytes) -> Any:
    """The message that `to_line` wrote."""
    message = json.loads(line)
    return decode(_KINDS[message["kind"]], message["value"])
