"""The commands that make and judge models."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.cli.terminal import progress_bar, require_extra
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.option import choice
from nds_plugin.jobs.results import Progress
from nds_plugin.lab.training.recipes import PRESETS, Recipe
from nds_plugin.records.staging import require_empty, require_new, staged
lazy from nds_plugin.lab.evaluation import comparison
lazy from nds_plugin.lab.evaluation.report import on_labelled, on_simulated
lazy from nds_plugin.lab.evaluation.sheet import Sheet
lazy from nds_plugin.lab.simulator import season
lazy from nds_plugin.lab.training import train as training
lazy from nds_plugin.lab.training.fit import Hardware
lazy from nds_plugin.lab.training.season_files import write_season
lazy from nds_plugin.lab.training.train import Training

app = typer.Typer()

PRECISIONS = ("32-true", "bf16-mixed", "16-mixed")
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same fields, and the same split.")]
Fields = Annotated[
    list[Path] | None,
    typer.Argument(
        help="The paper's dataset (zip or folder), or folders of GeoTIFF flights with a label; by default, simulated."
    ),
]
Steps = Annotated[int | None, typer.Option(min=1, help="Batches to learn from.", show_default="the preset's")]
Reduced = Annotated[bool, typer.Option("--reduced", help="A small network on small crops, for a CPU.")]
NoPretrained = Annotated[bool, typer.Option("--no-pretrained", help="Start the encoder from random weights.")]


@app.command()
def simulate(
    out: Annotated[Path, typer.Option(help="A new folder for the flights, boundary and label.")],
    seed: Seed = 0,
    size: Annotated[int, typer.Option(min=64, max=4000, help="Width and height, in pixels.")] = 1000,
    pixel: Annotated[float, typer.Option(min=0.1, max=10, help="Pixel size, in metres.")] = 0.5,
    healthy: Annotated[bool, typer.Option("--healthy", help="No stress, only its look-alikes.")] = False,
) -> None:
    """Write three flights of an invented field, with the truth about it."""
    require_empty(out)
    with staged(out) as staging, progress_bar() as report:
        report(Progress("Simulating a field", 0))
        write_season(season.simulate(seed, size=size, pixel_m=pixel, healthy=healthy), pixel, staging)
    typer.echo(f"Simulated flights: {out}")


@app.command()
def train(
    out: Annotated[Path, typer.Option(help="A new model file, ending in .safetensors.")],
    fields: Fields = None,
    preset: Annotated[str, typer.Option(help=f"One of {', '.join(PRESETS)}.")] = "default",
    steps: Steps = None,
    batch: Annotated[
        int | None, typer.Option(min=1, max=256, help="Crops in each.", show_default="the preset's")
    ] = None,
    seed: Seed = 0,
    start_from: Annotated[Path | None, typer.Option(help="A model to go on from, best with few fields.")] = None,
    keep: Annotated[float, typer.Option(min=0, max=1, help="The share of that model to average back in.")] = 0,
    distil: Annotated[
        list[Path] | None, typer.Option(help="Learn this model's answers. Repeat it to learn the mean of several.")
    ] = None,
    reduced: Reduced = False,
    no_pretrained: NoPretrained = False,
    devices: Annotated[int | None, typer.Option(min=1, help="How many GPUs.", show_default="all")] = None,
    precision: Annotated[str | None, typer.Option(help=f"One of {', '.join(PRECISIONS)}; mixed on a GPU.")] = None,
) -> None:
    """Train a model. Run the same command again to resume."""
    preset = choice("The preset", preset, PRESETS)
    precision = precision and choice("The precision", precision, PRECISIONS)
    if keep and not start_from:
        raise NdsError("--keep is a share of the model to go on from: give --start-from too.")
    require_new(out)
    require_extra("lightning", "train")
    recipe = _adjusted(PRESETS[preset], steps, reduced=reduced, pretrained=not no_pretrained)
    recipe = replace(recipe, batch=batch or recipe.batch)
    chosen = {
        "preset": None if preset == "default" else preset,
        "steps": recipe.steps,
        "batch": batch,
        "start-from": start_from,
        "keep": keep,
        "distil": distil,
        "reduced": reduced,
        "no-pretrained": no_pretrained,
    }
    command = _command("train", fields, seed, chosen)
    job = training.Training(
        out,
        recipe,
        data=tuple(fields or ()),
        seed=seed,
        start_from=start_from,
        command=command,
        hardware=Hardware(devices, precision),
        keep=keep,
        distil=tuple(distil or ()),
    )
    card = training.train(job, typer.echo)
    if card:
        typer.echo("".join(f"{figure.name}: {figure.value:g}. " for figure in card.scores) + f"Model: {out}")


@app.command()
def compare(
    out: Annotated[Path, typer.Option(help="A folder for the models.")],
    fields: Fields = None,
    only: Annotated[list[str] | None, typer.Option(help="Just this preset. Repeat it for more.")] = None,
    steps: Steps = None,
    seed: Seed = 0,
    reduced: Reduced = False,
    no_pretrained: NoPretrained = False,
) -> None:
    """Train every variant in the paper's tables, and print the tables. Run it again to resume."""
    papers = [name for name, recipe in PRESETS.items() if recipe.paper]
    presets = [choice("The preset", name, papers) for name in only or ()]
    require_extra("lightning", "train")
    command = _command("compare", fields, seed, {"steps": steps, "reduced": reduced, "no-pretrained": no_pretrained})
    job = Training(out, Recipe(), data=tuple(fields or ()), seed=seed, command=command, hardware=Hardware(devices=1))
    adjust = partial(_adjusted, steps=steps, reduced=reduced, pretrained=not no_pretrained)
    typer.echo(comparison.compare(job, adjust, only=presets, tell=typer.echo))


@app.command()
def evaluate(
    fields: Fields = None,
    model: Annotated[Path, typer.Option(help="A model file.", show_default="the shipped model")] = SHIPPED_MODEL,
    count: Annotated[int, typer.Option(min=1, help="How many stressed, and healthy, fields to simulate.")] = 100,
    test_split: Annotated[
        int | None, typer.Option(min=0, metavar="SEED", help="Only the fields that training with this seed holds back.")
    ] = None,
    sheet: Annotated[Path | None, typer.Option(help="A new PNG file, for pictures of the maps and labels.")] = None,
) -> None:
    """Score a model at probability 0.5, beside a vegetation index."""
    if sheet:
        require_new(sheet)
    if test_split is not None and not fields:
        raise NdsError("--test-split is for labelled fields: give their folder too.")
    pictures = Sheet(sheet)
    with progress_bar() as report:
        if fields:
            text = on_labelled(fields, model, pictures, report, test_seed=test_split)
        else:
            text = on_simulated(count, model, pictures, report)
    typer.echo(text)
    pictures.save()


def _adjusted(recipe: Recipe, steps: int | None, *, reduced: bool, pretrained: bool) -> Recipe:
    recipe = recipe.reduced() if reduced else recipe
    return replace(recipe, steps=steps or recipe.steps, pretrained=recipe.pretrained and pretrained)


def _command(verb: str, fields: list[Path] | None, seed: int, chosen: Mapping[str, object]) -> str:
    """For the card. It names files without their folders, since models get passed around."""
    words = ["nds", verb, *(place.absolute().name for place in fields or ())]
    for name, value in chosen.items():
        if value is True:
            words.append(f"--{name}")
        elif value:
            for each in value if isinstance(value, list) else [value]:
                words += [f"--{name}", each.name if isinstance(each, Path) else str(each)]
    return shlex.join([*words, "--seed", str(seed)])
