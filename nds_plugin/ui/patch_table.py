"""The table of patches: number, area, severity, status and verdict."""

from qgis.PyQt.QtCore import QModelIndex, QSize, Qt, pyqtSignal
from qgis.PyQt.QtGui import QKeyEvent, QStandardItem, QStandardItemModel
from qgis.PyQt.QtWidgets import QAbstractItemView, QHeaderView, QSizePolicy, QTableView

from nds_plugin.agronomy.causes import cause_text
from nds_plugin.agronomy.coverage import verdicts_text
from nds_plugin.layers.patches import Mark, Patch, marks_on
from nds_plugin.layers.styles import sufficiency_colour
from nds_plugin.settings import measures
from nds_plugin.translation import tr

NUMBER, AREA, SEVERITY, STATUS, VERDICT = range(5)
_ORDER = Qt.ItemDataRole.UserRole
_KEYS = (Qt.Key.Key_Y, Qt.Key.Key_N, Qt.Key.Key_Delete, Qt.Key.Key_Backspace)


class PatchTable(QTableView):
    """A click on a heading sorts it."""

    visited = pyqtSignal()
    judged = pyqtSignal(object)  # by a key: True for stress, False for none, and None to take the verdict back

    def __init__(self) -> None:
        super().__init__()
        self.patches: dict[int, Patch] = {}
        self._rows = QStandardItemModel(self)
        self._rows.setSortRole(_ORDER)
        self._rows.setHorizontalHeaderLabels([tr("No."), tr("Area"), tr("Severity"), tr("Status"), tr("Verdict")])
        self.setModel(self._rows)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTabKeyNavigation(False)
        self.setMinimumHeight(4 * self.fontMetrics().height())
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)  # it takes what room is left
        self.setShowGrid(False)
        self.setIconSize(QSize(10, 10))
        self.setWordWrap(False)
        self.setSortingEnabled(True)
        self.sortByColumn(AREA, Qt.SortOrder.DescendingOrder)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        self.horizontalHeader().setSortIndicatorShown(False)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setMinimumSectionSize(0)
        self.horizontalHeader().setSectionResizeMode(VERDICT, QHeaderView.ResizeMode.Stretch)
        self.selectionModel().selectionChanged.connect(self.visited)

    @property
    def patch(self) -> Patch | None:
        """The one that is selected."""
        rows = self.selectionModel().selectedRows()
        return self.patches.get(rows[0].data(_ORDER)) if rows else None

    def show_patches(self, patches: list[Patch], latest: str) -> None:
        """Lists these in place of the last. `latest` is their column of the latest flight's sufficiency."""
        self.clearSelection()
        self.setCurrentIndex(QModelIndex())
        self._rows.setRowCount(0)
        self.patches = {patch.number: patch for patch in patches}
        for patch in patches:
            self._rows.appendRow(_cells(patch, latest))
        self._rows.sort(self.horizontalHeader().sortIndicatorSection(), self.horizontalHeader().sortIndicatorOrder())
        self.setColumnHidden(STATUS, not any(patch.columns.get("status") for patch in patches))
        for column in range(VERDICT):
            self.resizeColumnToContents(column)

    def show_verdicts(self, marks: list[Mark]) -> None:
        """Fills the last column."""
        for row in range(self._rows.rowCount()):
            patch = self.patches[self._rows.item(row).data(_ORDER)]
            text = verdicts_text((_verdict(mark), share) for mark, share in marks_on(patch, marks))
            cell = self._rows.item(row, VERDICT)
            if cell.text() != text:
                cell.setText(text)
                cell.setToolTip(text)
                cell.setData(text, _ORDER)

    def select(self, patch: Patch) -> None:
        """Selects its row."""
        numbers = [self._rows.item(row).data(_ORDER) for row in range(self._rows.rowCount())]
        self.selectRow(numbers.index(patch.number))

    def step(self) -> None:
        """Goes on to the next patch, if there is one."""
        self.selectRow(self.currentIndex().row() + 1)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Y confirms, N rules out, and Delete takes either back."""
        if event.key() not in _KEYS or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().keyPressEvent(event)
        elif not event.isAutoRepeat():  # a key that is held down must not judge the whole list
            self.judged.emit({Qt.Key.Key_Y: True, Qt.Key.Key_N: False}.get(event.key()))


def _verdict(mark: Mark) -> str:
    cause = tr(cause_text(mark.columns.get("cause", "")))
    return f"✓ {cause or tr('stress')}" if mark.columns.get("stress") else f"✗ {cause or tr('not stress')}"


def _cells(patch: Patch, latest: str) -> list[QStandardItem]:
    hectares = patch.columns["area_ha"]
    status = patch.columns.get("status", "")
    cells = [
        _cell(str(patch.number) if patch.number > 0 else "+", patch.number),
        _cell(measures().area(hectares, 2 if hectares >= 0.01 else 3), hectares),
        _severity(patch, latest),
        _cell(tr(status), status),
        _cell("", ""),
    ]
    for column in (NUMBER, AREA):
        cells[column].setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    return cells


def _severity(patch: Patch, latest: str) -> QStandardItem:
    if patch.number < 0:
        return _cell(tr("your mark"), 2.0)
    sufficiency = patch.columns.get("sufficiency")
    tip = tr("Probability of stress: {0:.0%}").format(patch.columns.get("mean_probability", 0))
    if sufficiency is None:
        cell = _cell(tr("unknown"), 2.0)
    else:
        shortfall = round(1 - sufficiency, 2)
        cell = _cell(tr("{0:.0%} paler").format(shortfall) if shortfall > 0 else tr("not paler"), sufficiency)
        tip = tr("Sufficiency: {0:.2f}").format(sufficiency) + "\n" + tip
        if latest not in patch.columns:
            cell.setText(tr("was {0:.0%}").format(max(0, shortfall)))
            tip = tr("The latest flight gives no reading here, so this is from an earlier one.") + "\n" + tip
        cell.setData(sufficiency_colour(sufficiency), Qt.ItemDataRole.DecorationRole)
    cell.setToolTip(tip)
    return cell


def _cell(text: str, order: str | float) -> QStandardItem:
    cell = QStandardItem(text)
    cell.setData(order, _ORDER)
    return cell
