"""What `nds evaluate` prints, and its picture sheet."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nds_plugin.engine.inference.runner import Runner
from nds_plugin.engine.models.files import load_model
from nds_plugin.engine.stages import Report
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.options import THRESHOLD
from nds_plugin.jobs.results import Progress
from nds_plugin.lab.evaluation.sheet import Sheet
from nds_plugin.lab.evaluation.trials import MODEL, Trial, labelled_trials, simulated_trials
from nds_plugin.lab.training.archive import find_fields, split
from nds_plugin.lab.training.scores import Score
from nds_plugin.records.card import read_card

_HEADINGS = ("Field", "Task", "Method", "IoU", "F1", "AP", "Patches found", "Falsely raised")


class Scoreboard:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.scores: dict[tuple[str, str], list[Score]] = defaultdict(list)
        self.field_rows: list[tuple[str, ...]] = []

    def add(self, trial: Trial) -> None:
        self.sheet.add(trial)
        for method, score in trial.scores().items():
            self.scores[trial.task, method].append(score)
            self.field_rows.append((trial.field, trial.task, method, *_cells(score)))

    @property
    def pooled_rows(self) -> list[tuple[str, ...]]:
        return [(f"{len(scores)} pooled", *key, *_cells(Score.pooled(scores))) for key, scores in self.scores.items()]


def on_labelled(places: Sequence[Path], model: Path, test_seed: int | None, sheet: Sheet, report: Report) -> str:
    """`test_seed` keeps only the fields that training with that seed holds back."""
    entries, learned = find_fields(places), read_card(model).learned_fields
    entries = entries if test_seed is None else split(entries, test_seed)[2]
    fresh = [entry for entry in entries if entry.digest not in learned]
    if not fresh:
        raise NdsError(f"No field is left that {model.name} did not learn from: give other fields.")
    board, refusals = Scoreboard(sheet), []
    for number, entry in enumerate(fresh):
        report(Progress("Scoring fields", number / len(fresh)))
        try:
            for trial in labelled_trials(entry, model):
                board.add(trial)
        except NdsError as error:
            refusals.append(f"{entry.name} was not scored. {error}")
    if not board.scores:
        raise NdsError(refusals[0])
    left_out = [f"Left out, as the model learned from them: {len(entries) - len(fresh)} fields."] * (fresh != entries)
    return "\n".join(
        [table([_HEADINGS, *board.field_rows, *board.pooled_rows * (len(fresh) > 1)]), *refusals, *left_out]
    )


def on_simulated(count: int, model: Path, sheet: Sheet, report: Report) -> str:
    runner, board, alarms, graded = Runner(load_model(model), "auto"), Scoreboard(sheet), [], []
    for number in range(count):
        report(Progress("Scoring simulated fields", number / count))
        trials = list(simulated_trials(number, runner))
        for trial in trials:
            board.add(trial)
        probability = trials[0].answers[MODEL][trials[0].counted]
        graded.append(probability[probability >= THRESHOLD.default])
        healthy = next(simulated_trials(number, runner, healthy=True))
        alarms.append(np.mean(healthy.answers[MODEL][healthy.counted] >= THRESHOLD.default))
    lines = [
        "These fields are simulated: they show how well the simulator was learned, not how the model does on a farm.",
        table([_HEADINGS, *board.pooled_rows]),
        f"{count} healthy fields with variety blocks: {np.mean(alarms):.2%} of the area flagged,"
        f" {max(alarms):.2%} on the worst.",
    ]
    if (flagged := np.concatenate(graded)).size:
        quartiles = ", ".join(f"{value:.2f}" for value in np.quantile(flagged, (0.25, 0.5, 0.75)))
        lines.append(f"Quartiles of the probability on flagged ground: {quartiles}.")
    return "\n\n".join(lines)


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cells(score: Score) -> tuple[str, ...]:
    shares = (f"{value:.2f}" for value in (score.iou, score.f1, score.average_precision))
    return *shares, f"{score.found} of {score.patches}", str(score.falsely_raised)
