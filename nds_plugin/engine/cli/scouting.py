"""The commands that send a scout out, and take back what was found."""

from pathlib import Path
from typing import Annotated

import typer

from nds_plugin.agronomy.measures import METRIC, US, Measures
from nds_plugin.engine.cli.options import Given, with_options
from nds_plugin.engine.cli.terminal import do, say
from nds_plugin.jobs.option import build
from nds_plugin.jobs.scouting import MarkJob, ScoutJob

app = typer.Typer()

Acres = Annotated[bool, typer.Option("--acres", help="Give areas in acres, and not in hectares.")]
_NOTES = (
    "The QField package, GPX, KML or sheet that a scout filled in;"
    " or points or polygons with a 'stress' of 1 or 0, and perhaps a 'cause'."
)


@app.command()
def scout(
    run: Annotated[Path, typer.Argument(help="A folder that detect or predict made, or one of its zones files.")],
    out: Annotated[Path, typer.Option(help="The folder to write to. Nothing in it is replaced.")],
    acres: Acres = False,
) -> None:
    """Write what a scout takes along: a package for QField, GPX and KML points, and a sheet to fill in."""
    send_scout(run, out, US if acres else METRIC)


@app.command()
@with_options(MarkJob)
def mark(
    run: Annotated[Path, typer.Argument(help="A folder that detect or predict made.")],
    notes: Annotated[Path, typer.Argument(help=_NOTES)],
    given: Given,
    acres: Acres = False,
) -> None:
    """Give the run's field what scouts found. A point in a patch is a verdict on it, up to 100 m away."""
    measures = US if acres else METRIC
    marking = do(build(MarkJob, given, out=run, notes=notes))
    say(marking.notices, measures)
    typer.echo(marking.summary_in(measures))
    if marking.changed:
        typer.echo(f"Draw zones that follow them with: nds zones {run}")


def send_scout(run: Path, out: Path, measures: Measures) -> None:
    """Writes a scout's files, and prints what each is for."""
    scouting = do(ScoutJob(run, out, measures.area_unit))
    say(scouting.notices, measures)
    typer.echo("\n".join(scouting.lines(out)))
