"""Trains every row of the paper's tables, and sets its test scores beside the paper's."""

import shutil
from collections.abc import Callable
from dataclasses import replace

from nds_plugin.jobs.errors import NdsError
from nds_plugin.lab.evaluation.report import table
from nds_plugin.lab.training.recipes import PAPER_TABLES, PRESETS, Recipe
from nds_plugin.lab.training.train import Training, train
from nds_plugin.records.card import MODEL_SUFFIX, read_card

_HEADINGS = ("Preset", "F1", "IoU", "Paper F1", "Paper IoU")


def compare(job: Training, adjust: Callable[[Recipe], Recipe], *, only: list[str], tell: Callable[[str], None]) -> str:
    """Trains each preset, or those in `only`, as `adjust` changes it, and returns the tables.

    The models go into the folder `job.out`. One that the same command has already made is not trained again.
    """
    store = job.out / "fields.partial"
    tables = []
    faults = {}

    def scores(preset: str) -> list[str]:
        path = job.out / (preset + MODEL_SUFFIX)
        if not path.exists():
            tell(f"Training {preset}")
            try:
                train(replace(job, out=path, recipe=adjust(PRESETS[preset])), lambda _: None, store=store)
            except NdsError as error:
                faults[preset] = f"{preset} was not trained. {error}"
                return ["-", "-"]
        card = read_card(path)
        if card.command != job.command:
            raise NdsError(f"{path} was trained with other settings: choose a new folder.")
        figures = {figure.name: f"{figure.value:.2f}" for figure in card.scores}
        return [figures.get("F1", "-"), figures.get("IoU", "-")]

    for title, rows in PAPER_TABLES.items():
        chosen = [row for row in rows if not only or row.preset in only]
        lines = [(row.preset, *scores(row.preset), f"{row.f1:.2f}", f"{row.iou:.2f}") for row in chosen]
        if lines:
            tables.append(f"{title}\n{table(_HEADINGS, lines)}")
    shutil.rmtree(store, ignore_errors=True)
    fields = "your labelled fields" if job.data else "SIMULATED fields, so not comparable with the paper's"
    return "\n\n".join([f"Pooled over the test fifth of {fields}: {job.command}", *tables, *faults.values()])
