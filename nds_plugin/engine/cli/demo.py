"""The command that shows the whole job."""

from pathlib import Path
from typing import Annotated

import typer

from nds_plugin.engine.cli.terminal import export_zones, map_field, zone_field
from nds_plugin.engine.cli.training import simulate
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import ExportJob, Flight, MapJob, Names, ZonesJob
from nds_plugin.jobs.staging import free_stem
from nds_plugin.jobs.totals import Costs
from nds_plugin.jobs.units import Product

app = typer.Typer()

SEED, SIZE_PX, PIXEL_M = 4, 1000, 0.5
EXAMPLE_RATES = Rates((50,), "kg N/ha", product=Product.named("UAN 28"))


@app.command()
def demo(out: Annotated[Path | None, typer.Option(help="A new folder; by default, nds-demo here.")] = None) -> None:
    """Run the whole job on a simulated field."""
    from nds_plugin.engine.training.season_files import BOUNDARY_FILE

    out = (out or Path(free_stem("nds-demo", Path()))).absolute()
    simulate(out / "flights", SEED, SIZE_PX, PIXEL_M)
    flights = tuple(Flight((path,)) for path in sorted(out.glob("flights/20*.tif")))
    for ahead, name in enumerate(("detect", "predict")):
        typer.echo()
        map_field(MapJob(flights, out / name, ahead, out / "flights" / BOUNDARY_FILE))
    typer.echo()
    zones = zone_field(ZonesJob(out / "detect", rates=EXAMPLE_RATES))
    export_zones(ExportJob(zones, out / "sprayer", names=Names(field="demo")), Costs())
