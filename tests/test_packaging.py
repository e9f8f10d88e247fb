import ast
import configparser
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import build
from nds_plugin import ENGINE_PYTHON, __version__
from nds_plugin.bundled import PACKAGE
from nds_plugin.installer import uv
from nds_plugin.installer.install import PINS
from nds_plugin.jobs.hints import without_hints


def test_the_zip_meets_the_plugin_repositorys_layout_rules(tmp_path):
    path = build.make_zip(tmp_path)
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        metadata = configparser.ConfigParser()
        metadata.read_string(archive.read("nds_plugin/metadata.txt").decode())
    assert path.stat().st_size < 25_000_000
    assert all(name.startswith("nds_plugin/") and "__pycache__" not in name for name in names)
    needed = ("__init__.py", "LICENSE", "resources/model.safetensors", metadata["general"]["icon"])
    assert {f"nds_plugin/{name}" for name in needed} <= set(names)
    assert metadata["general"]["version"] == __version__


def test_the_qgis_side_imports_only_qgis_and_the_standard_library():
    files = [file for file in PACKAGE.rglob("*.py") if file.relative_to(PACKAGE).parts[0] not in ("engine", "lab")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {module.split(".")[0] for module in modules} - sys.stdlib_module_names == {"qgis", "nds_plugin"}


def test_a_flag_in_a_message_is_always_a_hint_that_the_dock_can_drop():
    for_the_terminal = {"cli", "lab", "installer"}
    stray = []
    for path in PACKAGE.rglob("*.py"):
        if for_the_terminal.isdisjoint(path.relative_to(PACKAGE).parts):
            for call in (node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.Call)):
                words = [node.value for node in ast.walk(call) if isinstance(node, ast.Constant)]
                message = without_hints("".join(word for word in words if isinstance(word, str)))
                stray += [f"{path.name}: {flag}" for flag in re.findall(r"(?<=[ (])--[a-z-]+", message)]
    assert stray == []


@pytest.fixture(scope="module")
def unzipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zip")
    shutil.unpack_archive(build.make_zip(folder), folder)
    return folder / "nds_plugin"


def test_the_zip_has_the_required_metadata_and_no_flagged_file(unzipped):
    metadata = configparser.ConfigParser()
    metadata.read(unzipped / "metadata.txt")
    required = "name description about version qgisMinimumVersion author email tracker repository homepage"
    assert all(metadata["general"][key] for key in required.split())
    assert {path.suffix for path in unzipped.rglob("*.*")} <= {
        ".py",
        ".txt",
        ".json",
        ".md",
        ".qgs",
        ".svg",
        ".safetensors",
        ".qm",
        ".png",
        ".webp",
    }


def test_the_zip_leaves_out_the_lab_and_its_engine_works_without_it(unzipped, tmp_path):
    assert not (unzipped / "lab").exists()
    script = f"""
import importlib, pathlib, pkgutil, sys
sys.path.insert(0, {str(unzipped.parent)!r})
import nds_plugin.engine
assert nds_plugin.__file__.startswith(sys.path[0])
for module in pkgutil.walk_packages(nds_plugin.engine.__path__, "nds_plugin.engine."):
    importlib.import_module(module.name)
from nds_plugin.engine.sample import write_sample
from nds_plugin.engine.teaching.replay import replay_seasons
from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.records.card import read_card
print(len(write_sample(pathlib.Path()).flights), len(list(replay_seasons(read_card(SHIPPED_MODEL)))))
"""
    assert subprocess.check_output([sys.executable, "-I", "-c", script], cwd=tmp_path, text=True).split() == ["3", "64"]


def test_the_wheel_holds_the_lab_the_command_and_the_resources(tmp_path):
    subprocess.run(["uv", "build", "-q", "--wheel", "--python", sys.executable, "-o", tmp_path, build.ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    needed = ("lab/simulator/season.py", "engine/cli/training.py", "resources/sample/label.png")
    assert {f"nds_plugin/{name}" for name in needed} <= names


def test_the_plugin_repositorys_scanners_find_nothing(unzipped):
    bandit = subprocess.run(["bandit", "-q", "-r", "."], cwd=unzipped, capture_output=True, text=True)
    assert bandit.returncode == 0, bandit.stdout
    secrets = subprocess.check_output(["detect-secrets", "scan", "--all-files", "--no-verify"], cwd=unzipped)
    assert json.loads(secrets)["results"] == {}


def test_the_engines_python_and_uv_are_the_same_wherever_they_are_named():
    project = tomllib.loads((build.ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    assert project["project"]["requires-python"] == f">={ENGINE_PYTHON}"
    assert (build.ROOT / ".python-version").read_text().strip() == ENGINE_PYTHON
    assert project["dependency-groups"]["uv"] == [f"uv=={uv.VERSION}"]
    assert f"uv=={uv.VERSION} " in (build.ROOT / "docs/install.md").read_text(encoding="utf-8")


def test_the_pinned_uv_has_its_hash_and_knows_a_final_release_of_the_engines_python():
    program = Path(shutil.which("uv"))
    assert hashlib.sha256(program.read_bytes()).hexdigest() == uv.HASHES[uv.build_for_this_computer()]
    command = program, "python", "list", ENGINE_PYTHON, "--all-platforms", "--all-arches", "--only-downloads"
    known = subprocess.check_output([*command, "--offline"], text=True)
    for system in ("windows-x86_64", "macos-aarch64", "linux-x86_64-gnu", "linux-aarch64-gnu"):
        assert re.search(rf"cpython-[\d.]+-{system}", known)


@pytest.mark.parametrize(
    "platform", ["x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-manylinux_2_28", "aarch64-manylinux_2_28"]
)
def test_the_engines_pins_meet_its_requirements_with_wheels_alone(platform):
    target = [
        "--python-platform",
        platform,
        "--python-version",
        ENGINE_PYTHON,
        "--only-binary",
        ":all:",
        "--no-annotate",
    ]
    command = [
        "uv",
        "pip",
        "compile",
        "-q",
        "--no-header",
        "--no-python-downloads",
        PINS,
        build.ROOT / "pyproject.toml",
        *target,
    ]
    resolved = subprocess.run(
        command, env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}, capture_output=True, text=True
    )
    assert resolved.returncode == 0, resolved.stderr
    unpinned = [line for line in resolved.stdout.split() if line not in PINS.read_text()]
    assert all(line.startswith(("nvidia", "cuda", "triton")) for line in unpinned), unpinned


def test_the_labels_and_help_of_options_are_extracted_however_they_are_passed():
    source = """
BOOM = Option("Boom", "Its width.", 24, unit="m")
whole: bool = option(False, "Whole boom", help="One rate across it.")
margin: float = options.option(0, label="Margin", help="Round stress.", flag="--margin")
other("Not for users")
"""
    assert build.translatable(source) == {
        "Boom",
        "Its width.",
        "Whole boom",
        "One rate across it.",
        "Margin",
        "Round stress.",
    }
