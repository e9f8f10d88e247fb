"""Teach from end to end: a run's flights and marks in, a new model and an honest test of it out."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import shapely
import torch
from pyproj import CRS
from torch import Tensor

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.analysis.marks import read_marks
from nds_plugin.engine.imagery.stack import stack_flights
from nds_plugin.engine.models.correction import Correction
from nds_plugin.engine.models.files import Model, load_model, save_model
from nds_plugin.engine.models.network import StressNet
from nds_plugin.engine.stages import Stages
from nds_plugin.engine.teaching.lessons import Lesson, pack, read_lesson, unpack
from nds_plugin.engine.teaching.tuning import CHANNELS, fit_correction, flags, rehearsal
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.protocol import Workspace
from nds_plugin.jobs.requests import TeachJob
from nds_plugin.jobs.results import FIELD_FILE, MARKS_FILE, Comparison, Teaching, read_run
from nds_plugin.records.card import Card, Figure, reading_model
from nds_plugin.records.staging import require_new

FEWEST_TO_TEST, FOLDS = 6, 3
MOST_MARKS, MOST_FIELDS = 500, 100


def teach(job: TeachJob, workspace: Workspace, stages: Stages) -> Teaching:
    require_new(job.out / job.file)
    card, network, known = _starting_model(job)
    with stages.stage("Reading the marks", 0.3) as report:
        key, lesson, unusable = _lesson(job, card, network, workspace.cache, report)
    replaced = known.pop(key, None)  # the same marks, as they stood last time
    if len(known) >= MOST_FIELDS:
        raise NdsError(f"{card.name} has learned from {MOST_FIELDS} fields, the most that it can: start a new model.")
    earlier = list(known.values())
    with stages.stage("Going over what it knew", 0.3):
        rehearsed = rehearsal(network, card)
    with stages.stage("Learning", 0.4):
        before = network.correction or fit_correction([], rehearsed)
        network.correction = fit_correction([*earlier, lesson], rehearsed)
        unprimed = fit_correction(earlier, rehearsed) if replaced else before
        right = _test(lesson, unprimed, lambda kept: fit_correction([*earlier, kept], rehearsed))
    flagged = Comparison(*(float(flags(fit, lesson.unmarked).float().mean()) for fit in (before, network.correction)))
    marks, earlier_marks = len(lesson.verdicts), sum(len(other.verdicts) for other in earlier)
    origin = card.trained_on.partition(", then taught")[0]
    tested = {"Held-out marks right before": right.before, "Held-out marks right after": right.after} if right else {}
    taught = replace(
        card,
        name=job.name,
        trained_on=f"{origin}, then taught with {marks + earlier_marks} scouting marks",
        command=f"nds teach, from {card.name}",
        architecture=replace(card.architecture, taught_channels=CHANNELS),
        scores=tuple(Figure(name, round(share, 2)) for name, share in tested.items()),
    )
    save_model(Model(taught, network, pack(known | {key: lesson})), workspace.staging / job.file)
    return Teaching(
        job.file, card.name, marks, unusable, earlier_marks, right, flagged, len(replaced.verdicts) if replaced else 0
    )


def _starting_model(job: TeachJob) -> tuple[Card, StressNet, dict[str, Lesson]]:
    made_by, path = read_run(job.run).model, job.model or SHIPPED_MODEL
    if job.model is None and not made_by.startswith("simulated-"):
        raise NdsError(f"{job.run.name} was made with the model {made_by}: give its file, so that its marks are kept.")
    model = load_model(path)
    if not isinstance(model.network, StressNet) or model.card.aheads[0]:
        raise NdsError(
            f"{model.card.name} is one of the paper's networks, which cannot be taught: choose another model."
        )
    with reading_model(path):
        return model.card, model.network, unpack(model.lessons)


def _lesson(
    job: TeachJob, card: Card, network: StressNet, cache: Path, report: Callable[[float], None]
) -> tuple[str, Lesson, int]:
    """With a name for it that gives nothing away, and how many marks on the field could not be used."""
    run, labels = read_run(job.run), job.labels or job.run / MARKS_FILE
    if not labels.exists():
        raise NdsError(f"{labels} does not exist: check the path.")
    field = stack_flights(
        job.flights or run.flights, job.run / FIELD_FILE if run.boundary else None, card, cache, report
    )
    marks = read_marks(labels, CRS(field.grid.epsg), kind="")
    marks = marks.take(shapely.intersects(marks.geometries, shapely.box(*field.grid.bounds)))
    if len(marks.geometries) > MOST_MARKS:
        raise NdsError(f"{labels.name} has over {MOST_MARKS} marks on this field: keep the surest, or use nds train.")
    if not len(marks.geometries) or not (lesson := read_lesson(network, field, marks)):
        raise NdsError(f"{labels.name} has no marks on ground that the latest flight shows: mark some patches first.")
    source = run.flights, run.timings, labels.name  # no two runs take the same time
    return hashlib.sha256(repr(source).encode()).hexdigest()[:8], lesson, len(marks.geometries) - len(lesson.verdicts)


def _test(lesson: Lesson, before: Correction, fit: Callable[[Lesson], Correction]) -> Comparison | None:
    """The share of a mark's ground that is classed right, when a third of the marks at a time are held out.

    Both verdicts count alike, or a model that flags nothing would win wherever most marks rule out.
    """
    if len(lesson.verdicts) < FEWEST_TO_TEST or len(set(lesson.verdicts.tolist())) < 2:
        return None
    fold = lesson.verdicts.argsort(stable=True).argsort() % FOLDS  # so that each has both verdicts
    after = torch.zeros(lesson.marked.shape[:2], dtype=torch.bool)
    for number in range(FOLDS):
        after[fold == number] = flags(fit(lesson.keeping(fold != number)), lesson.marked[fold == number])

    def right(flagged: Tensor) -> float:
        found, raised = (float(flagged[lesson.verdicts == verdict].float().mean()) for verdict in (1, 0))
        return (found + 1 - raised) / 2

    return Comparison(right(flags(before, lesson.marked)), right(after))
