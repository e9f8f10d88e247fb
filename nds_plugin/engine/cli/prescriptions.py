"""The commands that turn a stress map into zones and a sprayer file."""

from pathlib import Path
from typing import Annotated, Any

import typer

from nds_plugin.agronomy.displays import DISPLAYS, ISO_MAPS, ISO_VERSIONS
from nds_plugin.agronomy.totals import Costs
from nds_plugin.agronomy.units import PRODUCTS, UNITS, Product
from nds_plugin.engine.cli.terminal import do, export_zones, zone_field
from nds_plugin.jobs import options
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import ExportJob, Names, ScoutJob, ZonesJob
from nds_plugin.jobs.zoning import ZoneSettings, needs_whole_boom

app = typer.Typer()

SCOUTING = "scouting"


def _help(option: options.Option | str, panel: str | None = None) -> Any:
    return typer.Option(help=option if isinstance(option, str) else option.help, rich_help_panel=panel)


Rate = Annotated[list[float] | None, _help(f"{options.RATE.help} Repeat it for classes, least certain first.", "Dose")]
Unit = Annotated[str | None, _help(f"One of {', '.join(UNITS)}.", "Dose")]
BaseRate = Annotated[float | None, _help(options.BASE_RATE, "Dose")]
ProductName = Annotated[str, _help(f"{', '.join(product.name for product in PRODUCTS)}, or your own.", "Dose")]
Nitrogen = Annotated[float | None, _help(options.NITROGEN, "Dose")]
Density = Annotated[float | None, _help(options.DENSITY, "Dose")]
MinRate = Annotated[float | None, _help(options.MIN_RATE, "Machine")]
MaxRate = Annotated[float | None, _help(options.MAX_RATE, "Machine")]
WholeBoom = Annotated[
    bool | None, typer.Option("--whole-boom/--by-section", help=options.WHOLE_BOOM_HELP, rich_help_panel="Machine")
]


@app.command()
def zones(
    run: Annotated[Path, typer.Argument(help="A folder that detect or predict made.")],
    rate: Rate = None,
    unit: Unit = None,
    base_rate: BaseRate = None,
    product: ProductName = "",
    nitrogen: Nitrogen = None,
    density: Density = None,
    boom: Annotated[float, _help(options.BOOM, "Machine")] = options.BOOM.default,
    section: Annotated[float, _help(options.SECTION, "Machine")] = options.SECTION.default,
    heading: Annotated[float | None, _help(options.HEADING, "Machine")] = None,
    ab_line: Annotated[Path | None, _help(options.AB_LINE_HELP, "Machine")] = None,
    whole_boom: WholeBoom = None,
    min_rate: MinRate = None,
    max_rate: MaxRate = None,
    classes: Annotated[int | None, _help(options.CLASSES)] = None,
    threshold: Annotated[float, _help(options.THRESHOLD)] = options.THRESHOLD.default,
    min_area: Annotated[float, _help(options.MIN_AREA)] = options.MIN_AREA.default,
    margin: Annotated[float, _help(options.MARGIN)] = options.MARGIN.default,
    no_spray: Annotated[list[Path] | None, _help(f"{options.NO_SPRAY_HELP} Repeat it for more files.")] = None,
    setback: Annotated[float, _help(options.SETBACK)] = options.SETBACK.default,
    check_strips: Annotated[int, _help(options.CHECK_STRIPS)] = int(options.CHECK_STRIPS.default),
) -> None:
    """Draw zones for your machine, with your rates, into a new file in the run."""
    rates = Rates(tuple(rate or ()), unit, base_rate, Product.named(product, nitrogen, density), min_rate, max_rate)
    classes = max(1, len(rates.stress)) if classes is None else classes
    if ab_line and heading is not None:
        raise NdsError("--ab-line and --heading both set the driving direction: give one of them.")
    settings = ZoneSettings(
        threshold=threshold,
        boom_m=boom,
        section_m=section,
        heading_deg=heading,
        ab_line=_one_line(ab_line) if ab_line else None,
        classes=classes,
        whole_boom=needs_whole_boom(classes, base_rate or 0) if whole_boom is None else whole_boom,
        min_area_ha=min_area,
        margin_m=margin,
        no_spray=tuple(shape for path in no_spray or () for shape in _shapes(path)),
        setback_m=setback,
        check_strips=check_strips,
    )
    zone_field(ZonesJob(run, settings, rates))


@app.command()
def export(
    zones: Annotated[Path, typer.Argument(help="Any polygon file with a column named rate; for scouting, a run.")],
    out: Annotated[Path, _help("The folder or USB stick to write to. Nothing in it is replaced.")],
    format: Annotated[str, _help(f"One of {', '.join(DISPLAYS)}, {SCOUTING}.")] = str(ExportJob.format),
    iso_map: Annotated[str, _help(f"For ISOXML, one of {', '.join(ISO_MAPS)}.")] = ExportJob.iso_map,
    iso_version: Annotated[str, _help(f"For ISOXML, {' or '.join(ISO_VERSIONS)}.")] = ExportJob.iso_version,
    zipped: Annotated[bool, typer.Option("--zip", help="Write one zip, as farm portals want.")] = False,
    grower: Annotated[str, _help("The grower's name.", "Names")] = "",
    farm: Annotated[str, _help("The farm's name.", "Names")] = "",
    field: Annotated[str, _help("The field's name, which also names the files.", "Names")] = "",
    rate: Rate = None,
    unit: Unit = None,
    base_rate: BaseRate = None,
    product: ProductName = "",
    nitrogen: Nitrogen = None,
    density: Density = None,
    yes: Annotated[bool, typer.Option("--yes", help="Allow an unusually high dose.", rich_help_panel="Dose")] = False,
    min_rate: MinRate = None,
    max_rate: MaxRate = None,
    tank: Annotated[float | None, _help(options.TANK, "Totals")] = None,
    price: Annotated[float | None, _help(options.PRICE, "Totals")] = None,
    flat_rate: Annotated[float | None, _help(options.FLAT_RATE, "Totals")] = None,
    crop_price: Annotated[float | None, _help(options.CROP_PRICE, "Totals")] = None,
) -> None:
    """Write zones as a prescription that a display can load, or patches as points to scout."""
    if format == SCOUTING:
        scouting = do(ScoutJob(zones if zones.is_dir() else zones.parent, out))
        typer.echo(f"{scouting.points} points to scout: {', '.join(str(out / file) for file in scouting.files)}")
        return
    rates = Rates(tuple(rate or ()), unit, base_rate, Product.named(product, nitrogen, density), min_rate, max_rate)
    job = ExportJob(zones, out, format, rates, Names(grower, farm, field), None, iso_map, iso_version, zipped, yes)
    if job.format != "isoxml" and (iso_map, iso_version) != (ExportJob.iso_map, ExportJob.iso_version):
        raise NdsError("--iso-map and --iso-version are for ISOXML: add --format isoxml.")
    export_zones(job, Costs(tank, price, flat_rate, crop_price))


def _shapes(path: Path) -> list[str]:
    from nds_plugin.engine.geo.vectors import read_features

    if shapes := [shape.wkt for shape in read_features(path).to_crs(4326).geometries]:
        return shapes
    raise NdsError(f"{path.name} holds no shapes: choose another file.")


def _one_line(path: Path) -> str:
    line, *others = _shapes(path)
    if others or "LINESTRING" not in line:
        raise NdsError(f"{path.name} must hold exactly one line: save this field's AB line as its own file.")
    return line
