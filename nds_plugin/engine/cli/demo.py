"""The commands that show that everything works."""

from pathlib import Path
from typing import Annotated

import typer

from nds_plugin.agronomy.products import Product
from nds_plugin.agronomy.totals import Costs
from nds_plugin.engine.cli.terminal import do, export_zones, map_field, zone_field
from nds_plugin.engine.doctor import examine
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import ExportJob, Flight, MapJob, SampleJob, ZonesJob
from nds_plugin.records.staging import free_stem

app = typer.Typer()

EXAMPLE_RATES = Rates((50,), "kg N/ha", product=Product("UAN 28"))


@app.command()
def demo(out: Annotated[Path | None, typer.Option(help="A new folder; by default, nds-demo here.")] = None) -> None:
    """Run the whole job on a simulated field."""
    out = (out or Path(free_stem("nds-demo", Path()))).absolute()
    sample = do(SampleJob(out / "flights"))
    typer.echo(f"Simulated flights: {out / 'flights'}")
    flights = tuple(Flight((out / "flights" / name,)) for name in sample.flights)
    boundary = out / "flights" / sample.boundary
    for ahead, name in enumerate(("detect", "predict")):
        typer.echo()
        map_field(MapJob(flights, out / name, ahead, boundary, field=out / "field", field_name="demo"))
    typer.echo()
    zones = zone_field(ZonesJob(out / "detect", rates=EXAMPLE_RATES))
    export_zones(ExportJob(zones, out / "sprayer"), Costs())


@app.command()
def doctor() -> None:
    """Check the libraries and run the model, and say what is wrong."""
    diagnosis = examine()
    typer.echo("\n".join(diagnosis.lines))
    if diagnosis.problem:
        raise NdsError(diagnosis.problem)
