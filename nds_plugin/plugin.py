"""The plugin's menu entries and toolbar button. The dock is built when it is first asked for."""

from typing import TYPE_CHECKING

from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QAction

from nds_plugin.bundled import ICON
from nds_plugin.ui.widgets import tr

if TYPE_CHECKING:
    from nds_plugin.ui.dock import Dock

MENU = "Crop Stress"


class Plugin:
    def __init__(self, iface: QgisInterface) -> None:
        self.iface = iface
        self.dock: Dock | None = None
        self.actions: list[QAction] = []

    def initGui(self) -> None:
        show = QAction(QIcon(str(ICON)), tr("Detect and Predict…"), self.iface.mainWindow())
        show.setObjectName("CropStressShow")
        show.setToolTip(tr("Crop Stress: map nutrient deficiency from three flights"))
        show.triggered.connect(self.show_dock)
        choose = QAction(tr("Choose the Engine's Python…"), self.iface.mainWindow())
        choose.setObjectName("CropStressChoosePython")
        choose.triggered.connect(lambda: self.show_dock().choose_interpreter())
        self.actions = [show, choose]
        for action in self.actions:
            self.iface.addPluginToRasterMenu(MENU, action)
        self.iface.addToolBarIcon(show)

    def show_dock(self) -> "Dock":
        if self.dock is None:
            from nds_plugin.ui.dock import Dock

            self.dock = Dock(self.iface)
            self.iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.dock)
        self.dock.setUserVisible(True)
        return self.dock

    def unload(self) -> None:
        for action in self.actions:
            self.iface.removePluginRasterMenu(MENU, action)
            self.iface.removeToolBarIcon(action)
            action.deleteLater()
        if self.dock is not None:
            self.dock.shut_down()
            self.iface.removeDockWidget(self.dock)
            self.dock.deleteLater()
        self.dock, self.actions = None, []
