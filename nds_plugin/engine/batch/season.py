"""A batch from end to end: find each field's folder, map them all, and rank them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from nds_plugin.engine.batch.identity import with_fields
from nds_plugin.engine.batch.local import map_locally
from nds_plugin.engine.batch.summary import write_summary
from nds_plugin.engine.batch.work import RUNS_FOLDER, Outcome, Work
from nds_plugin.engine.stages import Report
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import BatchSettings
from nds_plugin.jobs.results import Progress
from nds_plugin.records.lock import BusyError, locked
from nds_plugin.records.staging import clear_leftovers, staged


def map_season(
    works: Sequence[Work], settings: BatchSettings, scheduler: str | None, report: Report
) -> tuple[list[Outcome], Path]:
    """The outcomes in the order given, and the summary's layer. With no `scheduler`, no port is opened."""
    runs = settings.out / RUNS_FOLDER
    with staged(runs):
        pass  # makes the folder, or says why it cannot
    with _only_batch(runs, report):
        works = with_fields(works, settings.out)
        if scheduler:
            from nds_plugin.engine.batch.cluster import map_on_cluster

            finished = map_on_cluster(works, settings, scheduler)
        else:
            finished = map_locally(works, settings)
        by_number = {}
        for done, (number, outcome) in enumerate(finished, 1):
            by_number[number] = outcome
            report(Progress(f"Mapped {done} of {len(works)} fields", done / len(works)))
        clear_leftovers(runs)
        outcomes = [by_number[number] for number in range(len(works))]
        if all(outcome.problem for outcome in outcomes):
            first = outcomes[0]
            raise NdsError(f"None of the {len(outcomes)} fields could be mapped. {first.name}: {first.problem}")
        return outcomes, write_summary(outcomes, settings.out)


@contextmanager
def _only_batch(runs: Path, report: Report) -> Iterator[None]:
    """Waits for any other batch on the same folder, which would otherwise make a second folder for each new field."""
    with ExitStack() as stack:
        while True:
            with suppress(BusyError):
                stack.enter_context(locked(runs.with_name(".batch.lock"), wait_s=1))
                break
            report(Progress("Waiting for another batch in this folder", 0))
        yield
