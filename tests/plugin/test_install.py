"""Setting up the engine with the real uv, against a server on this computer.

Its one wheel lends the tested engine's libraries to the new one, so the model really runs there.
"""

import base64
import os
import platform
import shutil
import sys
import tarfile
import threading
import venv
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from qgis.core import QgsNetworkAccessManager
from qgis.PyQt.QtNetwork import QNetworkProxy

from nds_plugin.installer import host, install, runtime, uv
from nds_plugin.jobs.errors import DiskFullError, NdsError, remedy
from nds_plugin.jobs.requests import DoctorJob
from nds_plugin.settings import remember
from nds_plugin.ui.engine_panel import EnginePanel
from nds_plugin.worker.interpreter import remember_interpreter
from nds_plugin.worker.process import CancelledError
from tests.plugin.conftest import engine_python, wait_for

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-in for uv's release is a tar file")


class Files(SimpleHTTPRequestHandler):
    """It answers as a proxy too, for any host."""

    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Proxy-Authorization"]))
        self.path = urlsplit(self.path).path
        super().do_GET()

    def log_message(self, *_):
        pass


def write_wheel(folder, name, files, version="1"):
    folder.mkdir(parents=True, exist_ok=True)
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\n",
        "RECORD": "",
    }
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for file, contents in (
            files | {f"{name}-{version}.dist-info/{file}": text for file, text in about.items()}
        ).items():
            wheel.writestr(file, contents)
    return path


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    program = Path(shutil.which("uv"))
    release = root / f"uv-{uv.build_for_this_computer()}"
    with tarfile.open(release, "w:gz", compresslevel=0) as archive:
        archive.add(program, "uv-build/uv")
    write_wheel(root / "wheels", "uv", {"uv.data/scripts/uv": program.read_bytes()}, uv.VERSION)
    loan = engine_python("-c", "import sysconfig; print(sysconfig.get_path('purelib'))")
    shutil.copytree(root / "wheels", root / "simple/uv")
    shutil.copy(write_wheel(root / "simple/lent", "lent", {"lent.pth": loan}), root / "wheels")
    write_wheel(root / "simple/hollow", "hollow", {})
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=root))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield SimpleNamespace(root=root, server=server, address=f"http://127.0.0.1:{server.server_port}")
    server.shutdown()


@pytest.fixture
def plan(site, tmp_path, monkeypatch):
    site.server.asked = []
    (tmp_path / "pins.txt").write_text("lent==1")
    monkeypatch.setattr(install, "PINS", tmp_path / "pins.txt")
    monkeypatch.setattr(uv, "RELEASES", site.address)
    for name in ("UV_DEFAULT_INDEX", "PIP_INDEX_URL"):
        monkeypatch.setenv(name, f"{site.address}/simple")
    monkeypatch.setenv("UV_PYTHON_INSTALL_MIRROR", f"{site.address}/no-python-here")
    return host.plan_for(tmp_path / "Crop Stress é")


@pytest.fixture
def set_up(engine):
    def set_up(plan, is_cancelled=lambda: False):
        def examine(python):
            return engine.work(DoctorJob(engine.scratch_folder()), python)(lambda _: None, is_cancelled)

        return install.install(plan, examine, lambda _: None, is_cancelled)

    return set_up


def test_set_up_resumes_is_ready_only_when_the_model_runs_and_is_repaired_and_removed(plan, set_up, site):
    with pytest.raises(CancelledError):
        set_up(plan, lambda: any("/lent/" in path for path, _ in site.server.asked))
    python = set_up(plan)
    assert sum(path.startswith("/uv-") for path, _ in site.server.asked) == 1
    install.PINS.write_text("hollow==1")
    with pytest.raises(NdsError, match="No module named 'torch'"):
        set_up(plan)
    assert python.exists()  # a repair that fails leaves the engine that was there
    install.PINS.write_text("lent==1")
    assert set_up(plan).exists()
    assert not python.exists()
    (plan.home / "notes.txt").write_text("mine")
    assert install.remove(plan.home)
    assert [path.name for path in plan.home.iterdir()] == ["notes.txt"]


def test_a_folder_of_wheels_needs_no_network(plan, set_up, site):
    assert set_up(replace(plan, wheels=site.root / "wheels")).exists()
    assert not site.server.asked
    install.PINS.write_text("absent==1")
    with pytest.raises(NdsError, match=r"absent.*add the missing wheel"):
        set_up(replace(plan, wheels=site.root / "wheels"))


def test_a_uv_with_another_hash_is_never_run(plan, set_up, monkeypatch):
    monkeypatch.setitem(uv.HASHES, uv.build_for_this_computer(), "0")
    with pytest.raises(NdsError, match="not the one expected"):
        set_up(plan)
    assert not list(plan.home.rglob("uv"))


@pytest.mark.parametrize("kept", [0, 200, 100_000])
def test_a_release_that_arrives_damaged_is_passed_over_for_the_wheel(kept, plan, site):
    damaged = next(site.root.glob("uv-*")).read_bytes()[:kept]
    assert uv.fetch(plan.home / "uv", None, lambda *_: damaged, {}, lambda: None).exists()


def examined(panel):
    panel.examine()
    wait_for(lambda: panel.diagnosis)
    return panel.diagnosis


@pytest.mark.parametrize("is_ours", [True, False], ids=["set up by the last release", "the user's own"])
def test_an_engine_on_an_older_python_is_updated_by_one_click(is_ours, plan, engine, activity, tmp_path, monkeypatch):
    old = plan.home / "a" if is_ours else tmp_path / "own"
    venv.create(old, symlinks=True)  # on QGIS's Python
    remember("engine_home", str(plan.home))
    if is_ours:
        (plan.home / "in-use.txt").write_text("a")
        for name in ("uv-0.12.9", "python/cpython-3.12.12-linux-x86_64-gnu"):
            (plan.home / name).mkdir(parents=True)
    else:
        remember_interpreter(str(old / "bin/python"))
    monkeypatch.delenv("NDS_PYTHON")
    panel = EnginePanel(engine, activity)
    assert examined(panel).problem == (
        "The engine runs on Python 3.12, and this release needs 3.15:"
        " click Update the engine, under Raster > Crop Stress > Engine."
    )
    assert (panel.set_up.text(), panel.cuda.isChecked()) == ("Update the engine", False)
    panel.set_up.click()
    wait_for(lambda: not activity.is_busy and panel.diagnosis)
    assert (panel.diagnosis.problem, panel.set_up.text()) == (None, "Repair the engine")
    assert old.exists() != is_ours
    assert not [*plan.home.glob("uv-0.12*"), *plan.home.glob("python/cpython-3.12*")]


def test_an_update_keeps_the_graphics_card(engine, activity, tmp_path, monkeypatch):
    venv.create(tmp_path / "a", symlinks=True)
    (tmp_path / "in-use.txt").write_text("a")
    libraries = next(tmp_path.glob("a/lib/*/site-packages")) / "torch/lib"
    libraries.mkdir(parents=True)
    (libraries / "libtorch_cuda.so").touch()
    remember("engine_home", str(tmp_path))
    monkeypatch.delenv("NDS_PYTHON")
    panel = EnginePanel(engine, activity)
    examined(panel)
    assert panel.cuda.isChecked()


def test_qgis_proxy_is_used_with_its_login_and_its_password_is_never_shown(plan, set_up, site):
    manager = QgsNetworkAccessManager.instance()
    proxy = QNetworkProxy(QNetworkProxy.ProxyType.HttpProxy, "127.0.0.1", site.server.server_port, "jo", "p@ss word")
    manager.setFallbackProxyAndExcludes(proxy, [], [])
    try:
        plan = replace(plan, proxy=host.qgis_proxy())
    finally:
        manager.setFallbackProxyAndExcludes(QNetworkProxy(), [], [])
    install.PINS.write_text("absent==1")
    with pytest.raises(NdsError) as refusal:
        set_up(plan)
    assert (
        f"{site.address}/simple/absent/",
        f"Basic {base64.b64encode(b'jo:p@ss word').decode()}",
    ) in site.server.asked
    assert "word" not in str(refusal.value)


@pytest.mark.parametrize(
    ("listed", "offered"),
    [
        ("581.15, 8.9, RTX 4060", "RTX 4060"),
        ("472.12, 8.6, RTX 3050", None),
        ("581.15, 6.1, GTX 1060", None),
        ("576.02, 12.0, RTX 5070", None),
        ("581.15, 12.0, RTX 5070", "RTX 5070"),
        ("?", None),
    ],
)
def test_cuda_is_offered_only_for_a_fit_driver_and_card(listed, offered, tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listed}'\n")
    (tmp_path / "nvidia-smi").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert install.suitable_card() == offered


@pytest.mark.parametrize(
    ("system", "why"),
    [
        ({"system": "Darwin", "machine": "arm64", "release": "22.6.0"}, "macOS 14"),
        ({"system": "Darwin", "machine": "x86_64", "version": "RELEASE_X86_64"}, "not built for Darwin on x86_64"),
        ({"system": "Windows", "machine": "x86", "release": "10"}, "not built for Windows on x86"),
        ({"system": "Windows", "machine": "AMD64", "release": "8.1"}, "Windows 10"),
        ({"system": "Linux", "libc_ver": ("glibc", "2.17")}, "glibc 2.28"),
        ({"system": "Linux", "libc_ver": ("", "")}, "glibc 2.28"),
    ],
)
def test_a_system_that_cannot_work_is_refused_before_any_download(system, why, plan, set_up, site, monkeypatch):
    for name, value in system.items():
        monkeypatch.setattr(platform, name, lambda value=value: value)
    with pytest.raises(NdsError, match=why):
        set_up(plan)
    assert not (site.server.asked or plan.home.exists())


def test_a_disk_that_cannot_hold_the_engine_is_refused_before_any_download(plan, set_up, site, monkeypatch):
    monkeypatch.setattr(install.Plan, "disk_gb", 10**6)
    with pytest.raises(DiskFullError):
        set_up(plan)
    monkeypatch.setattr(host.QStorageInfo, "fileSystemType", lambda _: b"exFAT")
    with pytest.raises(NdsError, match="formatted as exFAT"):
        set_up(plan)
    assert not site.server.asked


def test_set_up_first_ends_the_worker_whose_open_files_windows_would_not_clear(engine, activity, monkeypatch):
    panel = EnginePanel(engine, activity)
    examined(panel)
    first = engine.worker.process
    was_running = []

    def look_and_stop(*_):
        was_running.append(first.poll() is None)
        raise NdsError("Enough.")

    monkeypatch.setattr(install, "install", look_and_stop)
    assert first.poll() is None
    panel.set_up.click()
    wait_for(lambda: not activity.is_busy)
    assert was_running == [False]


def test_on_a_mac_uv_is_fetched_by_the_python_beside_qgis_when_its_release_is_out_of_reach(plan, site, monkeypatch):
    bundle = plan.home / "QGIS.app/Contents/MacOS"
    bundle.mkdir(parents=True)
    (bundle / "python").write_text(f'#!/bin/sh\nfor last; do :; done\ncp "{site.root}"/wheels/uv-*.whl "$last"\n')
    (bundle / "python").chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(bundle / "QGIS"))
    monkeypatch.setattr(uv, "RELEASES", f"{site.address}/gone")
    monkeypatch.setitem(uv.HASHES, "aarch64-apple-darwin.tar.gz", uv.HASHES[uv.build_for_this_computer()])
    for name, value in {"system": "Darwin", "machine": "arm64", "release": "23.1.0"}.items():
        monkeypatch.setattr(platform, name, lambda value=value: value)
    assert uv.fetch(plan.home / "uv", None, host.download, {}, lambda: None).exists()


def test_the_cpp_runtime_is_borrowed_from_qgis_only_where_windows_lacks_it(tmp_path):
    names = ["msvcp140.dll", "msvcp140_atomic_wait.dll", "vcruntime140_threads.dll"]
    full, old, empty = (tmp_path / name for name in ("full", "old", "empty"))
    for folder, files in ((full, names), (old, names[:2]), (empty, [])):
        folder.mkdir()
        for name in files:
            (folder / name).touch()
    assert runtime.files_to_borrow(full, [old]) == runtime.files_to_borrow(old, [empty]) == []
    assert runtime.files_to_borrow(old, [empty, full]) == [full / name for name in names]
    with pytest.raises(NdsError, match="Redistributable"):
        runtime.files_to_borrow(empty, [empty])


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ("DLL load failed: An Application Control policy has blocked this file.", "Smart App Control"),
        ("[WinError 4551] Eine Anwendungssteuerungsrichtlinie hat diese Datei blockiert", "Smart App Control"),
        ("Le processus ne peut pas accéder au fichier. (os error 32)", "close other QGIS windows"),
        ("Zugriff verweigert (os error 5)", "choose another folder"),
        ("[WinError 126] Das angegebene Modul wurde nicht gefunden", "Redistributable"),
        ("tunnel error: proxy authorization required", "folder of wheels"),
    ],
)
def test_each_fault_of_windows_has_its_remedy_in_any_language(fault, advice):
    assert advice in remedy(fault)
