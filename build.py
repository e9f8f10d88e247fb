"""Sets up, runs, tests and packs the project. It needs only Python 3.10 or later, and no root.

python3 build.py demo         Run the main job on a simulated field
python3 build.py test [ARGS]  Linter, type checker, import rules and tests; with ARGS, just pytest ARGS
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
    if status := subprocess.call(command, cwd=cwd, env=env):
        sys.exit(status)


def run(*command: str | Path, cwd: Path | None = None) -> None:
    ensure_environment()
    variables = activated()
    call(shutil.which(command[0], path=variables["PATH"]) or command[0], *command[1:], cwd=cwd, env=variables)


def requirements(indent: int) -> list[str]:
    """From environment.yml, where conda's packages are indented by 2 and pip's by 6."""
    listed = (ROOT / "environment.yml").read_text(encoding="utf-8").split("dependencies:")[1]
    return re.findall(rf"^ {{{indent}}}- ([^\s:]+)(?: |$)", listed, re.MULTILINE)


def ensure_environment() -> None:
    stamp = ENV / "made-from.txt"
    wanted = hashlib.sha256(repr((ROOT, requirements(2), requirements(6))).encode()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Making the environment in {ENV}; this takes a few minutes.", flush=True)
    shutil.rmtree(ENV, ignore_errors=True)
    venv.create(TOOLS, with_pip=True, clear=True)
    installer = TOOLS / ("Scripts/python.exe" if WINDOWS else "bin/python")
    call(installer, "-m", "pip", "install", "--quiet", "py-rattler==0.30.0")
    call(installer, __file__, "install-conda-packages")
    call(PYTHON, "-m", "pip", "install", "--quiet", *requirements(6), env=activated())
    call(PYTHON, "-m", "pip", "install", "--quiet", "--no-deps", "--editable", ROOT, env=activated())
    stamp.write_text(wanted)


async def install_conda_packages() -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], requirements(2), virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, ENV, execute_link_scripts=False, show_progress=sys.stderr.isatty())


def activated() -> dict[str, str]:
    """What conda's activation scripts would set."""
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
    if not arguments:
        for check in ("ruff check", "ruff format --check", "mypy", "lint-imports"):
            run(*check.split(), cwd=ROOT)
    run("pytest", *arguments, cwd=ROOT)


def make_zip(folder: Path = ROOT / "dist") -> Path:
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    path = folder / f"{PACKAGE}-{metadata['general']['version']}.zip"
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted((ROOT / PACKAGE).rglob("*.py")):
            if not any(file.is_relative_to(ROOT / PACKAGE / part) for part in WHEEL_ONLY):
                archive.write(file, file.relative_to(ROOT))
        for file in [ROOT / "metadata.txt", ROOT / "LICENSE", *sorted((ROOT / "resources").rglob("*.*"))]:
            archive.write(file, PACKAGE / file.relative_to(ROOT))
    return path


def write_strings(folder: Path = ROOT / "dist") -> Path:
    """pylupdate would file each under its class, and miss the options and stages that the engine's side defines."""
    texts = set()
    for file in (ROOT / PACKAGE).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and re.fullmatch(r"tr|Option|Progress|\w+\.stage", ast.unparse(node.func)):
                texts |= {argument.value for argument in node.args[:2] if isinstance(argument, ast.Constant)}
            elif isinstance(node, ast.Assign) and re.fullmatch(r"\w+_HELP|CAUSES", ast.unparse(node.targets[0])):
                texts |= {part.value for part in ast.walk(node.value) if isinstance(part, ast.Constant)}
    messages = "".join(
        f'<message><source>{escape(text)}</source><translation type="unfinished"/></message>\n'
        for text in sorted(text for text in texts if isinstance(text, str))
    )
    folder.mkdir(exist_ok=True)
    path = folder / "crop_stress.ts"
    path.write_text(
        f'<TS version="2.1"><context><name>CropStress</name>\n{messages}</context></TS>\n', encoding="utf-8"
    )
    return path


def make_profile(profiles: Path, settings: str = "") -> Path:
    profile = profiles / "profiles/default"
    ini = profile / ("qgis.org" if sys.platform == "darwin" else "QGIS") / "QGIS3.ini"
    if not ini.exists():
        ini.parent.mkdir(parents=True, exist_ok=True)
        ini.write_text(QUIET_PROFILE + settings, encoding="utf-8")
    return profile


def open_qgis() -> None:
    flights, profiles = ROOT / "nds-demo/flights", ROOT / "dist/profile"
    if not flights.exists():
        run("nds", "demo", "--out", flights.parent)
    plugins = make_profile(profiles, f"[PythonPlugins]\n{PACKAGE}=true\n") / "python/plugins"
    shutil.rmtree(plugins / PACKAGE, ignore_errors=True)
    shutil.unpack_archive(make_zip(), plugins)
    run("qgis", "--profiles-path", profiles, "--noversioncheck", *sorted(flights.glob("20*.tif")))


def main(arguments: list[str]) -> None:
    match arguments:
        case ["demo", *options]:
            run("nds", "demo", *options)
        case ["test", *options]:
            test(options)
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
