"""Progress bars and results on the terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import typer
from rich import progress
from rich.console import Console

from nds_plugin.agronomy.displays import DISPLAYS
from nds_plugin.agronomy.totals import Costs
from nds_plugin.jobs.errors import HighDoseError, NdsError
from nds_plugin.jobs.rates import describe
from nds_plugin.jobs.requests import ExportJob, Job, MapJob, ZonesJob
from nds_plugin.jobs.results import Export, Progress, Run, Zoning


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    console = Console(stderr=True)
    columns = (*progress.Progress.get_default_columns()[:3], progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda step: bar.update(task, description=step.stage, completed=step.fraction)


def require_extra(module: str, extra: str) -> None:
    if not find_spec(module):
        raise NdsError(f"This needs {module}: install the package with its extra, as in pip install '.[{extra}]'.")


def do(job: Job) -> Any:
    with progress_bar() as report:
        from nds_plugin.engine.pipeline import run

        return run(job, report)


def map_field(job: MapJob) -> None:
    result: Run = do(job)
    order = ", ".join(f"{flight.name} ({flight.date or 'no date'})" for flight in result.flights)
    typer.echo(f"Flights, oldest first: {order}")
    for notice in result.notices:
        typer.echo(f"Note: {notice}")
    typer.echo(f"{result.summary}\n{result.zoning.summary}\nMaps and zones, made on the {result.device}: {job.out}")


def zone_field(job: ZonesJob) -> Path:
    result: Zoning = do(job)
    typer.echo(result.summary)
    if unit := job.rates.product_unit:
        for name, rate in job.rates.by_class().items():
            if rate:
                typer.echo(f"  {name}: {describe(rate, unit, job.rates.product)}")
    typer.echo(f"Zones: {job.out / result.file}")
    return job.out / result.file


def export_zones(job: ExportJob, costs: Costs) -> None:
    try:
        result: Export = do(job)
    except HighDoseError as error:
        if not (sys.stdin.isatty() and typer.confirm(f"{str(error).split(':')[0]}. Export it all the same?")):
            raise
        result = do(replace(job, high_dose_confirmed=True))
    rows = [f"  {rate:<32}{area:>12}{amount:>12}" for rate, area, amount in result.totals.table()]
    instructions = DISPLAYS[str(job.format)].instructions(result.totals.unit)
    typer.echo("\n".join([*rows, *result.totals.lines(costs), *result.notices, *instructions]))
    typer.echo(f"Sprayer file: {job.out / result.files[0]}")
