"""Progress bars and results on the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer
from rich import progress
from rich.console import Console

from nds_plugin.jobs.requests import ExportJob, MapJob, ZonesJob
from nds_plugin.jobs.results import Progress


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    console = Console(stderr=True)
    columns = (*progress.Progress.get_default_columns()[:3], progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda step: bar.update(task, description=step.stage, completed=step.fraction)


def map_field(job: MapJob) -> None:
    with progress_bar() as report:
        from nds_plugin.engine.pipeline import run

        result = run(job, report)
    order = ", ".join(f"{flight.name} ({flight.date or 'no date'})" for flight in result.flights)
    typer.echo(f"Flights, oldest first: {order}")
    for notice in result.notices:
        typer.echo(f"Note: {notice}")
    typer.echo(f"{result.summary}\n{result.zoning.summary}\nMaps and zones, made on the {result.device}: {job.out}")


def zone_field(job: ZonesJob) -> Path:
    with progress_bar() as report:
        from nds_plugin.engine.pipeline import run

        result = run(job, report)
    typer.echo(f"{result.summary}\nZones: {job.out / result.file}")
    return job.out / result.file


def export_zones(job: ExportJob) -> None:
    with progress_bar() as report:
        from nds_plugin.engine.pipeline import run

        result = run(job, report)
    typer.echo(f"{result.summary}\nSprayer file: {job.out / result.files[0]}")
