"""Every job, from request to files. The dock, the command line and Python callers all come through here."""

from dataclasses import replace
from typing import overload

from nds_plugin.engine.analysis.change import write_change
from nds_plugin.engine.analysis.marking import mark
from nds_plugin.engine.batch.parcels import read_parcels
from nds_plugin.engine.batch.season import map_season
from nds_plugin.engine.doctor import examine
from nds_plugin.engine.export.deliver import deliver
from nds_plugin.engine.export.photos import write_photo
from nds_plugin.engine.export.report import gather
from nds_plugin.engine.export.scouting import write_scouting
from nds_plugin.engine.fields import boundary_of
from nds_plugin.engine.guard import guarded
from nds_plugin.engine.imagery.cache import user_cache
from nds_plugin.engine.inspection import date_flights, inspect
from nds_plugin.engine.mapping import make_map
from nds_plugin.engine.prescription.draw import zone_again
from nds_plugin.engine.sample import write_sample
from nds_plugin.engine.stages import Report, Stages
from nds_plugin.jobs import requests, results
from nds_plugin.jobs.protocol import Workspace
from nds_plugin.records.staging import require_empty, staged
lazy from nds_plugin.engine.teaching.teach import teach

__all__ = ["execute", "run"]


@overload
def run(job: requests.MapJob, report: Report = ...) -> results.Run: ...
@overload
def run(job: requests.RankJob, report: Report = ...) -> results.Ranking: ...
@overload
def run(job: requests.ZonesJob, report: Report = ...) -> results.Zoning: ...
@overload
def run(job: requests.MarkJob, report: Report = ...) -> results.Marking: ...
@overload
def run(job: requests.ExportJob, report: Report = ...) -> results.Export: ...
@overload
def run(job: requests.ScoutJob, report: Report = ...) -> results.Scouting: ...
@overload
def run(job: requests.InspectJob, report: Report = ...) -> results.Inspection: ...
@overload
def run(job: requests.TeachJob, report: Report = ...) -> results.Teaching: ...
@overload
def run(job: requests.Job, report: Report = ...) -> results.Result: ...
def run(job: requests.Job, report: Report = lambda progress: None) -> results.Result:
    """Does a job, and leaves its files in `job.out` only if all of it succeeds. `report` is told its progress."""
    with staged(job.out) as staging, user_cache() as cache:
        return execute(job, Workspace(staging, cache), report)


def execute(job: requests.Job, workspace: Workspace, report: Report) -> results.Result:
    """Does a job into the caller's staging folder."""
    with guarded(job.out, workspace):
        return _dispatch(job, workspace, Stages(report))


def _dispatch(job: requests.Job, workspace: Workspace, stages: Stages) -> results.Result:
    match job:
        case requests.DatesJob():
            return date_flights(job.flights)
        case requests.InspectJob():
            with boundary_of(job, workspace.staging) as boundary:
                return inspect(replace(job, boundary=boundary), workspace, stages)
        case requests.MapJob():
            return make_map(job, workspace, stages)
        case requests.RankJob():
            return map_season(read_parcels(job), job, workspace.cache, stages.report)
        case requests.ZonesJob():
            with stages.stage("Drawing zones", 1):
                return zone_again(job, workspace.staging)
        case requests.MarkJob():
            return mark(job)
        case requests.ExportJob():
            with stages.stage("Checking the prescription", 1):
                return deliver(job, workspace.staging)
        case requests.ScoutJob():
            with stages.stage("Packing for the scout", 1):
                return write_scouting(job, workspace)
        case requests.ReportJob():
            with stages.stage("Gathering the report", 1) as report:
                return gather(job, workspace, report)
        case requests.PhotoJob():
            return write_photo(job, workspace)
        case requests.ChangeJob():
            return write_change(job, workspace.staging)
        case requests.TeachJob():
            return teach(job, workspace, stages)
        case requests.SampleJob():
            require_empty(job.out)
            return write_sample(workspace.staging)
        case requests.DoctorJob():
            return examine()
