"""Job inputs from layers, with whatever the user set only in the project."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsMapLayer,
    QgsMultiBandColorRenderer,
    QgsProject,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Flight

AB_LINE_REACH_M = 100
METRES_PER_DEGREE = 110_500  # of latitude, at the least


def layer_file(layer: QgsRasterLayer | QgsVectorLayer) -> Path:
    """The file that a layer shows."""
    return Path(QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()).get("path") or "")


def table_file(layer: QgsVectorLayer | None) -> Path | None:
    """The file of a layer that has no shapes, in which the engine may find coordinates; None for any other layer."""
    if layer is None or layer.isSpatial():
        return None
    if not layer_file(layer).is_file():
        raise NdsError(f"{layer.name()} has neither shapes nor a file: save it as a CSV file, and use that.")
    return layer_file(layer).absolute()


def read_flight(layer: QgsRasterLayer, day: date | None = None) -> Flight:
    """A layer as a flight, with the CRS, gaps and bands that the project gives it."""
    if not layer.isValid():
        raise NdsError(f"The file of {layer.name()} is missing: repair its data source, or choose another layer.")
    if layer.providerType() != "gdal" or not Path(layer.source()).is_file():
        raise NdsError(
            f"{layer.name()} is not a plain file on this computer: right-click it, choose Export > Save As,"
            " and use the GeoTIFF that this makes."
        )
    provider = layer.dataProvider()
    crs = layer.crs().toWkt(Qgis.CrsWktVariant.Preferred) if layer.crs() != provider.crs() else ""
    gaps = (gap for band in range(1, layer.bandCount() + 1) for gap in provider.userNoDataValues(band))
    nodata = tuple(sorted({(gap.min(), gap.max()) for gap in gaps}))
    path = Path(layer.source()).absolute()
    return Flight((path,), day or temporal_date(layer), _shown_bands(layer), crs or None, nodata, layer.name())


def temporal_date(layer: QgsRasterLayer) -> date | None:
    """The day that the layer's temporal properties give."""
    timing = layer.temporalProperties()
    start = timing.fixedTemporalRange().begin()
    if timing.isActive() and timing.mode().name.startswith(("FixedTemporalRange", "FixedDateTime")) and start.isValid():
        return date(*start.date().getDate())
    return None


def save_part(layer: QgsVectorLayer, selected_only: bool, flight: Sequence[QgsRasterLayer], path: Path) -> Path:
    """Saves only what the layers of a flight reach of `layer`, so that a district is not copied."""
    if not layer.crs().isValid():
        raise NdsError(f"{layer.name()} has no coordinate system: set its CRS.")
    if selected_only and not layer.selectedFeatureCount():
        raise NdsError(f"Nothing is selected in {layer.name()}: select the field, or untick 'Selected'.")
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.onlySelectedFeatures = selected_only
    options.attributes = _own_columns(layer)
    apart = f"{layer.name() or 'What was drawn'} does not overlap {flight[0].name()}"
    try:
        to_layer = QgsCoordinateTransform(flight[0].crs(), layer.crs(), QgsProject.instance())
        options.filterExtent = to_layer.transformBoundingBox(_extent_of(flight))
    except QgsCsException:
        raise NdsError(f"{apart}: check the CRS of both.") from None
    if not QgsVectorLayer(str(_snapshot(layer, options, path))).featureCount():
        raise NdsError(f"{apart}: choose this field's {path.stem}, or none.")
    return path


def no_spray_near(layers: Iterable[QgsVectorLayer], field: QgsMapLayer, metres: float) -> tuple[str, ...]:
    """The shapes of all `layers` within about `metres` of `field`, as WKT in WGS84."""
    return tuple(sorted(_wkt(feature) for layer in layers for feature in features_near(layer, field, metres)))


def ab_line_near(layer: QgsVectorLayer, field: QgsMapLayer) -> str:
    """The layer's one line at `field`, or its one selected line, as WKT in WGS84."""
    lines = features_near(layer, field, AB_LINE_REACH_M, selected_only=layer.selectedFeatureCount() > 0)
    if len(lines) != 1:
        raise NdsError(f"{layer.name()} has {len(lines)} lines at this field: select its one AB line.")
    return _wkt(lines[0])


def features_near(
    layer: QgsVectorLayer, field: QgsMapLayer, metres: float, selected_only: bool = False
) -> list[QgsFeature]:
    """Those within about `metres` of the rectangle round `field`, in WGS84."""
    if not (layer.isValid() and layer.crs().isValid()):
        raise NdsError(f"{layer.name()} is missing or has no coordinate system: repair it, or choose another layer.")
    area = footprint(field).boundingBox()
    north = metres / METRES_PER_DEGREE
    east = north / math.cos(math.radians(area.center().y()))
    area = QgsRectangle(
        area.xMinimum() - east, area.yMinimum() - north, area.xMaximum() + east, area.yMaximum() + north
    )
    request = QgsFeatureRequest().setDestinationCrs(wgs84(), QgsProject.instance().transformContext())
    request.setFilterRect(area)
    return list(layer.getSelectedFeatures(request) if selected_only else layer.getFeatures(request))


def footprint(layer: QgsMapLayer) -> QgsGeometry:
    """The rectangle round a layer, in WGS84."""
    return in_wgs84(QgsGeometry.fromRect(layer.extent()), layer.crs())


def in_wgs84(shape: QgsGeometry, crs: QgsCoordinateReferenceSystem) -> QgsGeometry:
    """A copy of a shape that is in `crs`."""
    copy = QgsGeometry(shape)
    try:
        copy.transform(QgsCoordinateTransform(crs, wgs84(), QgsProject.instance()))
    except QgsCsException:
        raise NdsError("A layer lies nowhere on Earth in its coordinate system: set the right CRS.") from None
    return copy


def fingerprint(features: Iterable[QgsFeature]) -> str:
    """A digest that changes with any edit."""
    contents = sorted(bytes(feature.geometry().asWkb()) + _plain_values(feature) for feature in features)
    return hashlib.sha256(b"".join(contents)).hexdigest()[:16]


def save_layer(layer: QgsVectorLayer, path: Path) -> Path:
    """Saves the layer as it is shown, unsaved edits included."""
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.attributes = _own_columns(layer)
    return _snapshot(layer, options, path)


def _extent_of(tiles: Sequence[QgsMapLayer]) -> QgsRectangle:
    """In the CRS of the first."""
    extent = tiles[0].extent()
    for tile in tiles[1:]:
        to_first = QgsCoordinateTransform(tile.crs(), tiles[0].crs(), QgsProject.instance())
        extent.combineExtentWith(to_first.transformBoundingBox(tile.extent()))
    return extent


def _own_columns(layer: QgsVectorLayer) -> list[int]:
    """Without the id column, which split features share until they are saved."""
    return [index for index, field in enumerate(layer.fields()) if field.name().lower() != "fid"]


def _plain_values(feature: QgsFeature) -> bytes:
    """Alike in every version of QGIS, which differ in what stands for an empty value."""
    return repr([value if isinstance(value, str | int | float) else None for value in feature.attributes()]).encode()


def _shown_bands(layer: QgsRasterLayer) -> tuple[int, ...] | None:
    """1, 2, 3 is what QGIS shows when nobody has chosen, so it says nothing about the file."""
    renderer = layer.renderer()
    if not isinstance(renderer, QgsMultiBandColorRenderer):
        return None
    bands = (renderer.redBand(), renderer.greenBand(), renderer.blueBand())
    return bands if bands != (1, 2, 3) and min(bands) > 0 and len(set(bands)) == 3 else None


def _snapshot(layer: QgsVectorLayer, options: QgsVectorFileWriter.SaveVectorOptions, path: Path) -> Path:
    options.driverName = "GPKG"
    context = QgsProject.instance().transformContext()
    status, message, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(layer, str(path), context, options)
    if status != QgsVectorFileWriter.WriterError.NoError:
        raise NdsError(f"{layer.name()} could not be read ({message}): export it as a GeoPackage and use that.")
    return path


def wgs84() -> QgsCoordinateReferenceSystem:
    """The CRS in which jobs and records hold shapes."""
    return QgsCoordinateReferenceSystem("EPSG:4326")


def _wkt(feature: QgsFeature) -> str:
    shape = feature.geometry()
    shape.convertToStraightSegment()
    shape.get().dropMValue()
    shape.get().dropZValue()
    return str(shape.asWkt(9))
