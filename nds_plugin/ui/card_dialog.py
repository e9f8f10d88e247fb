"""A model's card: what it learned from, its scores, how to make it again, and what it cannot see."""

import re
from pathlib import Path

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QDialog, QDialogButtonBox, QTextBrowser, QVBoxLayout, QWidget

from nds_plugin.bundled import SHIPPED_CARD, SHIPPED_MODEL
from nds_plugin.jobs.errors import NdsError
from nds_plugin.records.card import read_card
from nds_plugin.translation import tr


def show_card(parent: QWidget, model: Path) -> None:
    """Opens the card of `model` in a dialog."""
    dialog = QDialog(parent)
    page = QTextBrowser()
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    dialog.setWindowTitle(tr("Model card"))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    page.setOpenLinks(False)
    page.setMarkdown(card_text(model))
    buttons.rejected.connect(dialog.reject)
    layout = QVBoxLayout(dialog)
    layout.addWidget(page)
    layout.addWidget(buttons)
    dialog.resize(page.fontMetrics().averageCharWidth() * 110, page.fontMetrics().height() * 34)
    dialog.open()


def card_text(model: Path) -> str:
    """As Markdown. Every model shares the shipped one's blind spots, which come from comparing a field with itself."""
    shipped = SHIPPED_CARD.read_text(encoding="utf-8")
    if model == SHIPPED_MODEL:
        return shipped
    try:
        card = read_card(model)
    except NdsError as error:
        return _literal(str(error))
    facts = {
        tr("Trained on"): card.trained_on,
        tr("Made by"): card.command,
        tr("Pixel size"): f"{card.pixel_m:g} m",
        tr("Days ahead"): ", ".join(map(str, card.horizon_days)),
    } | ({figure.name: f"{figure.value:g}" for figure in card.scores} or {tr("Scores"): tr("It has not been tested.")})
    lines = [f"- **{_literal(name)}:** {_literal(value)}" for name, value in facts.items()]
    return "\n".join([f"# {_literal(card.name)}", *lines, "", "## " + shipped.split("\n## ")[1]])


def _literal(text: str) -> str:
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
