"""Flights in the project: adding them, and finding a run's again though the project has moved."""

from dataclasses import replace
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsCoordinateTransform,
    QgsCsException,
    QgsLayerTreeGroup,
    QgsMapLayer,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)

from nds_plugin.jobs.requests import Flight
from nds_plugin.jobs.results import Run, SampleField
from nds_plugin.layers.inputs import layer_file
from nds_plugin.layers.runs import could_be_flight
from nds_plugin.layers.styles import style_boundary
from nds_plugin.translation import tr


def flight_layer(flight: Flight, run_layer: QgsMapLayer) -> QgsRasterLayer | None:
    """A run's flight as the project shows it, or else a new layer of it."""
    if shown := in_project(flight, run_layer):
        return shown
    return QgsRasterLayer(str(flight.files[0]), flight.name) if flight.files[0].exists() else None


def is_photo(layer: QgsRasterLayer) -> bool:
    """Whether QGIS draws it as the eye would see it, as it does an ordinary mosaic."""
    provider = layer.dataProvider()
    has_alpha = layer.bandCount() == 4 and provider.colorInterpretation(4) == Qgis.RasterColorInterpretation.AlphaBand
    return bool(layer.bandCount() == 3 + has_alpha and provider.dataType(1) == Qgis.DataType.Byte)


def show_flights(run: Run, run_layer: QgsMapLayer) -> None:
    """Adds beneath the results those of a run's flights that the project lacks. Only the latest is drawn."""
    root = QgsProject.instance().layerTreeRoot()
    for flight in reversed(run.flights):
        for file in flight.files:
            part = replace(flight, files=(file,), label=flight.label if len(flight.files) == 1 else "")
            if not in_project(part, run_layer) and (layer := flight_layer(part, run_layer)):
                add_beneath(layer, root)
                root.findLayer(layer).setItemVisibilityChecked(flight == run.flights[-1])


def add_sample(folder: Path, sample: SampleField) -> tuple[list[QgsRasterLayer], QgsVectorLayer]:
    """Adds the sample field in a group, the latest flight on top, and returns its flights and boundary."""
    flights = [QgsRasterLayer(str(folder / name), Path(name).stem) for name in reversed(sample.flights)]
    boundary = QgsVectorLayer(str(folder / sample.boundary), tr("Sample boundary"))
    style_boundary(boundary)
    if not QgsProject.instance().count():
        QgsProject.instance().setCrs(boundary.crs())
    group = QgsProject.instance().layerTreeRoot().insertGroup(0, tr("Sample field (simulated)"))
    for layer in (boundary, *flights):
        add_beneath(layer, group)
    return flights, boundary


def add_beneath(layer: QgsMapLayer, group: QgsLayerTreeGroup) -> None:
    """Adds a layer at the foot of a group."""
    group.addLayer(QgsProject.instance().addMapLayer(layer, False)).setExpanded(False)


def relocated(flight: Flight, run_layer: QgsMapLayer) -> Flight:
    """A run's flight, at the place where the project now has it."""
    layers = layers_of(flight, run_layer)
    return replace(flight, files=tuple(map(layer_file, layers))) if len(layers) == len(flight.files) else flight


def layers_of(flight: Flight, run_layer: QgsMapLayer) -> list[QgsRasterLayer]:
    """Those of a flight's bands or tiles that the project has."""
    found = (in_project(replace(flight, files=(file,)), run_layer) for file in flight.files)
    return [layer for layer in found if layer is not None]


def in_project(flight: Flight, run_layer: QgsMapLayer) -> QgsRasterLayer | None:
    """A flight's layer: by its path or, if that has gone, the one over this field whose path ends most like it."""
    path = flight.files[0]
    layers = [layer for layer in QgsProject.instance().mapLayers().values() if could_be_flight(layer)]
    if path.exists():
        return next((layer for layer in layers if layer_file(layer) == path), None)
    for depth in (1, 2, 3, 4):
        alike = [layer for layer in layers if layer_file(layer).parts[-depth:] == path.parts[-depth:]]
        over = [layer for layer in alike if covers(layer, run_layer)]
        if len(over) == 1:
            return over[0]
    return None


def covers(layer: QgsMapLayer, run_layer: QgsMapLayer) -> bool:
    """Whether the layer reaches the middle of the run's field."""
    try:
        field = QgsCoordinateTransform(run_layer.crs(), layer.crs(), QgsProject.instance()).transformBoundingBox(
            run_layer.extent()
        )
    except QgsCsException:
        return False
    return bool(layer.extent().contains(field.center()))
