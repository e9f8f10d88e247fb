"""The commands that make and judge models."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.cli.terminal import progress_bar
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.results import Progress
from nds_plugin.jobs.staging import require_empty, staged

app = typer.Typer()

Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same fields.")]


@app.command()
def simulate(
    out: Annotated[Path, typer.Option(help="A new folder for the flights, boundary and label.")],
    seed: Seed = 0,
    size: Annotated[int, typer.Option(min=64, max=4000, help="Width and height, in pixels.")] = 1000,
    pixel: Annotated[float, typer.Option(min=0.1, max=10, help="Pixel size, in metres.")] = 0.5,
    healthy: Annotated[bool, typer.Option("--healthy", help="No stress, only its look-alikes.")] = False,
) -> list[Path]:
    """Write three flights of an invented field, with the truth about it."""
    from nds_plugin.engine.training.season_files import write_season
    from nds_plugin.engine.training.simulator import season

    require_empty(out)
    with staged(out) as staging, progress_bar() as report:
        report(Progress("Simulating a field", 0))
        names = write_season(season.simulate(seed, size=size, pixel_m=pixel, healthy=healthy), pixel, staging)
    typer.echo(f"Simulated flights: {out}")
    return [out / name for name in names]


@app.command()
def train(
    out: Annotated[Path, typer.Option(help="A new model file, ending in .safetensors.")],
    steps: Annotated[int, typer.Option(min=1, help="Batches to learn from.")] = 2500,
    seed: Seed = 0,
) -> None:
    """Train a model on simulated seasons. Run the same command again to resume."""
    if out.exists():
        raise NdsError(f"{out} already exists: choose a new name for the model.")
    if not find_spec("lightning"):
        raise NdsError("Training needs Lightning: install this package with its extra, as in pip install '.[train]'.")
    from nds_plugin.engine.training.fit import fit

    fit(out, steps, seed)
    typer.echo(f"Model: {out}")


@app.command()
def evaluate(
    fields: Annotated[
        list[Path] | None,
        typer.Argument(help="Folders of dated GeoTIFF flights with a label.tif; by default, simulated fields."),
    ] = None,
    model: Annotated[Path, typer.Option(help="A model file.", show_default="the shipped model")] = SHIPPED_MODEL,
    count: Annotated[int, typer.Option(min=1, help="How many stressed, and healthy, fields to simulate.")] = 100,
) -> None:
    """Score a model at probability 0.5."""
    from nds_plugin.engine.training import evaluation

    with progress_bar() as report:
        table = (
            evaluation.on_folders(fields, model, report) if fields else evaluation.on_simulated(count, model, report)
        )
    typer.echo(table)
