"""The algorithms that turn a stress map into zones and a sprayer file."""

import re
from dataclasses import replace
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingOutputFile,
    QgsProcessingOutputNumber,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterVectorLayer,
    QgsVectorLayer,
)

from nds_plugin.agronomy.displays import DISPLAYS, ISO_MAPS, ISO_VERSIONS
from nds_plugin.agronomy.totals import Costs
from nds_plugin.agronomy.units import UNITS, Product
from nds_plugin.jobs import options, results
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import ExportJob, Names, ZonesJob
from nds_plugin.jobs.zoning import ZoneSettings, needs_whole_boom
from nds_plugin.layers.inputs import ab_line_near, layer_file, no_spray_near, save_layer
from nds_plugin.layers.marks import marks_state
from nds_plugin.layers.results import zones_output
from nds_plugin.layers.runs import ZonesNote
from nds_plugin.processing.algorithm import Algorithm, Given, Outputs, load_on_completion
from nds_plugin.settings import measures
from nds_plugin.translation import tr

_SHAPES = Qgis.ProcessingSourceType
_ZONE_NUMBERS = {
    "threshold": ("THRESHOLD", options.THRESHOLD),
    "min_area_ha": ("MIN_AREA", options.MIN_AREA),
    "margin_m": ("MARGIN", options.MARGIN),
    "setback_m": ("SETBACK", options.SETBACK),
}
_DOSE_NUMBERS = {
    "NITROGEN": options.NITROGEN,
    "DENSITY": options.DENSITY,
    "MIN_RATE": options.MIN_RATE,
    "MAX_RATE": options.MAX_RATE,
}


class _Dosing(Algorithm):
    def add_dose(self) -> None:
        self.add_text(
            "RATE", tr("Rate"), tr("On stressed ground. For classes, give one each, least certain first: 80; 120.")
        )
        self.add_choice("UNIT", tr("Unit"), list(UNITS), None)
        self.add_number("BASE_RATE", options.BASE_RATE, unset=True)
        self.add_text("PRODUCT", tr("Product"), tr("UAN 28, UAN 32, Urea, or your own."))
        for name, option in _DOSE_NUMBERS.items():
            self.add_number(name, option, unset=True, advanced=True)

    def dose(self, given: Given) -> Rates:
        rates = [rate.strip() for rate in given.text("RATE").split(";")] if given.text("RATE") else []
        if not all(re.fullmatch(r"\d+(\.\d+)?", rate) for rate in rates):  # 1,200 could be one rate, two, or 1.2
            raise NdsError(
                tr("'{0}' is not a rate: write it like 120 or 12.5, with ; between classes.").format(given.text("RATE"))
            )
        nitrogen, density, lowest, highest = map(given.number, _DOSE_NUMBERS)
        product = Product.named(given.text("PRODUCT"), nitrogen, density)
        return Rates(
            tuple(map(float, rates)), given.text("UNIT") or None, given.number("BASE_RATE"), product, lowest, highest
        )


class Zones(_Dosing):
    def displayName(self) -> str:
        return tr("Draw zones")

    def shortHelpString(self) -> str:
        return tr(
            "Draws zones that your machine can drive, following the run's scouting marks, into a new file in the run."
            " A probability is not a dose: every rate is yours."
        )

    def initAlgorithm(self, _: object = None) -> None:
        self.add_run()
        self.add_dose()
        self.add_number("BOOM", options.BOOM)
        self.add_number("SECTION", options.SECTION)
        self.add_number("HEADING", options.HEADING, unset=True)
        line = QgsProcessingParameterFeatureSource("AB_LINE", tr("AB line"), [_SHAPES.VectorLine], optional=True)
        self.add(line, tr(options.AB_LINE_HELP))
        banned = QgsProcessingParameterMultipleLayers(
            "NO_SPRAY", tr("No-spray layers"), _SHAPES.VectorAnyGeometry, optional=True
        )
        self.add(banned, tr(options.NO_SPRAY_HELP))
        for name, option in _ZONE_NUMBERS.values():
            self.add_number(name, option, advanced=True)
        self.add_number("CHECK_STRIPS", options.CHECK_STRIPS, whole=True, advanced=True)
        self.addOutput(QgsProcessingOutputVectorLayer("ZONES", tr("Zones"), _SHAPES.VectorPolygon))
        self.addOutput(QgsProcessingOutputNumber("TREATED_HA", tr("Treated hectares")))

    def make_job(self, given: Given) -> ZonesJob:
        folder, rates, line = given.path("RUN") or Path(), self.dose(given), given.layer("AB_LINE")
        run, field = results.read_run(folder), QgsVectorLayer(str(folder / results.FIELD_FILE))
        banned, classes = given.get("LayerList", "NO_SPRAY"), max(1, len(rates.stress))
        if line is not None and given.number("HEADING") is not None:
            raise NdsError(tr("An AB line and a heading both set the driving direction: give one of them."))
        settings = ZoneSettings(
            boom_m=given.get("Double", "BOOM"),
            section_m=given.get("Double", "SECTION"),
            heading_deg=given.number("HEADING"),
            ab_line=None if line is None else ab_line_near(line, field),
            classes=classes,
            whole_boom=needs_whole_boom(classes, rates.base or 0),
            no_spray=no_spray_near(banned, field, given.get("Double", "SETBACK")),
            check_strips=given.get("Int", "CHECK_STRIPS"),
            **{setting: given.get("Double", name) for setting, (name, _) in _ZONE_NUMBERS.items()},
        )
        source = given.parameters.get("AB_LINE")
        source = source.source.staticValue() if isinstance(source, QgsProcessingFeatureSourceDefinition) else source
        line_id = None if line is None else str(source.id() if isinstance(source, QgsVectorLayer) else source)
        marks = marks_state(QgsVectorLayer(str(folder / results.MARKS_FILE)))
        self._note = ZonesNote(
            run.title, run.ahead > 0, run.zoning, line_id, tuple(layer.id() for layer in banned), marks
        )
        return ZonesJob(folder, settings, rates)

    def conclude(
        self, job: ZonesJob, zoning: results.Zoning, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Outputs:
        feedback.pushInfo(zoning.summary_in(measures()))
        load_on_completion(job.out, [zones_output(replace(self._note, zoning=zoning))], "", context)
        return {"ZONES": str(job.out / zoning.file), "TREATED_HA": zoning.treated_ha}


class Export(_Dosing):
    def displayName(self) -> str:
        return tr("Export a prescription")

    def shortHelpString(self) -> str:
        return tr(
            "Writes zones, or any polygons with a 'rate' column, as a file that a display can load, and reads it back"
            " to check it. The rates given here fill only the zones that have none. Nothing in the folder is replaced."
        )

    def initAlgorithm(self, _: object = None) -> None:
        self.add(QgsProcessingParameterVectorLayer("ZONES", tr("Zones"), [_SHAPES.VectorPolygon]))
        self.add_choice("FORMAT", tr("Display or format"), list(DISPLAYS), ExportJob.format)
        self.add_dose()
        for name, label in (("GROWER", tr("Grower")), ("FARM", tr("Farm")), ("FIELD", tr("Field"))):
            self.add_text(name, label)
        self.add_choice("ISO_MAP", tr("ISOXML map"), list(ISO_MAPS), ExportJob.iso_map, advanced=True)
        self.add_choice("ISO_VERSION", tr("ISOXML version"), list(ISO_VERSIONS), ExportJob.iso_version, advanced=True)
        self.add(QgsProcessingParameterBoolean("ZIP", tr("As one zip"), False), advanced=True)
        self.add(QgsProcessingParameterBoolean("HIGH_DOSE", tr("Allow an unusually high dose"), False), advanced=True)
        self.add(QgsProcessingParameterFolderDestination("OUTPUT", tr("USB stick or folder")))
        self.addOutput(QgsProcessingOutputFile("FILE", tr("Sprayer file")))
        self.addOutput(QgsProcessingOutputNumber("AMOUNT", tr("Product in all")))

    def make_job(self, given: Given) -> ExportJob:
        if (zones := given.get("VectorLayer", "ZONES")) is None:
            raise NdsError(self.invalidSourceError(given.parameters, "ZONES"))
        return ExportJob(
            save_layer(zones, self.engine().scratch_folder() / "zones.gpkg"),
            given.path("OUTPUT", "FileOutput") or Path(),
            given.text("FORMAT"),
            self.dose(given),
            Names(*map(given.text, ("GROWER", "FARM", "FIELD"))),
            layer_file(zones).parent if layer_file(zones).is_file() else None,
            given.text("ISO_MAP"),
            given.text("ISO_VERSION"),
            given.get("Boolean", "ZIP"),
            given.get("Boolean", "HIGH_DOSE"),
        )

    def conclude(self, job: ExportJob, export: results.Export, _: object, feedback: QgsProcessingFeedback) -> Outputs:
        for notice in export.notices:
            feedback.pushWarning(notice)
        rows = [f"{rate}: {area}, {amount}" for rate, area, amount in export.totals.table()]
        for line in (*rows, *export.totals.lines(Costs()), *DISPLAYS[str(job.format)].instructions(export.totals.unit)):
            feedback.pushInfo(line)
        return {"OUTPUT": str(job.out), "FILE": str(job.out / export.files[0]), "AMOUNT": export.totals.amount}
