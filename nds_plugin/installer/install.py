"""Setting up the engine: a private Python with pinned libraries, outside the plugin and QGIS's own."""

import os
import re
import shutil
import subprocess  # nosec B404
import sys
import textwrap
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nds_plugin import ENGINE_PYTHON
from nds_plugin.bundled import RESOURCES
from nds_plugin.installer import runtime, uv
from nds_plugin.jobs.errors import NdsError, remedy
from nds_plugin.jobs.results import Diagnosis, Progress
from nds_plugin.records.disk import require_space
from nds_plugin.worker.environment import POINTER, clean_environment, environment_in_use, python_in
from nds_plugin.worker.process import NO_WINDOW, CancelledError, IsCancelled, Report

PINS = RESOURCES / "engine-pins.txt"
OLDEST_DRIVER = 560
OLDEST_CAPABILITY = 7.5
BLACKWELL = 10.0  # the capability from which a GPU, such as an RTX 50, needs CUDA 13
OLDEST_BLACKWELL_DRIVER = 580  # with an older one, uv picks a torch that cannot run on it
_WITHOUT_LINKS = ("exfat", "fat", "fat32", "msdos", "vfat")
_ENVIRONMENTS = ("a", "b")  # the one in use is left alone until its successor works
_UV_FOLDER = f"uv-{uv.VERSION}"
_ANY_UV_FOLDER = "uv-[0-9]*"
_OURS = (*_ENVIRONMENTS, "cache", "python", _ANY_UV_FOLDER)


@dataclass(frozen=True)
class Plan:
    """Where to set the engine up, and from what."""

    home: Path
    cuda: bool = False
    wheels: Path | None = None  # a folder to install from, with no network
    proxy: dict[str, str] = field(default_factory=dict)
    download: uv.Download | None = None  # without it, uv comes through pip
    file_system: Callable[[Path], str] | None = None

    @property
    def download_gb(self) -> float:
        """About how much is downloaded."""
        return 3 if self.cuda else 0.4

    @property
    def disk_gb(self) -> float:
        """The free space that set-up needs."""
        return 8 if self.cuda else 2


def install(plan: Plan, examine: Callable[[Path], Diagnosis], report: Report, is_cancelled: IsCancelled) -> Path:
    """Sets the engine up and returns its Python, once `examine` has found no problem with it.

    What was downloaded is kept until then, so a new try resumes.
    """
    folder = next(plan.home / name for name in _ENVIRONMENTS if plan.home / name != environment_in_use(plan.home))
    python = python_in(folder)
    watch = _Watch(plan, report, is_cancelled)
    uv.build_for_this_computer()  # refuses a system that cannot work, before anything is written
    borrowed = runtime.find_runtime()
    try:
        plan.home.mkdir(parents=True, exist_ok=True)
        _require_links(plan)
        shutil.rmtree(folder, ignore_errors=True)
        require_space(plan.home, round(plan.disk_gb * 1e9) - _size(plan.home / "cache"))
        fetching = watch.stage("Getting the installer")
        program = uv.fetch(plan.home / _UV_FOLDER, plan.wheels, plan.download, plan.proxy, fetching)
        _make_environment(program, folder, plan, watch.stage("Getting Python"))
        libraries = "--requirements", PINS, "--only-binary", ":all:", "--compile-bytecode", *_sources(plan)
        uv.run([program, "pip", "install", "--python", python, *libraries], _variables(plan), watch.stage("Installing"))
        runtime.lend(borrowed, folder)
    except (uv.CommandError, OSError) as error:
        raise NdsError(f"The engine was not set up ({_gist(str(error))}): {remedy(str(error))}.") from error
    report(Progress("Trying the model", 0.95))
    problem = examine(python).problem
    if problem:
        raise NdsError(problem)
    (plan.home / POINTER).write_text(folder.name)
    for leftover in _leftovers(plan.home, folder):
        shutil.rmtree(leftover, ignore_errors=True)
    return python


def remove(home: Path) -> bool:
    """Deletes what set-up put in `home`, and nothing else. True if all of it has gone."""
    (home / POINTER).unlink(missing_ok=True)
    for folder in _matching(home, *_OURS):
        shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        home.rmdir()
    return not _matching(home, *_OURS)


def is_for_cuda(home: Path) -> bool:
    """Whether the engine in `home` was set up for an NVIDIA card. One that is too old to start cannot be asked."""
    environment = environment_in_use(home)
    libraries = "Lib/site-packages/torch/lib/torch_cuda.dll", "lib/*/site-packages/torch/lib/libtorch_cuda.so"
    return bool(environment and _matching(environment, *libraries))


def suitable_card() -> str | None:
    """The name of an NVIDIA GPU whose driver and age suit the pinned torch, if there is one."""
    tool = shutil.which("nvidia-smi")
    if not tool:
        return None
    query = tool, "--query-gpu=driver_version,compute_cap,name", "--format=csv,noheader"
    try:
        listed = subprocess.check_output(query, text=True, timeout=10, creationflags=NO_WINDOW)  # nosec B603
    except (OSError, subprocess.SubprocessError):
        return None
    gpus = re.findall(r"^(\d+)[\d.]*, (\d+\.\d+), (.+)$", listed, re.MULTILINE)
    for driver, capability, name in gpus:
        oldest_driver = OLDEST_BLACKWELL_DRIVER if float(capability) >= BLACKWELL else OLDEST_DRIVER
        if int(driver) >= oldest_driver and float(capability) >= OLDEST_CAPABILITY:
            return str(name)
    return None


class _Watch:
    """uv draws its progress only on a terminal, so ours is how much has arrived on the disk."""

    def __init__(self, plan: Plan, report: Report, is_cancelled: IsCancelled) -> None:
        self.plan = plan
        self.report = report
        self.is_cancelled = is_cancelled

    def stage(self, name: str) -> uv.Tick:
        """A tick that reports progress under `name`, and raises when the user cancels."""
        measured = 0.0

        def tick() -> None:
            nonlocal measured
            if self.is_cancelled():
                raise CancelledError
            if time.monotonic() > measured + 2:
                share = _size(self.plan.home / "cache") / (0.6 * self.plan.disk_gb * 1e9)
                self.report(Progress(name, 0.05 + 0.85 * min(share, 1)))
                measured = time.monotonic()

        return tick


def _matching(folder: Path, *patterns: str) -> set[Path]:
    return {path for pattern in patterns for path in folder.glob(pattern)}


def _leftovers(home: Path, in_use: Path) -> set[Path]:
    """The downloads and the engine before this one, with the uv and the Python of earlier releases."""
    needed = _matching(home, in_use.name, _UV_FOLDER, f"python/cpython-{ENGINE_PYTHON}[.-]*")
    return _matching(home, *_ENVIRONMENTS, "cache", _ANY_UV_FOLDER, "python/cpython-*") - needed


def _require_links(plan: Plan) -> None:
    """uv cannot work on a disk without them, and fails late and obscurely."""
    home = plan.home
    kind = plan.file_system(home) if plan.file_system else ""
    if kind.lower() in _WITHOUT_LINKS:
        raise NdsError(f"{home} is on a disk formatted as {kind}, which cannot hold the engine: choose another disk.")


def _make_environment(program: Path, folder: Path, plan: Plan, tick: uv.Tick) -> None:
    """On uv's own Python. Where that cannot be had, on one that the computer has."""
    command: list[str | Path] = [program, "venv", "--clear", "--no-project", folder, "--python", ENGINE_PYTHON]
    if plan.wheels:
        return uv.run([*command, "--offline"], _variables(plan), tick)
    try:
        return uv.run([*command, "--managed-python"], _variables(plan), tick)
    except uv.CommandError as error:
        with suppress(uv.CommandError):
            return uv.run([*command, "--no-python-downloads"], _variables(plan), tick)
        raise error


def _sources(plan: Plan) -> list[str | Path]:
    if plan.wheels:
        return ["--offline", "--no-index", "--find-links", plan.wheels]
    if plan.cuda or sys.platform == "linux":  # elsewhere, the ordinary torch is the CPU's
        return ["--torch-backend", "auto" if plan.cuda else "cpu"]
    return []


def _variables(plan: Plan) -> dict[str, str]:
    own = {name: value for name, value in clean_environment().items() if name.upper() not in plan.proxy}
    places = {"UV_CACHE_DIR": str(plan.home / "cache"), "UV_PYTHON_INSTALL_DIR": str(plan.home / "python")}
    return own | plan.proxy | places | {"UV_SYSTEM_CERTS": "1", "UV_HTTP_TIMEOUT": "120", "NO_COLOR": "1"}


def _gist(output: str) -> str:
    """uv's error on one line, with its first and last cause and without any password."""
    text = re.sub(r"//[^/@\s]+@", "//", output)
    error = re.split(r"(?m)^(?:error:|\s*\u00d7)", text)[-1].partition("hint:")[0]
    first, *causes = re.sub(r"[\u2500-\u25ff]", "", error).split("Caused by:")
    if len(causes) > 2:
        causes = [causes[0], causes[-1]]
    return textwrap.shorten(": ".join(part.strip() for part in (first, *causes)), 400)


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        with suppress(OSError):  # uv moves things as we count
            total += sum(Path(parent, name).lstat().st_size for name in names)
    return total
