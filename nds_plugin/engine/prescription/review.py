"""The last check of zones before they go to the machine: what is refused, what is asked, and what is said."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from nds_plugin.agronomy.causes import UNNAMED_NUTRIENT, nutrients_in
from nds_plugin.agronomy.severity import StressClass
from nds_plugin.agronomy.units import NITROGEN_UNITS
from nds_plugin.engine.analysis.field_marks import Verdicts, verdicts_for
from nds_plugin.engine.analysis.marks import ground_of, no_marks
from nds_plugin.engine.analysis.stress_map import RunMaps
from nds_plugin.engine.geo.vectors import Features, read_polygons, reproject
from nds_plugin.engine.prescription.gaps import with_gaps_closed
from nds_plugin.engine.prescription.history import earlier_doses
from nds_plugin.engine.prescription.origin import Origin, find_origin
from nds_plugin.engine.prescription.prescription import Prescription
from nds_plugin.engine.prescription.rates import classes_of, not_short
from nds_plugin.engine.prescription.staleness import (
    present_ground,
    require_guidance_kept,
    require_marks_followed,
    treated_outside,
)
from nds_plugin.engine.prescription.whole_boom import is_by_section, on_machine, widened
from nds_plugin.engine.prescription.zones_file import make_prescription, rates_without_unit, with_rate_column
from nds_plugin.jobs import zoning
from nds_plugin.jobs.errors import HighDoseError, NdsError, QuestionError
from nds_plugin.jobs.notices import ExportNotice, Notice, Question
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import ExportJob
from nds_plugin.records.field import Field, Guidance
from nds_plugin.records.log import next_number
from nds_plugin.records.run import PROBABILITY_FILE, RunFolder
from nds_plugin.records.zones import ZonesRecord

HIGH_NITROGEN_KG_HA = 200  # rescue doses are 35 to 80, and the optimum after a severe loss has been near 196
HIGH_PRODUCT_PER_HA = 500  # L or kg of an unknown product: about as much nitrogen, were it UAN or urea
SCOUTED_REACH_M = 20  # zones overhang the patch that a scout confirmed by up to a cell
NOTABLE_M2 = 50
AMPLE = 0.98  # a sufficiency that is typical of healthy crop


@dataclass(frozen=True)
class Review:
    """A prescription that nothing forbids, with what the user must hear or answer first."""

    prescription: Prescription
    origin: Origin
    notices: tuple[Notice, ...]
    questions: tuple[Notice, ...]
    next_number: int  # in the field's log, before that was read

    def require_answers(self, job: ExportJob) -> None:
        """Refuses an export whose questions have not all had a yes."""
        answered = {Question.HIGH_DOSE} if job.high_dose_confirmed else set()
        unanswered = tuple(question for question in self.questions if not question.is_a(*answered))
        if unanswered and not job.confirmed:
            is_high = any(question.is_a(Question.HIGH_DOSE) for question in unanswered)
            error = (HighDoseError if is_high else QuestionError)("Check that, or export all the same (--yes).")
            error.reasons = unanswered
            raise error


def review(job: ExportJob) -> Review:
    """Reads the job's zones, gives them their rates, and holds them against all that their field remembers."""
    name = (job.original or job.zones).name
    zones = with_rate_column(read_polygons(job.zones), job.rate_column, name)
    origin = find_origin(zones, *filter(None, (job.zones, job.original)))
    names = job.names.filled_from(origin.field.record.names) if origin.field else job.names
    in_metres = _in_metres(zones, origin)
    prescription = make_prescription(in_metres, name, job.rates, names)
    _require_a_class_for_each_rate(prescription, job.rates, origin.record)
    number = next_number(origin.field) if origin.field else 1
    verdicts = Verdicts(no_marks(prescription.zones.crs), ())
    if origin.run and origin.field:
        verdicts = verdicts_for(origin.run, origin.field, prescription.zones.crs)
        require_marks_followed(prescription, verdicts.marks, origin.record)
        require_guidance_kept(prescription, _guidance(origin.field, origin.record))
    remarks = []
    if is_by_section(prescription, zones, origin):
        if origin.record and (wide := widened(zones, origin, verdicts.marks)):
            prescription = make_prescription(wide, name, job.rates, names)
            remarks.append(ExportNotice.WIDENED(boom=origin.record.settings.boom_m))
        else:
            remarks.append(Question.BY_SECTION())
    if mapped := _mapped_ground(origin, prescription):
        prescription = with_gaps_closed(prescription, mapped)
        remarks += _on_extent(prescription, mapped, origin.field)
    is_unit_doubtful = job.is_unit_carried_over or job.rates.unit in NITROGEN_UNITS
    if is_unit_doubtful and (typed := rates_without_unit(zones)).any():
        highest = prescription.product.describe(float(typed.max()), prescription.unit)
        remarks.append(Question.UNIT_ASSUMED(rate=highest))
    remarks += _on_whereabouts(job.original or job.zones, origin)
    remarks += [*_on_rates(prescription), *_on_scouting(prescription, verdicts.marks), *verdicts.notices]
    remarks += on_machine(prescription, origin)
    remarks += _on_origin(prescription, origin)
    if not (origin.run and origin.run.record and origin.run.record.ahead):
        remarks += _on_sufficiency(classes_of(in_metres), verdicts.marks)
    questions = tuple(remark for remark in remarks if remark.is_a(*Question))
    notices = tuple(remark for remark in remarks if remark not in questions)
    return Review(prescription, origin, notices, questions, number)


def _in_metres(zones: Features, origin: Origin) -> Features:
    """In the run's own UTM zone if there is one, since marks are told apart by their coordinates."""
    return zones.to_crs(RunMaps(origin.run.path).crs) if origin.record and origin.run else zones.to_utm()


def _guidance(field: Field, record: ZonesRecord | None) -> Guidance:
    """A run that is its own field remembers none, so its zones are held to what they were drawn with."""
    return Guidance.of(record.settings, ()) if record and not field.name else field.record.guidance


def _require_a_class_for_each_rate(prescription: Prescription, rates: Rates, record: ZonesRecord | None) -> None:
    """Or some would be dropped without a word."""
    present = len(set(prescription.zones.columns["class"][prescription.is_stress]))
    if record and len(rates.stress) > (count := max(present, record.settings.class_count)):
        raise NdsError(f"Give the highest rate alone, or one for each class: {count}, not {len(rates.stress)}.")


def _mapped_ground(origin: Origin, prescription: Prescription) -> shapely.Geometry | None:
    """What our own zones covered when they were drawn."""
    if not (origin.is_ours and origin.run and (origin.run.path / PROBABILITY_FILE).exists()):
        return None
    maps = RunMaps(origin.run.path)
    return shapely.union_all(reproject(np.array(maps.fields), maps.crs, prescription.zones.crs))


def _on_extent(prescription: Prescription, mapped: shapely.Geometry, field: Field | None) -> Iterator[Notice]:
    gaps_ha = prescription.hectares(prescription.is_of(zoning.NO_ZONE))
    if gaps_ha * 10_000 >= NOTABLE_M2:
        yield Question.GAPS(size=gaps_ha)
    has_boundary = field is not None and field.record.boundary is not None  # which may have been corrected since
    outline = present_ground(field.record, prescription.zones.crs) if field and has_boundary else mapped
    if size := treated_outside(prescription, outline):
        yield Question.OUTSIDE_BOUNDARY(size=size)


def _on_rates(prescription: Prescription) -> Iterator[Notice]:
    rates = prescription.rates
    unit = prescription.unit
    highest = float(rates.max())
    nitrogen = prescription.product.nitrogen_kg_ha(unit)
    is_high = highest * nitrogen > HIGH_NITROGEN_KG_HA if nitrogen else highest * unit.metric > HIGH_PRODUCT_PER_HA
    if is_high:
        yield Question.HIGH_DOSE(rate=prescription.product.describe(highest, unit))
    unseen = prescription.is_of(zoning.UNSEEN) & prescription.is_treated
    if unseen.any():
        yield ExportNotice.UNSEEN_TREATED(size=prescription.hectares(unseen))
    if (unsure := prescription.is_of(zoning.UNSURE)).any():
        yield ExportNotice.UNSURE_LEFT(size=prescription.hectares(unsure))
    if (left := prescription.is_stress & ~prescription.is_treated).any():
        yield ExportNotice.STRESS_LEFT(size=prescription.hectares(left))
    lowest_on_stress = rates[prescription.is_stress & prescription.is_treated].min(initial=np.inf)
    healthy = prescription.is_of(zoning.HEALTHY) & (rates >= lowest_on_stress)
    if healthy.any():
        yield ExportNotice.HEALTHY_TREATED(size=prescription.hectares(healthy))


def _on_scouting(prescription: Prescription, marks: Features) -> Iterator[Notice]:
    chosen = prescription.is_stress & prescription.is_treated
    if not chosen.any():
        return
    treated = prescription.zones.geometries[chosen]

    def hectares_under(shape: shapely.Geometry) -> float:
        return float(shapely.area(shapely.intersection(treated, shape)).sum()) / 10_000

    total = prescription.hectares(chosen)
    scouted = hectares_under(ground_of(marks, stress=True).buffer(SCOUTED_REACH_M))
    if (total - scouted) * 10_000 >= NOTABLE_M2:
        yield ExportNotice.UNSCOUTED(size=total - scouted, total=total)
    ruled_out = hectares_under(ground_of(marks, stress=False))
    if ruled_out * 10_000 >= NOTABLE_M2:
        yield ExportNotice.RULED_OUT_TREATED(size=ruled_out)
    confirmed = marks.take(marks.columns["stress"] == 1)
    needs = list(map(nutrients_in, confirmed.columns["cause"]))
    for nutrient in sorted(set().union(*needs) - prescription.product.nutrients):
        size = hectares_under(shapely.union_all(confirmed.geometries[[nutrient in need for need in needs]]))
        if size:
            yield Question.NUTRIENT_NOT_HELD(
                size=size,
                nutrient="another nutrient" if nutrient == UNNAMED_NUTRIENT else nutrient,
                product=prescription.product.name or "the product",
            )


def _on_sufficiency(classes: list[StressClass], marks: Features) -> list[Notice]:
    measured = [grade.sufficiency for grade in classes if grade.sufficiency is not None]
    if measured and min(measured) >= AMPLE and not (marks.columns["stress"] == 1).any():
        return [Question.NONE_SHORT()]
    return not_short(classes)


def _on_newer_flights(run: RunFolder, field: Field) -> Iterator[Notice]:
    visits = []
    for folder in field.runs:
        with suppress(NdsError):  # a damaged run is no map to prefer
            visits.append(RunFolder.open(folder).visit)
    days = [visit.flown for visit in visits if visit.flown]
    if run.visit.flown and days and max(days) > run.visit.flown:
        yield Question.NEWER_FLIGHT(flown=str(run.visit.flown), newer=str(max(days)))


def _on_whereabouts(zones: Path, origin: Origin) -> Iterator[Notice]:
    if origin.is_lost:
        yield Question.RUN_LOST(zones=zones.name)
    elif not (origin.run and origin.field):
        yield ExportNotice.NO_FIELD()
    elif zones.resolve().parent != origin.run.path.resolve():
        yield ExportNotice.FIELD_ELSEWHERE(folder=str(origin.field.folder.resolve()))


def _on_origin(prescription: Prescription, origin: Origin) -> Iterator[Notice]:
    if origin.run and origin.field:
        yield from earlier_doses(prescription, origin.run, origin.field)
        yield from _on_newer_flights(origin.run, origin.field)
    if origin.run and (record := origin.run.record):
        is_confirmed = record.boundary or (origin.field and origin.field.record.boundary)
        at_base_rate = prescription.is_treated & ~prescription.is_stress
        if at_base_rate.any() and not is_confirmed:
            yield Question.OUTLINE_UNCONFIRMED(size=prescription.hectares(at_base_rate))
        if record.ahead:
            yield ExportNotice.FORECAST(days=record.days_ahead)
        yield from record.notices
