"""The commands that turn flights into a stress map."""

from pathlib import Path
from typing import Annotated

import typer

from nds_plugin.engine.cli.parsing import parse_flights
from nds_plugin.engine.cli.terminal import map_field
from nds_plugin.jobs import options
from nds_plugin.jobs.requests import MapJob

app = typer.Typer()

Flights = Annotated[
    list[str],
    typer.Argument(
        help="Three mosaics of one field; one or two also work. Each is FILE, FILE@R,G,B or RED+GREEN+BLUE."
    ),
]
NewRun = Annotated[Path, typer.Option(help="A new folder for the maps and zones.")]
Dates = Annotated[
    list[str] | None, typer.Option(metavar="D1 D2 D3", help="Each flight's date, if its metadata and name do not say.")
]
Boundary = Annotated[Path | None, typer.Option(help="Polygons of the field. Each is judged against itself.")]
Bands = Annotated[str | None, typer.Option(metavar="R,G,B", help="The numbers of the red, green and blue bands.")]
Crs = Annotated[str | None, typer.Option(help="A coordinate system to use in place of the files' own: EPSG:32616.")]
ModelFile = Annotated[Path | None, typer.Option(help="A model file to use instead of the shipped one.")]
Device = Annotated[str, typer.Option(help=f"One of {', '.join(options.DEVICES)}.")]


@app.command()
def detect(
    flights: Flights,
    out: NewRun,
    dates: Dates = None,
    boundary: Boundary = None,
    bands: Bands = None,
    crs: Crs = None,
    model: ModelFile = None,
    device: Device = "auto",
) -> None:
    """Map where the crop is short of nutrients in the latest flight."""
    map_field(MapJob(parse_flights(flights, dates, bands, crs), out, 0, boundary, model, device))


@app.command()
def predict(
    flights: Flights,
    out: NewRun,
    ahead: Annotated[int, typer.Option(help=options.AHEAD.help)] = int(options.AHEAD.default),
    dates: Dates = None,
    boundary: Boundary = None,
    bands: Bands = None,
    crs: Crs = None,
    model: ModelFile = None,
    device: Device = "auto",
) -> None:
    """Map where the crop will be short of nutrients one or two flights from now."""
    options.AHEAD.check(ahead)
    map_field(MapJob(parse_flights(flights, dates, bands, crs), out, ahead, boundary, model, device))
