"""A training run from end to end: find and split the fields, fit, score on the test fields, and save."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from nds_plugin.engine.inference.probability import whole_map
from nds_plugin.engine.inference.runner import Runner
from nds_plugin.engine.models.files import Model, load_model, save_model
from nds_plugin.jobs.errors import NdsError
from nds_plugin.lab.training.archive import Split, find_fields, split, split_entries
from nds_plugin.lab.training.crops import rescaled, resized
from nds_plugin.lab.training.ensemble import Ensemble
from nds_plugin.lab.training.fields import open_field, store_labelled, store_simulated
from nds_plugin.lab.training.fit import Fitting, Hardware, fit
from nds_plugin.lab.training.recipes import Recipe
from nds_plugin.lab.training.samples import Field
from nds_plugin.lab.training.scores import Score, score
from nds_plugin.records.card import Blend, Card, Figure
from nds_plugin.records.staging import staged

GOING_ON_SHARE = 0.5  # of the learning rate, for a model that has been trained before
SIMULATED = "simulated seasons only"


@dataclass(frozen=True)
class Training:
    """What to train, on what, and where the model goes."""

    out: Path
    recipe: Recipe
    data: tuple[Path, ...] = ()  # labelled fields; with none, the simulator
    seed: int = 0
    start_from: Path | None = None
    command: str = ""  # for the card
    hardware: Hardware = Hardware()
    keep: float = 0  # the share of `start_from` that is averaged into the result
    distil: tuple[Path, ...] = ()  # models whose mean answer is learned, on simulated seasons


def train(job: Training, tell: Callable[[str], None], *, store: Path | None = None) -> Card | None:
    """Trains and saves a model, and returns its card. `tell` is given lines for the user.

    An interrupted run resumes from a folder beside `out`. Runs that share a `store` share their prepared fields.
    With several GPUs each has a process, and only the first gets the card.
    """
    digest = hashlib.sha256(repr((job.recipe, job.data, job.seed, job.start_from, job.distil)).encode()).hexdigest()[:8]
    work = job.out.with_name(f"{job.out.stem}.partial")
    card = job.recipe.card(job.out.stem)
    start = load_model(job.start_from) if job.start_from else None
    if start:
        if start.card.paper or job.recipe.paper or start.lessons:
            raise NdsError("--start-from takes an untaught model of the default preset, for that preset: leave it out.")
        card = replace(start.card, name=card.name, scores=())
    if job.distil and (job.data or job.recipe.paper):
        raise NdsError("--distil is for the default preset, on simulated seasons: leave it out.")
    ensemble = Ensemble([load_model(path) for path in job.distil], card) if job.distil else None
    if job.data:
        card, fields = _gather_labelled(job, card, store or work, tell)
    else:
        card, fields = _gather_simulated(job, card, store or work)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(job.seed)
        model = _going_on(card, start) if start else _untrained(card, job.recipe)
        recipe = replace(job.recipe, learning_rate=GOING_ON_SHARE * job.recipe.learning_rate) if start else job.recipe
        fitting = Fitting(
            model, recipe, seed=job.seed, learning=fields.learning, validating=fields.validating, ensemble=ensemble
        )
        is_first_process = fit(fitting, work / digest, job.hardware, show_progress=store is None)
    if not is_first_process:
        return None
    if start:
        _average(model.network, start.network, job.keep)
    card = replace(card, command=job.command, scores=_test(model, job.recipe, fields.testing))
    if job.recipe.crops == "rescale":
        sides = [np.sqrt(open_field(folder).label.size) for folder in fields.learning]
        card = replace(card, pixel_m=round(card.pixel_m * float(np.median(sides)) / job.recipe.crop_px, 2))
    with staged(job.out.parent) as staging:
        save_model(Model(card, model.network), staging / job.out.name)
    shutil.rmtree(work, ignore_errors=True)
    return card


def _gather_simulated(job: Training, card: Card, store: Path) -> tuple[Card, Split[Path]]:
    """The card, told what it learns from, and the stored fields. The default network needs none."""
    if not card.trained_on.endswith(SIMULATED):
        card = _also_trained_on(card, SIMULATED)
    numbers = range(job.recipe.simulated_fields if card.paper else 0)
    folders = {store_simulated(job.seed, number, job.recipe.simulated_px, card, store): number for number in numbers}
    return card, split(list(folders), job.seed, id_of=lambda folder: str(folders[folder]))


def _gather_labelled(job: Training, card: Card, store: Path, tell: Callable[[str], None]) -> tuple[Card, Split[Path]]:
    """The card, told what it learns from, and the stored fields. Those that cannot be used are named and left out."""
    stored = {}
    refusals = []
    for entry in find_fields(job.data):
        try:
            folder = store_labelled(entry, card, store)
            if len(open_field(folder).days) <= job.recipe.ahead:
                raise NdsError("It has too few flights to forecast from.")
            stored[entry] = folder
        except NdsError as error:
            refusals.append(f"{entry.name} is left out. {error}")
    if not stored:
        raise NdsError(f"No field can be learned from. {refusals[0]}")
    groups = split_entries(list(stored), job.seed, learned=card.learned_fields)
    learning = [stored[entry] for entry in groups.learning]
    validating = [stored[entry] for entry in groups.validating]
    testing = [stored[entry] for entry in groups.testing]
    for refusal in refusals:
        tell(refusal)
    tell(f"Fields: {len(learning)} to learn from, {len(validating)} to validate, {len(testing)} to test.")
    learned = set(card.learned_fields)
    for entry in groups.learning + groups.validating:
        learned |= {entry.id, entry.label_digest}
    card = replace(_also_trained_on(card, f"{len(learning)} labelled fields"), learned_fields=tuple(sorted(learned)))
    card = replace(card, architecture=replace(card.architecture, blend=Blend()))  # real labels set the level
    return _suited(card, [open_field(folder).days for folder in learning]), Split(learning, validating, testing)


def _also_trained_on(card: Card, source: str) -> Card:
    return replace(card, trained_on=f"{card.trained_on}, then {source}" if card.trained_on else source)


def _suited(card: Card, seasons: list[tuple[int, ...]]) -> Card:
    """Horizons follow the archive's usual gap, and a paper's network takes no more flights than it will have had."""
    gaps = [gap for days in seasons for gap in np.diff(days)]
    if gaps:
        card = replace(card, horizon_days=tuple(round(ahead * np.median(gaps)) for ahead in card.aheads))
    if card.paper:
        flights = min(card.paper.flights, max(map(len, seasons)) - card.aheads[0])
        card = replace(card, paper=replace(card.paper, flights=flights))
    return card


def _average(network: nn.Module, start: nn.Module, keep: float) -> None:
    """Weights that lie between the two keep much of what each does well."""
    for learned, earlier in zip(network.state_dict().values(), start.state_dict().values(), strict=True):
        if learned.is_floating_point():
            learned.lerp_(earlier.to(learned.device), keep)


def _going_on(card: Card, start: Model) -> Model:
    model = Model.blank(card)
    model.network.load_state_dict(start.network.state_dict())
    return model


def _untrained(card: Card, recipe: Recipe) -> Model:
    try:
        return Model.untrained(card, pretrained_encoder=recipe.pretrained)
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
        counted = field.valid[-1] & ~np.isnan(field.label)
        return score(resized(probability, *field.label.shape), field.label == 1, counted)

    if not folders:
        return ()
    pooled = Score.pooled(test(open_field(folder)) for folder in folders)
    return Figure("Test fields", len(folders)), Figure("F1", round(pooled.f1, 3)), Figure("IoU", round(pooled.iou, 3))
