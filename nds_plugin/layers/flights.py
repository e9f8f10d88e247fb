"""Flights in the project: adding them, and finding a run's again though the project has moved."""

from dataclasses import replace
from pathlib import Path

from qgis.core import (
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
from nds_plugin.layers.styles import style_patches
from nds_plugin.translation import tr


def flight_layer(flight: Flight, run_layer: QgsMapLayer) -> QgsRasterLayer | None:
    """A layer of its own, styled as the project shows it."""
    if shown := _in_project(flight, run_layer):
        return shown.clone()
    return QgsRasterLayer(str(flight.files[0]), flight.name) if flight.files[0].exists() else None


def show_latest_flight(run: Run, run_layer: QgsMapLayer) -> None:
    """Beneath the results, unless the project has it already."""
    latest = run.flights[-1]
    if not _in_project(latest, run_layer) and (layer := flight_layer(latest, run_layer)):
        add_beneath(layer, QgsProject.instance().layerTreeRoot())


def add_sample(folder: Path, sample: SampleField) -> tuple[list[QgsRasterLayer], QgsVectorLayer]:
    """The latest flight on top."""
    flights = [QgsRasterLayer(str(folder / name), Path(name).stem) for name in reversed(sample.flights)]
    boundary = QgsVectorLayer(str(folder / sample.boundary), tr("Sample boundary"))
    style_patches(boundary)
    if not QgsProject.instance().count():
        QgsProject.instance().setCrs(boundary.crs())
    group = QgsProject.instance().layerTreeRoot().insertGroup(0, tr("Sample field (simulated)"))
    for layer in (boundary, *flights):
        add_beneath(layer, group)
    return flights, boundary


def add_beneath(layer: QgsMapLayer, group: QgsLayerTreeGroup) -> None:
    group.addLayer(QgsProject.instance().addMapLayer(layer, False)).setExpanded(False)


def relocated(flight: Flight, run_layer: QgsMapLayer) -> Flight:
    shown = len(flight.files) == 1 and _in_project(flight, run_layer)
    return replace(flight, files=(layer_file(shown),)) if shown else flight


def _in_project(flight: Flight, run_layer: QgsMapLayer) -> QgsRasterLayer | None:
    """By its path or, if that has gone, as the one layer over this field whose path ends most like it."""
    path = flight.files[0]
    layers = [layer for layer in QgsProject.instance().mapLayers().values() if could_be_flight(layer)]
    if path.exists():
        return next((layer for layer in layers if layer_file(layer) == path), None)
    for depth in (1, 2, 3, 4):
        alike = [layer for layer in layers if layer_file(layer).parts[-depth:] == path.parts[-depth:]]
        if len(over := [layer for layer in alike if _covers(layer, run_layer)]) == 1:
            return over[0]
    return None


def _covers(layer: QgsMapLayer, run_layer: QgsMapLayer) -> bool:
    try:
        field = QgsCoordinateTransform(run_layer.crs(), layer.crs(), QgsProject.instance()).transformBoundingBox(
            run_layer.extent()
        )
    except QgsCsException:
        return False
    return bool(layer.extent().contains(field.center()))
