"""Progress bars and results on the terminal. Areas are in acres where the rates are per acre."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import typer
from rich import progress
from rich.console import Console
from rich.table import Column, Table

from nds_plugin.agronomy.displays import DISPLAYS
from nds_plugin.agronomy.measures import METRIC, Measures
from nds_plugin.agronomy.severity import RULE_ORIGIN
from nds_plugin.agronomy.totals import Costs, Totals
from nds_plugin.agronomy.units import UNITS
from nds_plugin.jobs.errors import NdsError, QuestionError
from nds_plugin.jobs.notices import Notice
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import ExportJob, Job, MapJob, ZonesJob
from nds_plugin.jobs.results import Export, Progress, Run, Zoning
from nds_plugin.jobs.zoning import BASE_CLASSES, HEALTHY
lazy from nds_plugin.engine.pipeline import run


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    """Gives a function that moves the bar, which shows only on a terminal."""
    console = Console(stderr=True)
    columns = (*progress.Progress.get_default_columns()[:3], progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda step: bar.update(task, description=step.stage, completed=step.fraction)


def require_extra(module: str, extra: str) -> None:
    """Refuses to go on without a library that only the package's `extra` installs."""
    if not find_spec(module):
        raise NdsError(f"This needs {module}: install the package with its extra, as in pip install '.[{extra}]'.")


def do(job: Job) -> Any:
    """The job's result, made behind a progress bar."""
    with progress_bar() as report:
        return run(job, report)


def say(notices: Iterable[Notice], measures: Measures) -> None:
    """Prints each notice on a line."""
    for notice in notices:
        typer.echo(f"Note: {notice.text(measures)}")


def map_field(job: MapJob) -> None:
    """Detects or predicts, and prints what was found."""
    result: Run = do(job)
    order = ", ".join(f"{flight.name} ({flight.date or 'no date'})" for flight in result.flights)
    typer.echo(f"Flights, oldest first: {order}")
    say((*result.notices, *result.zoning.notices), METRIC)
    typer.echo(result.summary)
    if result.sufficiency:
        typer.echo(result.sufficiency.method)
    for effect in result.effects:
        typer.echo(effect.summary_in(METRIC))
    typer.echo(f"{result.zoning.summary}\nMaps and zones, made on the {result.device}: {job.out}")


def zone_field(job: ZonesJob) -> Path:
    """Draws zones, prints their areas and rates, and returns their file."""
    with _worded_for(job.rates) as measures:
        result: Zoning = do(job)
    say(result.notices, measures)
    typer.echo(result.summary_in(measures))
    if unit := job.rates.product_unit:
        rates = job.rates.filled(result.classes).by_class()
        for grade in result.classes:
            measured = "" if grade.sufficiency is None else f" at a sufficiency of {grade.sufficiency:.2f}"
            rate = job.rates.product.describe(rates[grade.name], unit)
            typer.echo(f"  {grade.name}: {rate} on {measures.area(grade.area_ha)}{measured}")
        if rates[HEALTHY]:
            typer.echo(f"  {', '.join(BASE_CLASSES)}: {job.rates.product.describe(rates[HEALTHY], unit)}")
        if len(job.rates.stress) < len(result.classes):
            typer.echo(RULE_ORIGIN)
    typer.echo(f"Zones: {job.out / result.file}")
    return job.out / result.file


def export_zones(job: ExportJob, costs: Costs) -> None:
    """Exports, asking any question if someone is there to answer, and prints the totals."""
    with _worded_for(job.rates) as measures:
        try:
            result: Export = do(job)
        except QuestionError as error:
            questions = " ".join(question.text(measures) for question in error.reasons)
            if not (sys.stdin.isatty() and typer.confirm(f"{questions} Export all the same?")):
                raise
            result = do(replace(job, confirmed=True))
    totals = result.totals
    _print_rates(totals)
    typer.echo("\n".join(totals.lines(costs)))
    say((*result.questions, *result.notices), totals.measures)
    typer.echo("\n".join(DISPLAYS[str(job.format)].instructions(totals.unit)))
    typer.echo(f"Sprayer file: {job.out / result.files[0]}")


@contextmanager
def _worded_for(rates: Rates) -> Iterator[Measures]:
    """Gives the measures that go with the rates, and puts any error in them."""
    measures = UNITS[rates.unit].measures if rates.unit else METRIC
    try:
        yield measures
    except NdsError as error:
        raise NdsError(error.text(measures)) from error


def _print_rates(totals: Totals) -> None:
    table = Table("Rate", Column("Area", justify="right"), Column("Product", justify="right"), box=None)
    for row in totals.table():
        table.add_row(*row)
    Console().print(table)
