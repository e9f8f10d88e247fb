"""The commands that take a field from flights to a sprayer file."""

from pathlib import Path
from typing import Annotated

import typer

from nds_plugin.engine.cli.spelling import parse_flights
from nds_plugin.engine.cli.terminal import export_zones, map_field, zone_field
from nds_plugin.jobs import options
from nds_plugin.jobs.requests import ExportJob, Flight, MapJob, Rates, ZoneSettings, ZonesJob
from nds_plugin.jobs.staging import free_stem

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
Crs = Annotated[str | None, typer.Option(help="The flights' coordinate system, if the files lack it: EPSG:32616.")]
ModelFile = Annotated[Path | None, typer.Option(help="A model file to use instead of the shipped one.")]
Device = Annotated[str, typer.Option(help=f"One of {', '.join(options.DEVICES)}.")]
Rate = Annotated[float | None, typer.Option(help=options.RATE.help)]
BaseRate = Annotated[float, typer.Option(help=options.BASE_RATE.help)]
Unit = Annotated[str | None, typer.Option(help=f"The unit of the rates: {', '.join(options.UNITS)}.")]
Product = Annotated[str, typer.Option(help="The product's name, for the record.")]

DEMO_SEED = 0
DEMO_SIZE_PX, DEMO_PIXEL_M = 1000, 0.5
DEMO_RATES = Rates(120, "L/ha", product="Example only")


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


@app.command()
def zones(
    run: Annotated[Path, typer.Argument(help="A folder that detect or predict made.")],
    rate: Rate = None,
    unit: Unit = None,
    base_rate: BaseRate = options.BASE_RATE.default,
    product: Product = "",
    boom: Annotated[float, typer.Option(help=options.BOOM.help)] = options.BOOM.default,
    section: Annotated[float, typer.Option(help=options.SECTION.help)] = options.SECTION.default,
    heading: Annotated[float | None, typer.Option(help=options.HEADING.help)] = None,
    threshold: Annotated[float, typer.Option(help=options.THRESHOLD.help)] = options.THRESHOLD.default,
    min_area: Annotated[float, typer.Option(help=options.MIN_AREA.help)] = options.MIN_AREA.default,
    whole_boom: Annotated[bool | None, typer.Option("--whole-boom/--by-section", help=options.WHOLE_BOOM_HELP)] = None,
) -> None:
    """Draw zones for your machine, with your rates, into a new file in the run."""
    settings = ZoneSettings(
        threshold, boom, section, heading, min_area, base_rate > 0 if whole_boom is None else whole_boom
    )
    zone_field(ZonesJob(run, settings, Rates(rate, unit, base_rate, product)))


@app.command()
def export(
    zones: Annotated[Path, typer.Argument(help="Any polygon file with a column named rate.")],
    out: Annotated[Path, typer.Option(help="The folder or USB stick to write to. Nothing in it is replaced.")],
    format: Annotated[str, typer.Option(help=f"One of {', '.join(options.FORMATS)}.")] = options.FORMATS[0],
    unit: Unit = None,
    rate: Annotated[float | None, typer.Option(help="The rate for stress zones that have none yet.")] = None,
    product: Product = "",
    name: Annotated[str, typer.Option(help="What to call the files.")] = ExportJob.name,
) -> None:
    """Write zones as a prescription that a sprayer's display can load."""
    export_zones(ExportJob(zones, out, format, Rates(rate, unit, product=product), name))


@app.command()
def demo(out: Annotated[Path | None, typer.Option(help="A new folder; by default, nds-demo here.")] = None) -> None:
    """Run the whole job on a simulated field."""
    from nds_plugin.engine.cli.training import simulate
    from nds_plugin.engine.training.season_files import BOUNDARY_FILE

    out = (out or Path(free_stem(Path(), "nds-demo"))).absolute()
    flights = tuple(Flight((path,)) for path in simulate(out / "flights", DEMO_SEED, DEMO_SIZE_PX, DEMO_PIXEL_M))
    for ahead, name in enumerate(("detect", "predict")):
        typer.echo()
        map_field(MapJob(flights, out / name, ahead, out / "flights" / BOUNDARY_FILE))
    typer.echo()
    export_zones(ExportJob(zone_field(ZonesJob(out / "detect", rates=DEMO_RATES)), out / "sprayer", name="demo"))
