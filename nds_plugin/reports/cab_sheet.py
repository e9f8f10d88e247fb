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
from nds_plugin.jobs.results import Export, Run
from nds_plugin.jobs.zoning import CHECK, NO_SPRAY
from nds_plugin.layers.styles import CHECK_LOOK, NO_SPRAY_LOOK, blue
from nds_plugin.records.staging import free_stem, staged

LEFT = 15  # millimetres, on A4
WIDTH = 180
ROW = 5
MOST_ROWS = 9


def write_cab_sheet(job: ExportJob, export: Export, costs: Costs, run: Run) -> Path:
    """Writes a PDF beside the sprayer files, and returns it. Its map is of the rates that read back from them."""
    layout = QgsLayout(QgsProject.instance())
    layout.initializeDefaults()
    layout.pageCollection().page(0).setPageSize("A4", QgsLayoutItemPage.Orientation.Portrait)
    flights = ", ".join(str(flight.date or flight.name) for flight in run.flights)
    _text(layout, " / ".join(filter(None, vars(export.names).values())), QRectF(LEFT, 10, WIDTH, 9), 15)
    _text(layout, f"{run.title}. Flights: {flights}. Model: {run.model}.", QRectF(LEFT, 19, WIDTH, 9))
    rates = rates_layer(export)
    _map(layout, rates, QRectF(LEFT, 28, WIDTH, 120))
    top = _table(layout, export, 152) + 2
    display = DISPLAYS[str(job.format)]
    notices = [notice.text(export.totals.measures) for notice in (*export.questions, *export.notices)]
    how = [f"{display.name}: {export.files[0]}", *display.instructions(export.totals.unit)]
    _text(layout, "\n".join([*export.totals.lines(costs), *notices, "", *how]), QRectF(LEFT, top, WIDTH, 290 - top))
    name = f"{free_stem('cab_sheet', job.out)}.pdf"
    with staged(job.out) as staging:
        settings = QgsLayoutExporter.PdfExportSettings()
        settings.textRenderFormat = Qgis.TextRenderFormat.AlwaysText
        settings.exportMetadata = False
        settings.appendGeoreference = False
        exporter = QgsLayoutExporter(layout)
        status = exporter.exportToPdf(str(staging / name), settings)
        if status != QgsLayoutExporter.ExportResult.Success or b"%%EOF" not in (staging / name).read_bytes()[-32:]:
            raise OSError(exporter.errorMessage() or "the cab sheet was cut short")
    return job.out / name


def rates_layer(export: Export) -> QgsVectorLayer:
    """The export as its field logged it, coloured as the sheet's table is."""
    if export.logged is None:
        raise NdsError("There is no cab sheet, as these zones have no field to log them in.")
    layer = QgsVectorLayer(str(export.logged))
    looks = {NO_SPRAY: NO_SPRAY_LOOK, CHECK: CHECK_LOOK}
    symbols = {name: QgsFillSymbol.createSimple(look) for name, look in looks.items()}
    symbols |= {str(round(1000 * part.rate)): _fill(part.rate, export) for part in export.totals.areas}
    key = f"""if("class" IN ('{NO_SPRAY}', '{CHECK}'), "class", to_string(to_int(round(1000 * "rate"))))"""
    categories = [QgsRendererCategory(value, symbol, "") for value, symbol in symbols.items()]
    layer.setRenderer(QgsCategorizedSymbolRenderer(key, categories))
    return layer


def _fill(rate: float, export: Export) -> QgsFillSymbol:
    colour = blue(rate / export.totals.areas[0].rate).name() if rate else "white"
    return QgsFillSymbol.createSimple({"color": colour, "outline_color": "#505050", "outline_width": "0.1"})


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
    legend = "North is up. Red hatching is no-spray, and black hatching is a check strip."
    _text(layout, legend, QRectF(area.left() + 2, area.top() + 1, 150, ROW), 8)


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
    if len(rows) > MOST_ROWS:
        _text(layout, f"Lower rates not listed: {len(rows) - MOST_ROWS}.", QRectF(LEFT, top, WIDTH, ROW))
        top += ROW
    return top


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
