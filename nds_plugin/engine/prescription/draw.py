"""Drawing a run's zones from all that its field remembers, and recording in their file what that was."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.engine.analysis.field_marks import verdicts_for
from nds_plugin.engine.analysis.marks import digests
from nds_plugin.engine.analysis.numbering import numbered, numbered_in_field
from nds_plugin.engine.analysis.patches import find_patches
from nds_plugin.engine.analysis.stress_map import RunMaps, maps_of
from nds_plugin.engine.analysis.unsure import find_unsure
from nds_plugin.engine.geo.vectors import Features, write_polygons
from nds_plugin.engine.geo.wkt import from_wgs84, to_wgs84
from nds_plugin.engine.prescription.origin import zones_digest
from nds_plugin.engine.prescription.rates import not_short, with_rates
from nds_plugin.engine.prescription.zones import make_zones
from nds_plugin.jobs import options
from nds_plugin.jobs.codec import encode
from nds_plugin.jobs.measurement import Sufficiency, SufficiencyNotice
from nds_plugin.jobs.notices import FieldNotice
from nds_plugin.jobs.requests import ZonesJob
from nds_plugin.jobs.results import Zoning
from nds_plugin.jobs.zoning import ZoneSettings
from nds_plugin.records.field import Field, Guidance, field_of
from nds_plugin.records.run import STRESS_FILE, RunFolder, own_patches, own_unsure
from nds_plugin.records.zones import METADATA_KEY, ORIGINAL_COLUMN, ZonesRecord

NEAR_M = 2 * options.SETBACK.maximum  # no-spray areas that are farther from a field are not kept


def zone_again(job: ZonesJob, staging: Path) -> Zoning:
    """Draws further zones for a run, with their own patches if their threshold is not the run's."""
    run = RunFolder.open(job.out)
    maps = maps_of(run.path)
    field = field_of(run)
    path = staging / run.next_zones_name()
    if field.name and job.forget:
        with field.changing():
            field.forget(job.forget)
    if job.zoning.threshold == (run.record.zoning.settings.threshold if run.record else options.THRESHOLD.default):
        return draw_zones(job, run, field, maps, path)
    with ThreadPoolExecutor(1) as pool:
        finding = pool.submit(_write_findings, run, maps, job.zoning.threshold, path)
        zoning = draw_zones(job, run, field, maps, path)
        finding.result()
    return zoning


def _write_findings(run: RunFolder, maps: RunMaps, threshold: float, zones: Path) -> None:
    patches, unsure = _findings(maps, threshold, run.record.sufficiency if run.record else None)
    own_patches(zones).parent.mkdir()
    write_polygons(_numbered(patches, run, field_of(run)), own_patches(zones))
    if maps.is_measured:
        write_polygons(unsure, own_unsure(zones))


def _numbered(patches: Features, run: RunFolder, field: Field) -> Features:
    if field.name and field.patches_file.exists():
        return numbered_in_field(patches, field, are_current=False)
    return numbered(patches, run.path / STRESS_FILE)


@lru_cache(maxsize=1)  # neither depends on the marks or the machine
def _findings(maps: RunMaps, threshold: float, sufficiency: Sufficiency | None) -> tuple[Features, Features]:
    return find_patches(maps, threshold, sufficiency), find_unsure(maps, threshold)


def draw_zones(job: ZonesJob, run: RunFolder, field: Field, maps: RunMaps, path: Path) -> Zoning:
    """Writes zones to `path`, which will move into the run's folder. A named field remembers their guidance."""
    verdicts = verdicts_for(run, field, maps.crs)
    remembered = field.record.guidance
    settings = _settings(job, remembered.without(job.forget), maps)
    held = () if field.record.trial_run == run.id else remembered.strips
    drawing = make_zones(maps, settings, verdicts.marks, list(from_wgs84(held, maps.crs)))
    final_path = str(job.out.resolve() / path.name)
    rates = job.rates.filled(drawing.zoning.classes)
    zones = with_rates(drawing.zones, rates).labelled({ORIGINAL_COLUMN: final_path})
    record = ZonesRecord(
        run_id=run.id,
        path=final_path,
        settings=settings,
        marks=tuple(digests(verdicts.marks, "stress")),
        as_drawn=zones_digest(zones),
    )
    write_polygons(zones, path, layer="zones", layer_metadata={METADATA_KEY: encode(record)})
    if field.name:
        _remember(field, run, Guidance.of(settings, _as_wkt(drawing.strips, held, maps.crs)), is_trial=not held)
    notices = list(verdicts.notices)
    if job.rates.stress and not (run.record and run.record.ahead):
        notices += not_short(drawing.zoning.classes)
    if len(held) > len(drawing.strips):
        notices.append(FieldNotice.STRIPS_GIVEN_UP(count=len(held) - len(drawing.strips)))
    if settings.class_count > 1 and not maps.is_measured:
        notices.append(SufficiencyNotice.GRADED_BY_PROBABILITY())
    return replace(drawing.zoning, file=path.name, revision=field.record.revision, notices=tuple(notices))


def _settings(job: ZonesJob, guidance: Guidance, maps: RunMaps) -> ZoneSettings:
    rates = job.rates
    given = replace(job.zoning, classes=job.zoning.classes or len(rates.stress) or None)
    settings = guidance.applied_to(given).suited_to(len(rates.stress) + bool(rates.base))
    surroundings = shapely.box(*shapely.total_bounds(maps.fields)).buffer(NEAR_M, join_style="mitre")
    is_near = shapely.intersects(shapely.envelope(from_wgs84(settings.no_spray, maps.crs)), surroundings)
    near = [wkt for wkt, kept in zip(settings.no_spray, is_near, strict=True) if kept or wkt in guidance.no_spray]
    # One far area stays if there is no other, so that the result can say that none is near.
    return replace(settings, no_spray=tuple(near) or settings.no_spray[:1])


def _as_wkt(strips: list[shapely.Geometry], held: tuple[str, ...], crs: CRS) -> tuple[str, ...]:
    """Strips that were held keep their very text, so that rounding is not taken for a change."""
    texts = dict(zip(from_wgs84(held, crs), held, strict=True))
    return tuple(dict.fromkeys(texts.get(strip) or to_wgs84(np.array([strip]), crs)[0] for strip in strips))


def _remember(field: Field, run: RunFolder, guidance: Guidance, is_trial: bool) -> None:
    if guidance != field.record.guidance:
        with field.changing():
            field.revise(guidance=guidance, trial_run=run.id if is_trial else None)
