import ast
import configparser
import sys
import zipfile

import build
from nds_plugin import __version__
from nds_plugin.bundled import PACKAGE


def test_the_zip_meets_the_plugin_repositorys_layout_rules(tmp_path):
    path = build.make_zip(tmp_path)
    with zipfile.ZipFile(path) as archive:
        names, metadata = archive.namelist(), configparser.ConfigParser()
        metadata.read_string(archive.read("nds_plugin/metadata.txt").decode())
    assert path.stat().st_size < 25_000_000
    assert all(name.startswith("nds_plugin/") and "__pycache__" not in name for name in names)
    needed = ("__init__.py", "LICENSE", "resources/model.safetensors", metadata["general"]["icon"])
    assert {f"nds_plugin/{name}" for name in needed} <= set(names)
    assert metadata["general"]["version"] == __version__


def test_the_qgis_side_imports_only_qgis_and_the_standard_library():
    files = [file for file in PACKAGE.rglob("*.py") if not file.is_relative_to(PACKAGE / "engine")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {module.split(".")[0] for module in modules} - sys.stdlib_module_names == {"qgis", "nds_plugin"}
