"""The plugin's source against Qt itself: the names that Qt6 dropped, and translation."""

import ast
import re
import subprocess
from enum import Enum
from importlib import import_module

from qgis.core import QgsSettings

from nds_plugin import translation
from nds_plugin.bundled import PACKAGE
from nds_plugin.jobs.options import BOOM
from nds_plugin.ui.map_buttons import MapButtons
from nds_plugin.ui.number_box import NumberBox
from tests.plugin.conftest import engine_python


def qt6_faults(source):
    """Names that Qt6 dropped, and enum members that are not reached through their enum."""
    tree = ast.parse(source)
    classes = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("qgis."):
            classes |= {name.name: getattr(import_module(node.module), name.name, None) for name in node.names}
    faults = re.findall(
        r"\b(?:exec_|QRegExp|QDesktopWidget|QVariant|PyQt5|QTextCodec)\b|[mM]etrics\(\)\.width\(|\[str\]\.connect",
        source,
    )
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            member = getattr(classes.get(node.value.id), node.attr, None)
            if isinstance(member, int | Enum) and type(member) is not int:
                faults.append(ast.unparse(node))
    return faults


def test_the_qgis_side_is_fit_for_qt6():
    assert qt6_faults("from qgis.PyQt.QtCore import Qt\nbox.exec_(Qt.Checked, Qt.CheckState.Checked)") == [
        "exec_",
        "Qt.Checked",
    ]
    files = [file for file in PACKAGE.rglob("*.py") if file.relative_to(PACKAGE).parts[0] not in ("engine", "lab")]
    assert [fault for file in files for fault in qt6_faults(file.read_text(encoding="utf-8"))] == []


def test_extracted_strings_can_be_translated(qgis_app, tmp_path, monkeypatch):
    engine_python("-c", "import build, sys; build.write_strings(build.Path(sys.argv[1]))", tmp_path)
    source = tmp_path / "crop_stress.ts"
    for english, french in {"Detect": "Détecter", BOOM.label: "Rampe", "Reading flights": "Lecture"}.items():
        blank = f'<source>{english}</source><translation type="unfinished"/>'
        source.write_text(
            source.read_text().replace(blank, f"<source>{english}</source><translation>{french}</translation>")
        )
    subprocess.check_output(["lrelease", source, "-qm", tmp_path / "crop_stress_fr.qm"])
    monkeypatch.setattr(translation, "FOLDER", tmp_path)
    QgsSettings().setValue("locale/overrideFlag", True)
    QgsSettings().setValue("locale/userLocale", "fr_FR")
    translator = translation.install_translator()
    QgsSettings().remove("locale")
    shown = MapButtons().detect.text(), NumberBox(BOOM).label, translation.tr("Reading flights")
    qgis_app.removeTranslator(translator)
    assert shown == ("Détecter", "Rampe", "Lecture")
