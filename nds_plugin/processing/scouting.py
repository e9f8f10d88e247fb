"""The algorithms that send a scout out, and take back what was found."""

from pathlib import Path

from qgis.core import (
    Qgis,
    QgsProcessingFeedback,
    QgsProcessingOutputFile,
    QgsProcessingOutputFolder,
    QgsProcessingOutputNumber,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterFolderDestination,
)

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.option import build
from nds_plugin.jobs.scouting import Marking, MarkJob, Scouting, ScoutJob
from nds_plugin.layers.inputs import layer_file, save_layer
from nds_plugin.processing.algorithm import Algorithm, Outputs, warn
from nds_plugin.processing.parameters import Given
from nds_plugin.settings import measures
from nds_plugin.translation import tr

_SHAPES = [Qgis.ProcessingSourceType.VectorPoint, Qgis.ProcessingSourceType.VectorPolygon]


class Scout(Algorithm):
    """nds:scout."""

    def displayName(self) -> str:
        """As the toolbox lists it."""
        return tr("Pack for a scout")

    def shortHelpString(self) -> str:
        """What it does."""
        return tr(
            "Writes the places to visit as a package for QField, as GPX and KML points, and as a sheet to fill in."
            " Nothing in the folder is replaced."
        )

    def initAlgorithm(self, _: object = None) -> None:
        """Declares the parameters and outputs."""
        self.add_run()
        self.add(QgsProcessingParameterFolderDestination("OUTPUT", tr("Folder")))
        self.addOutput(QgsProcessingOutputFile("PACKAGE", tr("QField package")))
        self.addOutput(QgsProcessingOutputFile("SHEET", tr("Sheet")))

    def make_job(self, given: Given) -> ScoutJob:
        """In the user's units."""
        return ScoutJob(given.path("RUN") or Path(), given.path("OUTPUT", "FileOutput") or Path(), measures().area_unit)

    def conclude(self, job: ScoutJob, scouting: Scouting, _: object, feedback: QgsProcessingFeedback) -> Outputs:
        """Says what each file is for."""
        warn(scouting.notices, feedback)
        feedback.pushInfo("\n".join(scouting.lines(job.out)))
        return {
            "OUTPUT": str(job.out),
            "PACKAGE": str(job.out / scouting.package),
            "SHEET": str(job.out / scouting.sheet),
        }


class Mark(Algorithm):
    """nds:mark."""

    def displayName(self) -> str:
        """As the toolbox lists it."""
        return tr("Mark what scouts found")

    def shortHelpString(self) -> str:
        """What it does."""
        return tr(
            "Gives the run's field a mark for each note, which then holds for all its runs, and keeps the notes, photos"
            " and lab values. A point in a patch is a verdict on it, up to 100 m away. Only ground whose cause is a"
            " nutrient, or is not given, is treated."
        )

    def initAlgorithm(self, _: object = None) -> None:
        """Declares the parameters and outputs."""
        self.add_run()
        file = QgsProcessingParameterFile("FILE", tr("What the scout sent"), optional=True)
        self.add(file, tr("The QField package, GPX, KML or sheet that was filled in."))
        notes = QgsProcessingParameterFeatureSource("NOTES", tr("Or a layer of notes"), _SHAPES, optional=True)
        self.add(notes, tr("Points or polygons with a 'stress' of 1 or 0, and perhaps a 'cause'."))
        self.add_options(MarkJob)
        self.addOutput(QgsProcessingOutputFolder("OUTPUT", tr("Run")))
        self.addOutput(QgsProcessingOutputNumber("MARKS", tr("Marks changed")))

    def make_job(self, given: Given) -> MarkJob:
        """A layer goes to the engine as a file too."""
        notes = given.path("FILE")
        layer = given.layer("NOTES")
        original = None
        if layer is not None:
            if notes:
                raise NdsError(tr("Both a file and a layer of notes were given: give one at a time."))
            notes = save_layer(layer, self.engine().scratch_folder() / "notes.gpkg")
            source = given.get("VectorLayer", "NOTES")
            original = layer_file(source) if source is not None and layer_file(source).is_file() else None
        return build(MarkJob, given.values(MarkJob), out=given.path("RUN"), notes=notes, original=original)

    def conclude(self, job: MarkJob, marking: Marking, _: object, feedback: QgsProcessingFeedback) -> Outputs:
        """Gives the run back, so that a model can draw its zones next."""
        warn(marking.notices, feedback)
        feedback.pushInfo(marking.summary_in(measures()))
        return {"OUTPUT": str(job.out), "MARKS": marking.changed}
