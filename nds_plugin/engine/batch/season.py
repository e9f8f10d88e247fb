"""A batch from end to end: find each field's folder, map them all, and rank them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.batch.identity import with_fields
from nds_plugin.engine.batch.one_field import RUNS_FOLDER, do_field, needs_mapping
from nds_plugin.engine.batch.read_ahead import read_ahead
from nds_plugin.engine.batch.summary import write_summary
from nds_plugin.engine.batch.work import Outcome, Work
from nds_plugin.engine.imagery.cache import SCRATCH_PREFIX
from nds_plugin.engine.imagery.once import files_taken_as_unchanged
from nds_plugin.engine.stages import Report
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.farm import BatchSettings, Ranking
from nds_plugin.jobs.results import Progress
from nds_plugin.records.card import read_card
from nds_plugin.records.lock import BusyError, locked
from nds_plugin.records.staging import clear_leftovers, staged

type Finished = Iterator[tuple[int, Outcome]]  # each field's place in the list and its outcome, as they finish
type ShareOut = Callable[[Sequence[Work], BatchSettings], Finished]
READING_SHARE = 0.25  # of the progress bar, if any mosaic is read ahead


def map_season(
    works: Sequence[Work],
    settings: BatchSettings,
    cache: Path | None,
    report: Report,
    share_out: ShareOut | None = None,
) -> Ranking:
    """Maps the fields in turn, or has `share_out` give them to other processes, and writes the summary.

    Each run is published as it is finished. `cache` keeps resampled flights, if every process can reach it.
    """
    card = read_card(settings.model or SHIPPED_MODEL)
    card.horizon(settings.ahead)
    runs = settings.out if settings.project else settings.out / RUNS_FOLDER
    with staged(runs):
        pass  # makes the folder, or says why it cannot
    bar = _Bar(report, len(works))
    with _only_batch(settings.out, report), files_taken_as_unchanged(), ExitStack() as stack:
        works = with_fields(works, settings)
        if cache:
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=cache)))
            works = [replace(work, cache=cache) for work in works]
            due = {number: work for number, work in enumerate(works) if work.mosaics and needs_mapping(work, settings)}
            ready = dict(zip(due, read_ahead(list(due.values()), card.pixel_m, scratch, bar.reading), strict=True))
            works = [ready.get(number, work) for number, work in enumerate(works)]
        in_turn = ((number, do_field(work, settings, bar.mapping)) for number, work in enumerate(works))
        by_number = {}
        for number, outcome in share_out(works, settings) if share_out else in_turn:
            by_number[number] = outcome
            bar.finish_field()
        clear_leftovers(settings.project.home if settings.project else runs)
        return _ranked([by_number[number] for number in range(len(works))], settings)


class _Bar:
    """One progress bar over reading ahead and mapping."""

    def __init__(self, report: Report, fields: int) -> None:
        self._report = report
        self._fields = fields
        self._done = 0
        self._start = 0.0

    def reading(self, fraction: float) -> None:
        """Takes how much has been read ahead."""
        self._start = READING_SHARE
        self._report(Progress("Reading the mosaics", READING_SHARE * min(fraction, 1)))

    def mapping(self, within_field: Progress) -> None:
        """Takes how far the next field has come."""
        share = (self._done + within_field.fraction) / self._fields
        self._report(Progress(f"Mapped {self._done} of {self._fields} fields", self._start + (1 - self._start) * share))

    def finish_field(self) -> None:
        """Counts one more."""
        self._done += 1
        self.mapping(Progress("", 0))


def _ranked(outcomes: list[Outcome], settings: BatchSettings) -> Ranking:
    problems = tuple(f"{outcome.name}: {outcome.problem}" for outcome in outcomes if outcome.problem)
    if len(problems) == len(outcomes):
        count = f"None of the {len(outcomes)} fields could be mapped. " if len(outcomes) > 1 else ""
        raise NdsError(count + next(iter(problems), "There is no field to map: choose a layer of parcels."))
    mapped = sum(outcome.is_new for outcome in outcomes)
    return Ranking(write_summary(outcomes, settings).name, mapped, len(outcomes) - mapped - len(problems), problems)


@contextmanager
def _only_batch(out: Path, report: Report) -> Iterator[None]:
    """Waits for any other batch on the same folder, which would otherwise make a second folder for each new field."""
    with ExitStack() as stack:
        while True:
            with suppress(BusyError):
                stack.enter_context(locked(out / ".batch.lock", wait_s=1))
                break
            report(Progress("Waiting for another batch in this folder", 0))
        yield
