"""One progress bar over the stages of a job, and the time that each took."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nds_plugin.jobs.results import Progress, Timing

type Report = Callable[[Progress], None]


class Stages:
    """Each stage has a share of the bar, which `report` is told about."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.done = 0.0
        self.timings: list[Timing] = []

    @contextmanager
    def stage(self, name: str, share: float) -> Iterator[Callable[[float], None]]:
        """Gives a function that takes how much of this stage is done."""

        def report(fraction: float) -> None:
            self.report(Progress(name, min(1, self.done + share * fraction)))

        started = time.perf_counter()
        report(0)
        yield report
        report(1)
        self.done += share
        self.timings.append(Timing(name, round(time.perf_counter() - started, 3)))
