"""What `nds evaluate` prints, and its picture sheet."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

from nds_plugin.engine.inference.runner import Runner
from nds_plugin.engine.models.files import load_model
from nds_plugin.engine.stages import Report
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.options import THRESHOLD
from nds_plugin.jobs.results import Progress
from nds_plugin.lab.evaluation.sheet import Sheet
from nds_plugin.lab.evaluation.trials import MODEL, Trial, labelled_trials, simulated_trials
from nds_plugin.lab.training.archive import find_fields, split_entries
from nds_plugin.lab.training.scores import Score
from nds_plugin.records.card import read_card

_HEADINGS = ("Field", "Task", "Method", "IoU", "F1", "AP", "Patches found", "Falsely raised")


class Scoreboard:
    """Gathers the scores of trials, as rows of a table, and their pictures on `sheet`."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.scores: dict[tuple[str, str], list[Score]] = defaultdict(list)
        self.field_rows: list[tuple[str, ...]] = []

    def add(self, trial: Trial) -> None:
        """Scores each method of one trial."""
        self.sheet.add(trial)
        for method, score in trial.scores().items():
            self.scores[trial.task, method].append(score)
            self.field_rows.append((trial.field, trial.task, method, *_cells(score)))

    @property
    def pooled_rows(self) -> list[tuple[str, ...]]:
        """A row for each task and method, over all the fields."""
        return [(f"{len(scores)} pooled", *key, *_cells(Score.pooled(scores))) for key, scores in self.scores.items()]


def on_labelled(places: Sequence[Path], model: Path, sheet: Sheet, report: Report, *, test_seed: int | None) -> str:
    """The scores on labelled fields, as text. `test_seed` keeps only those that training with it holds back."""
    entries = find_fields(places)
    if test_seed is not None:
        entries = split_entries(entries, test_seed).testing
        if not entries:
            raise NdsError(f"Seed {test_seed} holds none of these fields back: give more fields, or no --test-split.")
    learned = read_card(model).learned_fields
    fresh = [entry for entry in entries if not entry.is_among(learned)]
    if not fresh:
        raise NdsError(f"No field is left that {model.name} did not learn from: give other fields.")
    board = Scoreboard(sheet)
    refusals = []
    for number, entry in enumerate(fresh):
        report(Progress("Scoring fields", number / len(fresh)))
        try:
            for trial in labelled_trials(entry, model):
                board.add(trial)
        except NdsError as error:
            refusals.append(f"{entry.name} was not scored. {error}")
    if not board.scores:
        raise NdsError(refusals[0])
    rows = board.field_rows + board.pooled_rows if len(fresh) > 1 else board.field_rows
    lines = [table(_HEADINGS, rows), *refusals]
    if fresh != entries:
        lines.append(f"Left out, as the model learned from them: {len(entries) - len(fresh)} fields.")
    return "\n".join(lines)


def on_simulated(count: int, model: Path, sheet: Sheet, report: Report) -> str:
    """The scores on `count` simulated fields, and the false alarms on as many healthy ones, as text."""
    runner = Runner(load_model(model), "auto")
    board = Scoreboard(sheet)
    alarms = []
    graded = []
    for number in range(count):
        report(Progress("Scoring simulated fields", number / count))
        trials = list(simulated_trials(number, runner))
        for trial in trials:
            board.add(trial)
        detection = trials[0]
        probability = detection.answers[MODEL][detection.counted]
        graded.append(probability[probability >= THRESHOLD.default])
        healthy = next(simulated_trials(number, runner, healthy=True))
        alarms.append(np.mean(healthy.answers[MODEL][healthy.counted] >= THRESHOLD.default))
    lines = [
        "These fields are simulated: they show how well the simulator was learned, not how the model does on a farm.",
        table(_HEADINGS, board.pooled_rows),
        f"{count} healthy fields with variety blocks: {np.mean(alarms):.2%} of the area flagged,"
        f" {max(alarms):.2%} on the worst.",
    ]
    flagged = np.concatenate(graded)
    if flagged.size:
        quartiles = ", ".join(f"{value:.2f}" for value in np.quantile(flagged, (0.25, 0.5, 0.75)))
        lines.append(f"Quartiles of the probability on flagged ground: {quartiles}.")
    return "\n\n".join(lines)


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Plain text in columns, with one line for each row however narrow the terminal is."""
    columns = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        columns.add_row(*row)
    console = Console(width=1000, color_system=None, markup=False, emoji=False)
    with console.capture() as captured:
        console.print(columns)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def _cells(score: Score) -> tuple[str, ...]:
    shares = (f"{value:.2f}" for value in (score.iou, score.f1, score.average_precision))
    return *shares, f"{score.found} of {score.patches}", str(score.falsely_raised)
