"""Logging a prescription in its field, and what the same ground has had before."""

import datetime
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely

from nds_plugin.engine.analysis.marks import joined
from nds_plugin.engine.geo.geopackage import replace_polygons
from nds_plugin.engine.geo.vectors import Features, intersecting, read_polygons
from nds_plugin.engine.prescription.prescription import Prescription
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.notices import ExportNotice, Notice, Question
from nds_plugin.records import log
from nds_plugin.records.field import Field
from nds_plugin.records.run import RunFolder

LEAST_OVERLAP_M2 = 30  # one cell of the usual machine


def earlier_doses(prescription: Prescription, run: RunFolder, field: Field, since: int = 1) -> Iterator[Notice]:
    """A question for each prescription that has treated this ground this season, from another flight.

    Those from the same flight are taken for other versions of this one, and the latest gets a notice.
    Only those from the number `since` on count.
    """
    entries = [entry for entry in log.read_log(field) if entry.is_applied and entry.number >= since]
    entries = [entry for entry in entries if entry.visit.shares_season_with(run.visit)]
    if not entries:
        return
    treated = prescription.zones.geometries[prescription.is_treated]
    has_named_a_version = False
    for entry in reversed(entries):
        is_version = entry.is_from_flight(run.id, run.visit)
        if is_version and has_named_a_version:
            continue
        ground = read_polygons(log.ground_file(field, entry.number)).to_crs(prescription.zones.crs).areas()
        ground = ground.take(ground.columns["rate"] > 0)
        earlier, current = intersecting(ground.geometries, treated)
        earlier, current = np.unique([earlier, current], axis=1)
        shared_m2 = shapely.area(shapely.intersection(ground.geometries[earlier], treated[current]))
        if shared_m2.sum() < LEAST_OVERLAP_M2:
            continue
        if is_version:
            has_named_a_version = True
            yield ExportNotice.SAME_FLIGHT(number=entry.number)
            continue
        rates = ground.columns["rate"][earlier][shared_m2 >= min(1, shared_m2.max())]
        yield Question.TREATED_BEFORE(
            size=shared_m2.sum() / 10_000,
            rates=entry.totals.rates_text(rates.min(), rates.max()),
            product=entry.totals.product.name or "product",
            number=entry.number,
            flight=str(entry.visit.flown or "an unknown date"),
        )


def log_export(
    prescription: Prescription, applied: Features, run: RunFolder, field: Field, *, format: str, file: Path, since: int
) -> Path:
    """Logs the rates that read back, beside the zones that get none, and returns that file.

    It is done before the files reach the stick: a dose that is logged in vain only raises a question.
    Entries from the number `since` on were made after the review, by another export at the same time.
    """
    untreated = prescription.zones.take(~prescription.is_treated)
    treated = applied.take(applied.columns["rate"] > 0)
    ground = joined(untreated, treated.labelled({"class": "treated"}))
    with field.changing():
        if any(dose.is_a(*Question) for dose in earlier_doses(prescription, run, field, since)):
            raise NdsError("Another prescription for this ground has just been exported: check the log, and try again.")
        number = log.next_number(field)
        path = log.ground_file(field, number)
        path.parent.mkdir(exist_ok=True)
        replace_polygons(ground, path, "rates")
        entry = log.Entry(
            number=number,
            exported=datetime.date.today(),
            run_id=run.id,
            visit=run.visit,
            format=format,
            file=str(file.absolute()),
            totals=prescription.add_up(applied),
        )
        log.write_entry(field, entry)
        if field.name:
            field.save(names=prescription.names, trial_run=None)
    return path.absolute()
