"""Sets up, runs, tests and packs the project. It needs only Python 3.10 or later, and no root.

python3 build.py demo         Run the main job on a simulated field
python3 build.py test [ARGS]  Linter, type checker, import rules and tests; with ARGS, just pytest ARGS
python3 build.py wine [ARGS]  The engine's tests on Windows' Python, under Wine
python3 build.py zip          Write the installable plugin to dist/
python3 build.py qgis         Open QGIS with the plugin and the demo field
python3 build.py strings      Write the text to translate to dist/, as a Qt Linguist file
python3 build.py run CMD...   Run a command in the environment, from the current folder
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
from html import escape
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENV = ROOT / ".env"
TOOLS = ROOT / ".tools"
PACKAGE = "nds_plugin"
WHEEL_ONLY = ("lab", "engine/cli")  # QGIS runs neither
WINDOWS = os.name == "nt"
PYTHON = ENV / ("python.exe" if WINDOWS else "bin/python")
INSTALLER = TOOLS / ("Scripts/python.exe" if WINDOWS else "bin/python")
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


def call(*command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None) -> None:
    """Runs a command, and exits with its status if it fails."""
    status = subprocess.call(command, cwd=cwd, env=env)
    if status:
        sys.exit(status)


def run(*command: str | Path, cwd: Path | None = None) -> None:
    """Runs a command in the environment, which is made first if need be."""
    ensure_environment()
    variables = activated()
    program, *arguments = command
    call(shutil.which(program, path=variables["PATH"]) or program, *arguments, cwd=cwd, env=variables)


def requirements(indent: int) -> list[str]:
    """The packages in environment.yml at one indent: 2 for conda's and 6 for pip's."""
    listed = (ROOT / "environment.yml").read_text(encoding="utf-8").split("dependencies:")[1]
    return re.findall(rf"^ {{{indent}}}- ([^\s:]+)(?: |$)", listed, re.MULTILINE)


def ensure_environment() -> None:
    """Makes the environment, unless it was already made from the same requirements."""
    stamp = ENV / "made-from.txt"
    wanted = hashlib.sha256(repr((ROOT, requirements(2), requirements(6))).encode()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Making the environment in {ENV}; this takes a few minutes.", flush=True)
    shutil.rmtree(ENV, ignore_errors=True)
    venv.create(TOOLS, with_pip=True, clear=True)
    call(INSTALLER, "-m", "pip", "install", "--quiet", "py-rattler==0.30.0")
    call(INSTALLER, __file__, "install-conda-packages")
    call(PYTHON, "-m", "pip", "install", "--quiet", *requirements(6), env=activated())
    call(PYTHON, "-m", "pip", "install", "--quiet", "--no-deps", "--editable", ROOT, env=activated())
    stamp.write_text(wanted)


async def install_conda_packages() -> None:
    """Installs conda's share of the environment. It runs in the Python that has py-rattler."""
    import rattler

    records = await rattler.solve(["conda-forge"], requirements(2), virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, ENV, execute_link_scripts=False, show_progress=sys.stderr.isatty())


def activated() -> dict[str, str]:
    """The environment variables that conda's activation scripts would set."""
    prefix = ENV / "Library" if WINDOWS else ENV
    qgis_python = prefix / ("python" if WINDOWS else "share/qgis/python")
    programs = (ENV, ENV / "Scripts", prefix / "bin") if WINDOWS else (prefix / "bin",)
    return os.environ | {
        "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join([str(qgis_python), str(qgis_python / "plugins")]),
        "CONDA_PREFIX": str(ENV),
        "QGIS_PREFIX_PATH": str(prefix),
        "QT_PLUGIN_PATH": str(prefix / "plugins"),
        "GDAL_DATA": str(prefix / "share/gdal"),
        "GDAL_DRIVER_PATH": str(prefix / "lib/gdalplugins"),
        "PROJ_DATA": str(prefix / "share/proj"),
        "NDS_PYTHON": os.environ.get("NDS_PYTHON", str(PYTHON)),
    }


def test(arguments: list[str]) -> None:
    """Runs every check and test, or with `arguments` only pytest."""
    if not arguments:
        for check in ("ruff check", "ruff format --check", "mypy", "lint-imports"):
            run(*check.split(), cwd=ROOT)
    run("pytest", *arguments, cwd=ROOT)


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
        run("nds", "demo", "--out", flights.parent)
    plugins = make_profile(profiles, f"[PythonPlugins]\n{PACKAGE}=true\n") / "python/plugins"
    shutil.rmtree(plugins / PACKAGE, ignore_errors=True)
    shutil.unpack_archive(make_zip(), plugins)
    run("qgis", "--profiles-path", profiles, "--noversioncheck", *sorted(flights.glob("20*.tif")))


def main(arguments: list[str]) -> None:
    """Runs the command that `arguments` name, or prints the help."""
    match arguments:
        case ["demo", *options]:
            run("nds", "demo", *options)
        case ["test", *options]:
            test(options)
        case ["wine", *options]:
            ensure_environment()
            call(INSTALLER, ROOT / "tests/wine.py", *options, env=activated())
        case ["zip"]:
            print(make_zip())
        case ["strings"]:
            print(write_strings())
        case ["qgis"]:
            open_qgis()
        case ["run", *command] if command:
            run(*command)
        case ["install-conda-packages"]:
            asyncio.run(install_conda_packages())
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
