"""A training run from end to end: find and split the fields, fit, score on the test fields, and save."""

import hashlib
import shutil
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from lightning import seed_everything
from torch import nn

from nds_plugin.engine.inference.probability import whole_map
from nds_plugin.engine.inference.runner import Runner
from nds_plugin.engine.models.files import Model, load_model, save_model
from nds_plugin.jobs.errors import NdsError
from nds_plugin.lab.training.archive import find_fields, split
from nds_plugin.lab.training.crops import rescaled, resized
from nds_plugin.lab.training.fields import open_field, store_labelled, store_simulated
from nds_plugin.lab.training.fit import Fitting, Hardware, fit
from nds_plugin.lab.training.recipes import Recipe
from nds_plugin.lab.training.samples import Field
from nds_plugin.lab.training.scores import Score, score
from nds_plugin.records.card import Card, Figure
from nds_plugin.records.staging import staged

SIMULATED = "simulated seasons only"


@dataclass(frozen=True)
class Training:
    out: Path
    recipe: Recipe
    data: tuple[Path, ...] = ()  # labelled fields; with none, the simulator
    seed: int = 0
    start_from: Path | None = None
    command: str = ""  # for the card
    hardware: Hardware = Hardware()
    keep: float = 0  # the share of `start_from` that is averaged into the result


def train(job: Training, tell: Callable[[str], None], store: Path | None = None) -> Card | None:
    """An interrupted run resumes from a folder beside `out`. Runs that share a `store` share their prepared fields.

    With several GPUs each has a process, and only the first gets the card.
    """
    digest = hashlib.sha256(repr((job.recipe, job.data, job.seed, job.start_from)).encode()).hexdigest()[:8]
    work, card = job.out.with_name(f"{job.out.stem}.partial"), job.recipe.card(job.out.stem)
    start = load_model(job.start_from) if job.start_from else None
    if start:
        if start.card.paper or job.recipe.paper or start.lessons:
            raise NdsError("--start-from takes an untaught model of the default preset, for that preset: leave it out.")
        card = replace(start.card, name=card.name, scores=())
    card, (learning, validating, testing) = _gather(job, card, store or work, tell)
    seed_everything(job.seed, verbose=False)
    model = Model(card, deepcopy(start.network)) if start else _untrained(card, job.recipe)
    if not fit(Fitting(model, job.recipe, job.seed, learning, validating), work / digest, job.hardware, store is None):
        return None
    if start:
        _blend(model.network, start.network, job.keep)
    card = replace(card, command=job.command, scores=_test(model, job.recipe, testing))
    if job.recipe.crops == "rescale":
        sides = [np.sqrt(open_field(folder).label.size) for folder in learning]
        card = replace(card, pixel_m=round(card.pixel_m * float(np.median(sides)) / job.recipe.crop_px, 2))
    with staged(job.out.parent) as staging:
        save_model(Model(card, model.network), staging / job.out.name)
    shutil.rmtree(work, ignore_errors=True)
    return card


def _gather(job: Training, card: Card, store: Path, tell: Callable[[str], None]) -> tuple[Card, list[list[Path]]]:
    """The card, told what it learns from, and the stored fields to learn from, validate on and test on."""
    origin = f"{card.trained_on}, then " if card.trained_on else ""
    if not job.data:
        count, size = job.recipe.simulated_fields if card.paper else 0, job.recipe.simulated_px
        fields = [store_simulated(job.seed, number, size, card, store) for number in range(count)]
        return replace(card, trained_on=origin.removesuffix(f"{SIMULATED}, then ") + SIMULATED), list(
            split(fields, job.seed) if count else [[]] * 3
        )
    stored, refusals = {}, []
    groups = split(find_fields(job.data), job.seed)
    for entry in (entry for group in groups for entry in group):
        try:
            folder = store_labelled(entry, card, store)
            if len(open_field(folder).days) <= job.recipe.ahead:
                raise NdsError("It has too few flights to forecast from.")
            stored[entry] = folder
        except NdsError as error:
            refusals.append(f"{entry.name} is left out. {error}")
    learning, validating, testing = ([stored[entry] for entry in group if entry in stored] for group in groups)
    if not learning:
        raise NdsError(f"No field can be learned from. {refusals[0]}")
    for line in (
        *refusals,
        f"Fields: {len(learning)} to learn from, {len(validating)} to validate, {len(testing)} to test.",
    ):
        tell(line)
    learned = (*card.learned_fields, *(entry.digest for entry in groups[0] + groups[1]))
    card = replace(card, trained_on=f"{origin}{len(learning)} labelled fields", learned_fields=learned)
    return _suited(card, [open_field(folder).days for folder in learning]), [learning, validating, testing]


def _suited(card: Card, seasons: list[tuple[int, ...]]) -> Card:
    """Horizons follow the archive's usual gap, and a paper's network takes no more flights than it will have had."""
    gaps = [gap for days in seasons for gap in np.diff(days)]
    if gaps:
        card = replace(card, horizon_days=tuple(round(ahead * np.median(gaps)) for ahead in card.aheads))
    if card.paper:
        flights = min(card.paper.flights, max(map(len, seasons)) - card.aheads[0])
        card = replace(card, paper=replace(card.paper, flights=flights))
    return card


def _blend(network: nn.Module, start: nn.Module, keep: float) -> None:
    """Weights that lie between the two keep much of what each does well."""
    for learned, earlier in zip(network.state_dict().values(), start.state_dict().values(), strict=True):
        if learned.is_floating_point():
            learned.lerp_(earlier.to(learned.device), keep)


def _untrained(card: Card, recipe: Recipe) -> Model:
    try:
        return Model.untrained(card, recipe.pretrained)
    except (OSError, RuntimeError) as error:
        raise NdsError(
            "The encoder's ImageNet weights could not be downloaded: check the connection, or give --no-pretrained."
        ) from error


def _test(model: Model, recipe: Recipe, folders: list[Path]) -> tuple[Figure, ...]:
    runner = Runner(model, "auto")

    def test(field: Field) -> Score:
        flights = field.before(recipe.ahead, model.card.most_flights)
        shown = rescaled(flights, recipe.crop_px, recipe.crop_px) if recipe.crops == "rescale" else flights
        probability = whole_map(runner, shown.colour, shown.valid, shown.days, model.card.horizon(recipe.ahead))
        return score(
            resized(probability, *field.label.shape), field.label == 1, field.valid[-1] & ~np.isnan(field.label)
        )

    if not folders:
        return ()
    pooled = Score.pooled(test(open_field(folder)) for folder in folders)
    return Figure("Test fields", len(folders)), Figure("F1", round(pooled.f1, 3)), Figure("IoU", round(pooled.iou, 3))
