"""The algorithms that run and teach the model."""

import re
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingOutputRasterLayer,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterRasterLayer,
)

from nds_plugin.jobs import options, results
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.parsing import parse_bands, parse_date
from nds_plugin.jobs.requests import MAX_FLIGHTS, MapJob, TeachJob
from nds_plugin.jobs.results import Run, Teaching
from nds_plugin.layers.inputs import read_flight, save_boundary, save_layer
from nds_plugin.layers.results import new_run_folder, run_outputs
from nds_plugin.processing.algorithm import Algorithm, Given, Outputs, load_on_completion
from nds_plugin.settings import measures
from nds_plugin.translation import tr

_NUMBERS = range(1, MAX_FLIGHTS + 1)
_POLYGONS, _POINTS = Qgis.ProcessingSourceType.VectorPolygon, Qgis.ProcessingSourceType.VectorPoint


class Detect(Algorithm):
    def displayName(self) -> str:
        return tr("Detect crop stress")

    def shortHelpString(self) -> str:
        return tr(
            "Maps where the crop is short of nutrients in the latest of three RGB flights; one or two also work. It"
            " compares a field with itself, so it cannot see a shortage that is even across the field. Water and"
            " disease also yellow a crop: scout before you treat."
        )

    def initAlgorithm(self, _: object = None) -> None:
        for number in _NUMBERS:
            flight = QgsProcessingParameterRasterLayer(
                f"FLIGHT_{number}", tr("Flight {0}").format(number), optional=number > 1
            )
            self.add(flight, tr("Dated flights are sorted by date. Undated ones are taken as oldest first."))
        boundary = QgsProcessingParameterFeatureSource("BOUNDARY", tr("Boundary"), [_POLYGONS], optional=True)
        self.add(boundary, tr("Polygons of the field. Each is judged against itself."))
        for number in _NUMBERS:
            self.add_text(
                f"DATE_{number}",
                tr("Date of flight {0}").format(number),
                tr("Like 2026-07-14, if its file does not say."),
                True,
            )
        self.add_text("BANDS", tr("Bands"), tr("The numbers of red, green and blue, like 3,2,1."), True)
        self.add_model(tr("A model file to use instead of the shipped one."))
        self.add_choice("DEVICE", tr("Device"), list(options.DEVICES), "auto", advanced=True)
        run = QgsProcessingParameterFolderDestination("OUTPUT", tr("Run"), optional=True, createByDefault=False)
        self.add(run, tr("A new folder. If it is skipped, one is made beside the project."))
        self.addOutput(QgsProcessingOutputRasterLayer("PROBABILITY", tr("Probability of stress")))
        self.addOutput(QgsProcessingOutputVectorLayer("PATCHES", tr("Stress patches"), _POLYGONS))
        self.addOutput(QgsProcessingOutputVectorLayer("ZONES", tr("Zones"), _POLYGONS))
        self.addOutput(QgsProcessingOutputNumber("STRESSED_HA", tr("Stressed hectares")))

    def make_job(self, given: Given, ahead: int = 0) -> MapJob:
        layers = {number: given.get("RasterLayer", f"FLIGHT_{number}") for number in _NUMBERS}
        for number, layer in layers.items():
            if layer is None and given.parameters.get(f"FLIGHT_{number}"):
                raise NdsError(self.invalidRasterError(given.parameters, f"FLIGHT_{number}"))
        layers = {number: layer for number, layer in layers.items() if layer is not None}
        dates = {number: parse_date(text) for number in layers if (text := given.text(f"DATE_{number}"))}
        flights = tuple(
            read_flight(layer, dates.get(number), parse_bands(given.text("BANDS"))) for number, layer in layers.items()
        )
        boundary = None
        if (outline := given.layer("BOUNDARY")) is not None:
            boundary = save_boundary(outline, False, layers[max(layers)], self.engine().scratch_folder())
        out = given.path("OUTPUT", "FileOutput") or new_run_folder(self.name())
        return MapJob(flights, out, ahead, boundary, given.path("MODEL"), given.text("DEVICE"))

    def conclude(
        self, job: MapJob, run: Run, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Outputs:
        order = ", ".join(f"{flight.name} ({flight.date or '?'})" for flight in run.flights)
        feedback.pushInfo(tr("Flights, oldest first: {0}").format(order))
        for notice in run.notices:
            feedback.pushWarning(notice.text(measures()))
        feedback.pushInfo(run.summary_in(measures()))
        load_on_completion(job.out, run_outputs(run), f"{run.title} ({job.out.name})", context)
        files = {
            "OUTPUT": "",
            "PROBABILITY": results.PROBABILITY_FILE,
            "PATCHES": results.STRESS_FILE,
            "ZONES": run.zoning.file,
        }
        return {**{name: str(job.out / file) for name, file in files.items()}, "STRESSED_HA": run.zoning.stressed_ha}


class Predict(Detect):
    def displayName(self) -> str:
        return tr("Predict crop stress")

    def shortHelpString(self) -> str:
        return tr("As Detect, but for one or two flights ahead.") + " " + super().shortHelpString()

    def initAlgorithm(self, _: object = None) -> None:
        super().initAlgorithm()
        self.add_number("AHEAD", options.AHEAD, whole=True)

    def make_job(self, given: Given, ahead: int = 0) -> MapJob:
        return super().make_job(given, given.get("Int", "AHEAD"))


class Teach(Algorithm):
    def displayName(self) -> str:
        return tr("Teach a model")

    def shortHelpString(self) -> str:
        return tr(
            "Makes a new model that has learned from what scouts found, and tests it on marks that it held out."
            " Unmarked ground counts as unknown. The model that it starts from is not changed."
        )

    def initAlgorithm(self, _: object = None) -> None:
        self.add_run()
        labels = QgsProcessingParameterFeatureSource("LABELS", tr("Marks"), [_POLYGONS, _POINTS], optional=True)
        self.add(labels, tr("Polygons or points whose 'stress' is 1 or 0; by default, the run's own marks."))
        self.add_model(tr("The model to go on from; by default, the shipped one."))
        self.add(QgsProcessingParameterFileDestination("OUTPUT", tr("New model"), f"{tr('Models')} (*.safetensors)"))

    def make_job(self, given: Given) -> TeachJob:
        out, layer = given.path("OUTPUT", "FileOutput") or Path(), given.layer("LABELS")
        labels = None
        if layer is not None:  # under its own name, by which the model tells one set of marks from another
            labels = save_layer(
                layer, self.engine().scratch_folder() / (re.sub(r"\W", "_", layer.name())[:60] + "_.gpkg")
            )
        return TeachJob(given.path("RUN") or Path(), out.parent, out.name, labels, given.path("MODEL"))

    def conclude(self, job: TeachJob, teaching: Teaching, _: object, feedback: QgsProcessingFeedback) -> Outputs:
        (feedback.pushInfo if teaching.is_better else feedback.pushWarning)(teaching.summary)
        return {"OUTPUT": str(job.out / job.file)}
