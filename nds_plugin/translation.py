"""The plugin's words in the user's language, from a compiled Qt translation in resources/i18n."""

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QLocale, QTranslator

from nds_plugin.bundled import RESOURCES

CONTEXT = "CropStress"
FOLDER = RESOURCES / "i18n"


def tr(text: str) -> str:
    """`text` in the user's language."""
    return str(QgsApplication.translate(CONTEXT, text))


def install_translator() -> QTranslator:
    """Loads the translation, which is in force for as long as the caller keeps it."""
    translator = QTranslator()
    if translator.load(QLocale(QgsApplication.locale()), "crop_stress", "_", str(FOLDER)):
        QgsApplication.installTranslator(translator)
    return translator
