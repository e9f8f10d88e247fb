"""The commands for more than one look at a field: teaching a model, and mapping a whole season."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from nds_plugin.engine.cli.maps import Bands, Dates
from nds_plugin.engine.cli.options import Given, with_options
from nds_plugin.engine.cli.parsing import parse_flights
from nds_plugin.engine.cli.terminal import do, progress_bar, require_extra
from nds_plugin.jobs import options
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.farm import BatchSettings, Ranking, RankJob
from nds_plugin.jobs.option import build
from nds_plugin.jobs.requests import TeachJob
from nds_plugin.records.card import MODEL_SUFFIX
lazy from nds_plugin.engine.batch.cluster import map_on_cluster
lazy from nds_plugin.engine.batch.local import FEW_FIELDS, map_locally
lazy from nds_plugin.engine.batch.parcels import read_parcels
lazy from nds_plugin.engine.batch.season import map_season
lazy from nds_plugin.engine.batch.table import read_table
lazy from nds_plugin.engine.batch.work import Work
lazy from nds_plugin.engine.imagery.cache import user_cache

app = typer.Typer()


@app.command()
def teach(
    run: Annotated[Path, typer.Argument(help="A folder that detect or predict made.")],
    out: Annotated[Path, typer.Option(help=f"A new model file, ending in {MODEL_SUFFIX}.")],
    labels: Annotated[
        Path | None,
        typer.Option(help="Polygons or points whose 'stress' is 1 or 0.", show_default="the field's marks"),
    ] = None,
    model: Annotated[Path | None, typer.Option(help="The model to go on from, which is not changed.")] = None,
) -> None:
    """Make a new model that has learned from what scouts found."""
    result = do(TeachJob(run, out.parent, out.name, labels, model))
    typer.echo(f"{result.summary}\nModel: {out}")


@app.command()
@with_options(BatchSettings)
def batch(
    fields: Annotated[
        Path, typer.Argument(help="A CSV table of field, flight, date and boundary; or, with --mosaic, a field layer.")
    ],
    out: Annotated[Path, typer.Option(help="A folder for the runs and the summary. Use it again to resume.")],
    given: Given,
    mosaic: Annotated[
        list[str] | None, typer.Option(help="A flight over some or all of the fields. Repeat it for each.")
    ] = None,
    dates: Dates = None,
    name_column: Annotated[str | None, typer.Option(help="Of the layer.", show_default="field, or name")] = None,
    ahead: Annotated[int, typer.Option(help="0 detects; 1 or 2 forecast that many flights ahead.")] = 0,
    bands: Bands = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask cluster whose workers see the same paths.")] = None,
) -> None:
    """Map many fields, and rank them, the worst first. Only fields whose inputs have changed are mapped again."""
    if not mosaic and (dates or name_column):
        raise NdsError("--dates and --name-column go with --mosaic: a table has its own columns for them.")
    if scheduler:
        require_extra("distributed", "batch")
    model = options.MODEL.parse(given["model"])
    settings = build(BatchSettings, given, out=out.absolute(), ahead=ahead, model=model and model.absolute())
    if mosaics := parse_flights(mosaic or [], dates, bands, None, Path.cwd()):
        works = read_parcels(RankJob(**vars(settings), parcels=fields, flights=mosaics, name_column=name_column or ""))
    else:
        works = read_table(fields, bands)
    ranking = _share_out(works, settings, scheduler)
    typer.echo("\n".join([*ranking.problems, ranking.summary, f"Summary, also as CSV: {settings.out / ranking.file}"]))


def _share_out(works: list[Work], settings: BatchSettings, scheduler: str | None) -> Ranking:
    """With no `scheduler`, no port is opened."""
    with progress_bar() as report, user_cache() as cache:
        if not scheduler:
            return map_season(works, settings, cache, report, map_locally if len(works) > FEW_FIELDS else None)
        return map_season(works, settings, None, report, partial(map_on_cluster, scheduler=scheduler))
