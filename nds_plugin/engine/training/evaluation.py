"""Scores a model on labelled fields, through the same job that users run, or on a fixed set of simulated ones."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT

from nds_plugin.engine.arrays import Mask
from nds_plugin.engine.imagery.sequence import oldest_first
from nds_plugin.engine.imagery.source import opened
from nds_plugin.engine.inference.runner import Runner
from nds_plugin.engine.models.files import Model, load_model
from nds_plugin.engine.pipeline import run
from nds_plugin.engine.stages import Report
from nds_plugin.engine.training.samples import FIELD_PX, to_sample
from nds_plugin.engine.training.scores import Score, iou, score
from nds_plugin.engine.training.season_files import LABEL_FILE
from nds_plugin.engine.training.simulator.season import simulate
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.options import THRESHOLD
from nds_plugin.jobs.requests import MAX_FLIGHTS, Flight, MapJob
from nds_plugin.jobs.results import PROBABILITY_FILE, Progress

HELD_OUT = (0, 0, 0, 1)  # training seeds have three numbers, so these seasons are never trained on


def on_folders(folders: Sequence[Path], model: Path, report: Report) -> str:
    """Detection from a field's last three flights, and the forecast of the same label without the latest."""
    rows = [("Field", "Task", "IoU", "F1", "AP", "Patches found", "Falsely raised")]
    for number, folder in enumerate(folders):
        report(Progress("Scoring fields", number / len(folders)))
        for ahead, task in enumerate(("detect", "1 ahead")):
            if result := score_folder(folder, model, ahead):
                figures = f"{result.iou:.2f}", f"{result.f1:.2f}", f"{result.average_precision:.2f}"
                rows.append(
                    (folder.name, task, *figures, f"{result.found} of {result.patches}", f"{result.falsely_raised}")
                )
    return _table(rows)


def score_folder(folder: Path, model: Path, ahead: int) -> Score | None:
    """None if the folder has too few flights to forecast from."""
    flights = oldest_first([Flight((path,)) for path in sorted(folder.glob("*.tif")) if path.name != LABEL_FILE])
    if not flights or not (folder / LABEL_FILE).exists():
        raise NdsError(f"{folder} needs GeoTIFF flights and a {LABEL_FILE} that is 1 on stress and 0 on healthy crop.")
    if len(flights) <= ahead:
        return None
    with opened(folder / LABEL_FILE, LABEL_FILE) as dataset:
        label = dataset.read(1)
        grid = {name: dataset.profile[name] for name in ("crs", "transform", "width", "height")}
    with TemporaryDirectory() as out:
        run(MapJob(tuple(flights[: len(flights) - ahead][-MAX_FLIGHTS:]), Path(out), ahead, model=model))
        with (
            rasterio.open(Path(out, PROBABILITY_FILE)) as dataset,
            WarpedVRT(dataset, resampling=Resampling.bilinear, **grid) as on_label,
        ):
            return score(on_label.read(1), label == 1, np.isin(label, (0, 1)))


def on_simulated(count: int, model_file: Path, report: Report) -> str:
    model = load_model(model_file)
    flagged, truth, _ = map(np.stack, zip(*_simulated(model, count, False, report), strict=True))
    alarms = [answer[0].sum() / seen.sum() for answer, _, seen in _simulated(model, count, True, report)]
    rows: list[tuple[str, ...]] = [(f"{count} simulated fields, pooled", "IoU", "IoU of today's detection")]
    for horizon, days in enumerate(model.card.horizon_days):
        scores = (f"{iou(flagged[:, answer], truth[:, horizon]):.2f}" for answer in (horizon, 0))
        rows.append((f"in {days} days" if days else "now", *scores))
    healthy = f"{np.mean(alarms):.2%} of the area flagged, {max(alarms):.2%} on the worst"
    return f"{_table(rows)}\n\n{count} simulated healthy fields with variety blocks: {healthy}."


def _simulated(model: Model, count: int, healthy: bool, report: Report) -> Iterator[tuple[Mask, Mask, Mask]]:
    """What is flagged and what is true, both by horizon, and what was seen."""
    runner, card = Runner(model, "auto"), model.card
    for number in range(count):
        report(Progress("Scoring simulated fields", (healthy + number / count) / 2))
        seed = [*HELD_OUT, healthy, number]
        season = simulate(seed, size=FIELD_PX, pixel_m=card.pixel_m, horizon_days=card.horizon_days, healthy=healthy)
        colour, seen = to_sample(season).colour.numpy(), season.seen[-1]
        probability = runner.probability(colour[None], season.seen[None], list(season.days))[0]
        yield (probability >= THRESHOLD.default) & seen, season.stressed[-1] & seen, seen


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
