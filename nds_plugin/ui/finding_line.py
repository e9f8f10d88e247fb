"""What scouts wrote of one patch, and their photos of it."""

from pathlib import Path

from qgis.PyQt.QtCore import QSize, Qt
from qgis.PyQt.QtGui import QImageReader, QPixmap
from qgis.PyQt.QtWidgets import QDialog, QLabel, QToolButton, QWidget

from nds_plugin.jobs.findings import Finding
from nds_plugin.translation import tr
from nds_plugin.ui.widgets import Message, column, faint, row, scrolling

PHOTO = QSize(640, 480)
MOST_LETTERS = 80


class FindingLine(QWidget):
    """A line or two, which open on all the notes and photos. It takes no room while there are none."""

    def __init__(self) -> None:
        super().__init__()
        self._findings: list[Finding] = []
        self._folder = Path()
        self.label = faint(QLabel(wordWrap=True))
        self.more = QToolButton(clicked=self._show_all)
        self.setLayout(row(self.label, self.more, stretch=0))
        self.hide()

    def show_findings(self, findings: list[Finding], folder: Path = Path()) -> None:
        """Shows these, latest first. Their photos are in the field's `folder`."""
        self._findings = [finding for finding in reversed(findings) if finding.details or finding.photos]
        self._folder = folder
        text = " · ".join(" ".join(line.split()) for finding in self._findings for line in finding.details)
        photos = sum(len(finding.photos) for finding in self._findings)
        self.label.setText(text if len(text) <= MOST_LETTERS else text[:MOST_LETTERS] + "…")
        self.more.setText(tr("Photos ({0})").format(photos) if photos else tr("More"))
        self.more.setVisible(photos > 0 or len(text) > MOST_LETTERS)
        self.setVisible(bool(self._findings))

    def _show_all(self) -> None:
        parts: list[QWidget] = []
        for finding in self._findings:
            words = Message()
            words.say(", ".join(filter(None, (finding.name, finding.scouted, finding.verdict))), *finding.details)
            parts += [words, *(_photo(self._folder / photo) for photo in finding.photos)]
        dialog = QDialog(self, windowTitle=self._findings[0].title)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setLayout(column(scrolling(*parts)))
        dialog.resize(PHOTO + QSize(40, 100))
        dialog.open()


def _photo(path: Path) -> QLabel:
    reader = QImageReader(str(path))
    reader.setAutoTransform(True)
    image = reader.read()
    label = QLabel(tr("The photo {0} cannot be shown.").format(path.name), textFormat=Qt.TextFormat.PlainText)
    if not image.isNull():
        fitted = image.scaled(PHOTO, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation)
        label.setPixmap(QPixmap.fromImage(fitted))
    return label
