import sys

import pytest

from nds_plugin.jobs.requests import InspectJob, MapJob
from nds_plugin.worker.engine import Engine
from nds_plugin.worker.environment import clean_environment
from nds_plugin.worker.process import CancelledError
from tests.fields import flights
from tests.plugin.conftest import engine_python, wait_for


def detect(activity, paths, out):
    results = []
    activity.start("Detect", lambda: MapJob(flights(paths), out), lambda job, result: results.append(result))
    return results


def test_the_worker_stays_warm_through_results_and_refusals(engine, activity, paths, tmp_path):
    workers = set()
    for name, chosen, succeeds in (("a", paths, True), ("b", [tmp_path / "absent.tif"], False), ("c", paths, True)):
        results = detect(activity, chosen, tmp_path / name)
        wait_for(lambda: activity.task is None)
        assert bool(results) == succeeds == (tmp_path / name).exists()
        workers.add(engine.worker.process.pid)
    assert len(workers) == 1


def test_an_abandoned_job_reports_and_leaves_nothing(engine, activity, paths, tmp_path):
    engine.worker.stop()  # a warm one could finish first
    results = detect(activity, paths, tmp_path / "run")
    wait_for(lambda: engine.worker.process)
    activity.leave_project()
    wait_for(lambda: engine.worker.process is None and not any(tmp_path.iterdir()))
    assert not results


def test_a_check_that_is_given_up_leaves_the_worker_warm_and_fit_for_the_next(engine, paths, tmp_path):
    def check(name, report, is_cancelled):
        return engine.work(InspectJob(flights(paths), tmp_path / name))(report, is_cancelled)

    check("warming", lambda _: None, lambda: False)
    worker = engine.worker.process
    heard = []
    with pytest.raises(CancelledError):
        check("given up", heard.append, lambda: bool(heard))
    inspection = check("next", lambda _: None, lambda: False)
    assert (engine.worker.process, inspection.problem) == (worker, None)
    assert all((tmp_path / "next" / flight.thumbnail).exists() for flight in inspection.flights)
    assert not (tmp_path / "given up").exists()


def test_the_worker_exits_when_qgis_is_gone(engine, activity, paths, tmp_path):
    detect(activity, paths, tmp_path / "run")
    wait_for(lambda: "Starting" not in activity.bar.format())
    worker = engine.worker.process
    worker.stdin.close()
    assert worker.wait(60) == 0
    wait_for(lambda: activity.task is None)


def test_a_python_that_is_bare_old_or_gone_is_named(activity, paths, tmp_path, monkeypatch):
    engine_python("-m", "venv", "--without-pip", tmp_path / "bare")
    python = tmp_path / "bare" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    faults = {
        python: "No module named 'torch'",
        sys.executable: "a newer Python in the variable",
        "gone": "no longer there",
    }
    for interpreter, message in faults.items():
        monkeypatch.setenv("NDS_PYTHON", str(interpreter))
        detect(activity, paths, tmp_path / "run")
        wait_for(lambda: activity.task is None)
        assert message in activity.message.plain


def test_qgis_own_libraries_are_kept_from_the_worker(monkeypatch, tmp_path):
    for name in ("PYTHONHOME", "PROJ_LIB", "GDAL_DATA", "OSGEO4W_ROOT", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    variables = clean_environment()
    assert not {"PYTHONHOME", "PYTHONPATH", "PROJ_LIB", "GDAL_DATA"} & variables.keys()
    assert (variables["PATH"], variables["CUDA_VISIBLE_DEVICES"]) == ("", str(tmp_path))


def test_a_crash_is_given_with_its_code_and_is_not_blamed_on_memory(engine, activity, paths, tmp_path):
    engine.worker.stop()
    detect(activity, paths, tmp_path / "run")
    wait_for(lambda: engine.worker.process)
    engine.worker.process.terminate()
    wait_for(lambda: activity.task is None)
    assert "with the code" in activity.message.plain


def test_resampled_flights_outlast_qgis(paths, tmp_path, monkeypatch, qgis_app):
    monkeypatch.setenv("NDS_CACHE", str(tmp_path / "cache"))
    engine = Engine()
    engine.work(InspectJob(flights(paths), tmp_path / "checked"))(lambda _: None, lambda: False)
    engine.close()
    assert len(list(tmp_path.glob("cache/reduced-flights/*.tif"))) == len(paths)
