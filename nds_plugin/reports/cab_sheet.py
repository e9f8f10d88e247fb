"""One printed page for the cab: the map, where it came from, the rates and totals, and how to load it."""

from pathlib import Path

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsFillSymbol,
    QgsLayout,
    QgsLayoutExporter,
    QgsLayoutItem,
    QgsLayoutItemLabel,
    QgsLayoutItemMap,
    QgsLayoutItemPage,
    QgsLayoutItemScaleBar,
    QgsLayoutItemShape,
    QgsProject,
    QgsRendererCategory,
    QgsTextFormat,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QRectF

from nds_plugin.agronomy.displays import DISPLAYS
from nds_plugin.agronomy.totals import Costs
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import ExportJob
from nds_plugin.jobs.results import Export, read_run
from nds_plugin.jobs.zoning import NO_SPRAY
from nds_plugin.layers.styles import NO_SPRAY_LOOK, blue
from nds_plugin.records.staging import free_stem, staged

LEFT, WIDTH, ROW = 15, 180, 5  # millimetres, on A4
MOST_ROWS = 9


def write_cab_sheet(job: ExportJob, export: Export, costs: Costs, run_folder: Path) -> Path:
    run = read_run(run_folder)
    layout, zones = QgsLayout(QgsProject.instance()), _zones_by_rate(job, export)
    layout.initializeDefaults()
    layout.pageCollection().page(0).setPageSize("A4", QgsLayoutItemPage.Orientation.Portrait)
    flights = ", ".join(str(flight.date or flight.name) for flight in run.flights)
    _text(layout, " / ".join(filter(None, vars(job.names).values())) or "Prescription", QRectF(LEFT, 10, WIDTH, 9), 15)
    _text(layout, f"{run.title}. Flights: {flights}. Model: {run.model}.", QRectF(LEFT, 19, WIDTH, 9))
    _map(layout, zones, QRectF(LEFT, 28, WIDTH, 120))
    top = _table(layout, export, 152) + 2
    loading = DISPLAYS[str(job.format)]
    how = [f"{loading.name}: {export.files[0]}", *loading.instructions(export.totals.unit)]
    lines = [*export.totals.lines(costs), *export.notices, "", *how]
    _text(layout, "\n".join(lines), QRectF(LEFT, top, WIDTH, 290 - top))
    name = f"{free_stem('cab_sheet', job.out)}.pdf"
    with staged(job.out) as staging:
        settings = QgsLayoutExporter.PdfExportSettings()
        settings.textRenderFormat = Qgis.TextRenderFormat.AlwaysText
        settings.exportMetadata = settings.appendGeoreference = False
        if (
            QgsLayoutExporter(layout).exportToPdf(str(staging / name), settings)
            != QgsLayoutExporter.ExportResult.Success
        ):
            raise NdsError(f"The cab sheet could not be written to {job.out}: free some space.")
    return job.out / name


def _fill(rate: float, export: Export) -> QgsFillSymbol:
    colour = blue(rate / export.totals.areas[0].rate).name() if rate else "white"
    return QgsFillSymbol.createSimple({"color": colour, "outline_color": "#505050", "outline_width": "0.1"})


def _zones_by_rate(job: ExportJob, export: Export) -> QgsVectorLayer:
    """The very zones that were exported."""
    zones = QgsVectorLayer(str(job.zones))
    by_class = " ".join(f"WHEN \"class\" = '{name}' THEN {rate}" for name, rate in job.rates.by_class().items())
    rate = f'if("class" = \'{NO_SPRAY}\', -1, round(100 * coalesce("rate", CASE {by_class} END)))'
    categories = [
        QgsRendererCategory(round(100 * part.rate), _fill(part.rate, export), "") for part in export.totals.areas
    ]
    banned = QgsFillSymbol.createSimple(NO_SPRAY_LOOK)
    categories.append(QgsRendererCategory(-1, banned, ""))
    zones.setRenderer(QgsCategorizedSymbolRenderer(f"to_int({rate})", categories))
    return zones


def _map(layout: QgsLayout, zones: QgsVectorLayer, area: QRectF) -> None:
    view = _placed(layout, QgsLayoutItemMap(layout), area)
    view.setCrs(zones.crs())
    view.setLayers([zones])
    view.zoomToExtent(zones.extent().scaled(1.25))
    view.setFrameEnabled(True)
    scale = _placed(layout, QgsLayoutItemScaleBar(layout), QRectF(area.left() + 2, area.bottom() - 12, 40, 8))
    scale.setLinkedMap(view)
    scale.applyDefaultSize()
    scale.setTextFormat(_font(8))
    scale.setHeight(1)
    _text(layout, "North is up. Red hatching is no-spray.", QRectF(area.left() + 2, area.top() + 1, 100, ROW), 8)


def _table(layout: QgsLayout, export: Export, top: float) -> float:
    """Returns where it ends."""
    rows = list(zip(export.totals.areas, export.totals.table(), strict=True))
    for part, cells in rows[:MOST_ROWS]:
        swatch = _placed(layout, QgsLayoutItemShape(layout), QRectF(LEFT, top, 8, ROW - 1.2))
        swatch.setShapeType(QgsLayoutItemShape.Shape.Rectangle)
        swatch.setSymbol(_fill(part.rate, export))
        for left, cell in zip((11, 90, 125), cells, strict=True):
            _text(layout, cell, QRectF(LEFT + left, top, 75 if left < 90 else 35, ROW), 10)
        top += ROW
    if rows[MOST_ROWS:]:
        _text(layout, f"Lower rates not listed: {len(rows) - MOST_ROWS}.", QRectF(LEFT, top, WIDTH, ROW))
    return top + ROW * bool(rows[MOST_ROWS:])


def _text(layout: QgsLayout, text: str, area: QRectF, points: float = 9) -> None:
    label = _placed(layout, QgsLayoutItemLabel(layout), area)
    label.setText(text.replace("[%", "[\u200b%").replace("$CURRENT", "$\u200bCURRENT"))  # QGIS would evaluate these
    label.setTextFormat(_font(points))


def _font(points: float) -> QgsTextFormat:
    font = QgsTextFormat()
    font.setSize(points)
    return font


def _placed(layout: QgsLayout, item: QgsLayoutItem, area: QRectF) -> QgsLayoutItem:
    layout.addLayoutItem(item)
    item.attemptSetSceneRect(area)
    return item
