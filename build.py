"""Sets up, runs, tests and packs the project. It needs only Python 3.15 or later, and no root.

python3 build.py demo               Run the main job on a simulated field
python3 build.py test [ARGS]        Linter, type checker, import rules and tests; with ARGS, just pytest ARGS
python3 build.py wine [ARGS]        The engine's tests on Windows' Python, under Wine
python3 build.py zip                Write the installable plugin to dist/
python3 build.py qgis               Open QGIS with the plugin and the demo field
python3 build.py strings            Write the text to translate to dist/, as a Qt Linguist file
python3 build.py run CMD...         Run a command in the engine's environment, from the current folder
python3 build.py run --qgis CMD...  The same in QGIS's environment
"""

import ast
import asyncio
import configparser
import hashlib
import os
import re
import shutil
import subprocess
import sys
import venv
import zipfile
from collections.abc import Callable
from html import escape
from pathlib import Path
from tempfile import TemporaryFile

ROOT = Path(__file__).resolve().parent
PACKAGE = "nds_plugin"
PINS = ROOT / "resources/engine-pins.txt"
WHEEL_ONLY = ("lab", "engine/cli")  # QGIS runs neither
WINDOWS = os.name == "nt"
# Two environments, as users have. NDS_ENVIRONMENTS names another clone, to borrow its two as they are.
LENDER = os.environ.get("NDS_ENVIRONMENTS")
ENGINE = Path(LENDER or ROOT, ".venv")
ENGINE_PROGRAMS = ENGINE / ("Scripts" if WINDOWS else "bin")
ENGINE_PYTHON = ENGINE_PROGRAMS / ("python.exe" if WINDOWS else "python")
QGIS = Path(LENDER or ROOT, ".env")
QGIS_PREFIX = QGIS / "Library" if WINDOWS else QGIS
QGIS_PROGRAMS = (QGIS, QGIS / "Scripts", QGIS_PREFIX / "bin") if WINDOWS else (QGIS / "bin",)
QGIS_PYTHON = QGIS / ("python.exe" if WINDOWS else "bin/python")
PLUGIN_TESTS = "tests/plugin"
SHARED_TESTS = ("tests/test_jobs.py", "tests/test_numbers.py", "tests/test_rates.py")  # of code that both sides run
CHECKS = (
    "ruff check",
    "ruff format --check",
    "mypy",
    "mypy --python-version 3.10 nds_plugin/plugin.py nds_plugin/launch.py",  # with all that QGIS imports
    "lint-imports",
)
# A fresh profile would otherwise go online for fonts, news and updates.
QUIET_PROFILE = """\
[core]
NewsFeed\\httpsfeedqgisorg\\disabled=true
[app]
news-feed\\items\\httpsfeedqgisorg\\disabled=true
[fonts]
downloadMissingFonts=false
[qgis]
checkVersion=false
[plugin-manager]
automatically-check-for-updates=false
"""


def call(*command: str | Path, cwd: Path | None = None, env: dict[str, str]) -> None:
    """Runs a command that is looked for on the PATH of `env`, and exits with its status if it fails."""
    program, *arguments = command
    status = subprocess.call([shutil.which(program, path=env["PATH"]) or program, *arguments], cwd=cwd, env=env)
    if status:
        sys.exit(status)


def in_engine() -> dict[str, str]:
    """The variables of the engine's environment, which is made first if need be."""
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8").partition("[tool.")[0]
    _ensure(ENGINE, _make_engine, made_from=(project, PINS.read_text(encoding="utf-8")))
    return _engine_variables()


def in_qgis() -> dict[str, str]:
    """The variables of QGIS's environment, which is made first if need be. Its plugin uses the engine's."""
    in_engine()
    _ensure(QGIS, _make_qgis, made_from=(_requirements(2), _requirements(6)))
    return _qgis_variables()


def _ensure(environment: Path, make: Callable[[], None], made_from: object) -> None:
    stamp = environment / "made-from.txt"
    wanted = hashlib.sha256(repr((ROOT, made_from)).encode()).hexdigest()
    if LENDER or (stamp.exists() and stamp.read_text() == wanted):
        return
    print(f"Making the environment in {environment}; this takes a few minutes.", flush=True)
    shutil.rmtree(environment, ignore_errors=True)
    make()
    stamp.write_text(wanted)


def _make_engine() -> None:
    oldest = (ROOT / ".python-version").read_text(encoding="utf-8").strip()
    if sys.version_info < tuple(map(int, oldest.split("."))):
        sys.exit(f"The engine needs Python {oldest} or later: run build.py with that.")
    variables = _engine_variables() | {"UV_SYSTEM_CERTS": "1"}
    venv.create(ENGINE, with_pip=True, symlinks=not WINDOWS)
    call(ENGINE_PYTHON, "-m", "pip", "install", "--quiet", "--group", "uv", cwd=ROOT, env=variables)
    wanted = "--requirements", PINS, "--group", "dev", "--editable", ROOT, "--compile-bytecode"
    call("uv", "pip", "install", "--quiet", "--python", ENGINE_PYTHON, *wanted, cwd=ROOT, env=variables)


def _make_qgis() -> None:
    call(ENGINE_PYTHON, __file__, "install-conda-packages", env=_engine_variables())
    call(QGIS_PYTHON, "-m", "pip", "install", "--quiet", *_requirements(6), env=_qgis_variables())


async def install_conda_packages() -> None:
    """Installs conda's share of QGIS's environment. It runs in the engine's, which has py-rattler."""
    import rattler

    records = await rattler.solve(["conda-forge"], _requirements(2), virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, QGIS, execute_link_scripts=False, show_progress=sys.stderr.isatty())


def _requirements(indent: int) -> list[str]:
    """The packages in environment.yml at one indent: 2 for conda's and 6 for pip's."""
    listed = (ROOT / "environment.yml").read_text(encoding="utf-8").split("dependencies:")[1]
    return re.findall(rf"^ {{{indent}}}- ([^\s:]+)(?: |$)", listed, re.MULTILINE)


def _engine_variables() -> dict[str, str]:
    return os.environ | {"PATH": _joined(ENGINE_PROGRAMS, os.environ["PATH"]), "PYTHONPATH": str(ROOT)}


def _qgis_variables() -> dict[str, str]:
    """What conda's activation scripts would set."""
    bindings = QGIS_PREFIX / ("python" if WINDOWS else "share/qgis/python")
    return os.environ | {
        "PATH": _joined(*QGIS_PROGRAMS, ENGINE_PROGRAMS, os.environ["PATH"]),
        "PYTHONPATH": _joined(bindings, bindings / "plugins"),
        "CONDA_PREFIX": str(QGIS),
        "QGIS_PREFIX_PATH": str(QGIS_PREFIX),
        "QT_PLUGIN_PATH": str(QGIS_PREFIX / "plugins"),
        "GDAL_DATA": str(QGIS_PREFIX / "share/gdal"),
        "GDAL_DRIVER_PATH": str(QGIS_PREFIX / "lib/gdalplugins"),
        "PROJ_DATA": str(QGIS_PREFIX / "share/proj"),
        "NDS_PYTHON": os.environ.get("NDS_PYTHON", str(ENGINE_PYTHON)),
    }


def _joined(*folders: str | Path) -> str:
    return os.pathsep.join(map(str, folders))


def test(arguments: list[str]) -> None:
    """Runs every check and test, or with `arguments` only pytest. Each test runs on the Python of its side."""
    if not arguments:
        for check in CHECKS:
            call(*check.split(), cwd=ROOT, env=in_engine())
    paths = [word for word in arguments if word.startswith("tests/")]
    options = [word for word in arguments if word not in paths]
    plugin_paths = [path for path in paths if path.startswith(PLUGIN_TESTS)]
    engine_paths = [path for path in paths if path not in plugin_paths]
    engine_tests = [str(ENGINE_PYTHON), "-m", "pytest", *options, *engine_paths]
    plugin_tests = [str(QGIS_PYTHON), "-m", "pytest", "-o", "cache_dir=.pytest_cache/qgis", *options]
    if not paths:
        _side_by_side(engine_tests, [*plugin_tests, PLUGIN_TESTS, *SHARED_TESTS])
    if engine_paths:
        call(*engine_tests, cwd=ROOT, env=in_engine())
    if plugin_paths:
        call(*plugin_tests, *plugin_paths, cwd=ROOT, env=in_qgis())


def _side_by_side(engine_tests: list[str], plugin_tests: list[str]) -> None:
    """Runs both suites, shows one's output after the other's, and exits if either fails or neither has a test."""
    no_tests = 5  # pytest's status
    sharing = {"OMP_WAIT_POLICY": "PASSIVE"}  # or one's idle threads would spin on the other's core
    with TemporaryFile() as log:
        with subprocess.Popen(plugin_tests, cwd=ROOT, env=in_qgis() | sharing, stdout=log, stderr=log) as plugin:
            engine = subprocess.run(engine_tests, cwd=ROOT, env=in_engine() | sharing)
        log.seek(0)
        shutil.copyfileobj(log, sys.stdout.buffer)
    if {engine.returncode, plugin.returncode} - {no_tests} != {0}:
        sys.exit(1)


def plugin_sources() -> list[Path]:
    """The Python files that go in the plugin."""
    left_out = [ROOT / PACKAGE / part for part in WHEEL_ONLY]
    return [file for file in sorted((ROOT / PACKAGE).rglob("*.py")) if not any(map(file.is_relative_to, left_out))]


def make_zip(folder: Path = ROOT / "dist") -> Path:
    """Writes the installable plugin into `folder`, and returns the file."""
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    path = folder / f"{PACKAGE}-{metadata['general']['version']}.zip"
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in plugin_sources():
            archive.write(file, file.relative_to(ROOT))
        for file in [ROOT / "metadata.txt", ROOT / "LICENSE", *sorted((ROOT / "resources").rglob("*.*"))]:
            archive.write(file, PACKAGE / file.relative_to(ROOT))
    return path


def translatable(source: str) -> set[str]:
    """The text to translate in one file. pylupdate would file each under its class, and miss options and stages."""
    found: list[ast.AST] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call):
            called = ast.unparse(node.func)
            if re.fullmatch(r"tr|Progress|\w+\.stage", called):
                found += node.args[:2]
            elif re.fullmatch(r"(\w+\.)?[Oo]ption", called):
                found += node.args
                found += [keyword.value for keyword in node.keywords if keyword.arg in ("label", "help")]
        elif isinstance(node, ast.Assign) and re.fullmatch(r"\w+_HELP|CAUSES", ast.unparse(node.targets[0])):
            found += ast.walk(node.value)
    return {node.value for node in found if isinstance(node, ast.Constant) and isinstance(node.value, str)} - {""}


def write_strings(folder: Path = ROOT / "dist") -> Path:
    """Writes the plugin's text into `folder` as a Qt Linguist file, and returns the file."""
    texts = {text for file in plugin_sources() for text in translatable(file.read_text(encoding="utf-8"))}
    messages = "".join(
        f'<message><source>{escape(text)}</source><translation type="unfinished"/></message>\n'
        for text in sorted(texts)
    )
    folder.mkdir(exist_ok=True)
    path = folder / "crop_stress.ts"
    path.write_text(
        f'<TS version="2.1"><context><name>CropStress</name>\n{messages}</context></TS>\n', encoding="utf-8"
    )
    return path


def make_profile(profiles: Path, settings: str = "") -> Path:
    """Makes a QGIS profile that stays offline, with further `settings` as INI text, and returns its folder."""
    profile = profiles / "profiles/default"
    ini = profile / ("qgis.org" if sys.platform == "darwin" else "QGIS") / "QGIS3.ini"
    if not ini.exists():
        ini.parent.mkdir(parents=True, exist_ok=True)
        ini.write_text(QUIET_PROFILE + settings, encoding="utf-8")
    return profile


def open_qgis() -> None:
    """Starts QGIS with a fresh copy of the plugin and the demo's flights."""
    flights = ROOT / "nds-demo/flights"
    profiles = ROOT / "dist/profile"
    if not flights.exists():
        call("nds", "demo", "--out", flights.parent, env=in_engine())
    plugins = make_profile(profiles, f"[PythonPlugins]\n{PACKAGE}=true\n") / "python/plugins"
    shutil.rmtree(plugins / PACKAGE, ignore_errors=True)
    shutil.unpack_archive(make_zip(), plugins)
    call("qgis", "--profiles-path", profiles, "--noversioncheck", *sorted(flights.glob("20*.tif")), env=in_qgis())


def main(arguments: list[str]) -> None:
    """Runs the command that `arguments` name, or prints the help."""
    match arguments:
        case ["demo", *options]:
            call("nds", "demo", *options, env=in_engine())
        case ["test", *options]:
            test(options)
        case ["wine", *options]:
            call(ENGINE_PYTHON, "-m", "tests.wine", *options, cwd=ROOT, env=in_engine())
        case ["zip"]:
            print(make_zip())
        case ["strings"]:
            print(write_strings())
        case ["qgis"]:
            open_qgis()
        case ["run", "--qgis", *command] if command:
            call(*command, env=in_qgis())
        case ["run", *command] if command:
            call(*command, env=in_qgis() if command[0] in ("qgis", "qgis_process") else in_engine())
        case ["install-conda-packages"]:
            asyncio.run(install_conda_packages())
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
