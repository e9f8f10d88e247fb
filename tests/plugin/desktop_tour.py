"""Run inside the QGIS desktop: installs the zip and does the whole job as a user would.

NDS_TOUR names a JSON file with `zip`, `flights`, `boundary` and `out`. What the tour sees goes to `out`, as
screenshots and seen.json.
"""

import json
import os
import time
import traceback
from pathlib import Path

import pyplugin_installer
from qgis import utils
from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtCore import QItemSelectionModel, QPoint, Qt, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import (
    QAction,
    QApplication,
    QDialog,
    QDialogButtonBox,
    QDockWidget,
    QFileDialog,
    QLineEdit,
    QMessageBox,
    QTextBrowser,
)

PLAN = json.loads(Path(os.environ["NDS_TOUR"]).read_text())
OUT = Path(PLAN["out"])
iface = utils.iface
seen = {"longest_freeze_s": 0}


def click(button):
    assert button.isEnabled() and button.isVisible(), f"{button.text()} cannot be clicked"
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def type_into(box, text):
    box.selectAll()
    QTest.keyClicks(box, str(text))
    box.editingFinished.emit()  # as leaving it does; Enter would close a dialog


def click_soon(button):
    """For buttons that open a dialog, which would hold up the tour."""
    QTimer.singleShot(0, lambda: click(button))


def until(condition):
    deadline = time.monotonic() + float(PLAN.get("patience_s", 120))
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        yield


def dialog(kind):
    yield from until(lambda: isinstance(QApplication.activeModalWidget(), kind))
    return QApplication.activeModalWidget()


def screenshot(name):
    started = time.monotonic()
    yield from until(lambda: time.monotonic() > started + 0.6 and not iface.mapCanvas().isDrawing())
    iface.mainWindow().grab().save(str(OUT / f"{name}.png"))


def outcome(dock, name):
    """Waits for the job in hand, and notes how long it took and how long QGIS ever stood still."""
    started = beat = time.monotonic()
    for _ in until(lambda: not dock.activity.is_busy):
        yield
        seen["longest_freeze_s"] = max(seen["longest_freeze_s"], time.monotonic() - beat)
        beat = time.monotonic()
    results = OUT / "Crop stress"
    seen[name] = {
        "message": dock.activity.message.plain,
        "seconds": round(time.monotonic() - started, 2),
        "runs": sorted(path.parent.name for path in results.glob("*/*/run.json")),
        "partial": [str(path) for path in OUT.rglob(".nds-partial*")],
    }
    yield from screenshot(name)


def open_plugin():
    iface.mainWindow().resize(1366, 768)
    iface.mainWindow().findChild(QDockWidget, "Browser").hide()
    pyplugin_installer.instance().installFromZipFile(PLAN["zip"])
    iface.messageBar().clearWidgets()
    QgsProject.instance().write(str(OUT / "farm.qgz"))
    iface.mainWindow().findChild(QAction, "CropStressShow").trigger()
    yield from screenshot("opened")
    return utils.plugins["nds_plugin"].dock


def add_flights(paths):
    iface.layerTreeView().setCurrentLayer(None)  # or they would land in the group of the last run
    return [iface.addRasterLayer(path, Path(path).stem) for path in paths]


def select(layers):
    view = iface.layerTreeView()
    view.selectionModel().clearSelection()
    for layer in reversed(layers):
        node = QgsProject.instance().layerTreeRoot().findLayer(layer)
        node.setExpanded(False)
        view.selectionModel().select(view.node2index(node), QItemSelectionModel.SelectionFlag.Select)


def choose_flights(dock):
    select(add_flights(PLAN["flights"]))
    if PLAN["boundary"]:
        boundary = iface.addVectorLayer(PLAN["boundary"], "Field", "ogr")
        QgsProject.instance().layerTreeRoot().findLayer(boundary).setItemVisibilityChecked(False)
        dock.flights.boundary.setLayer(boundary)
    started = time.monotonic()
    yield from until(lambda: "Checking" not in dock.flights.message.plain)
    seen["check_s"] = time.monotonic() - started
    iface.mapCanvas().zoomToFullExtent()
    seen["dates"] = [picker.date.text() for picker in dock.flights.pickers]
    yield from screenshot("chosen")


def detect_slowly(dock, start=None):
    """On a cold worker, since a warm one could finish before it is interrupted."""
    yield from until(lambda: not QgsApplication.taskManager().countActiveTasks())
    dock.engine.worker.stop()
    start() if start else click(dock.maps.detect)
    yield from until(lambda: dock.engine.worker.process)


def interrupt(dock):
    yield from detect_slowly(dock)
    iface.mainWindow().grab().save(str(OUT / "busy.png"))
    click(dock.activity.cancel)
    yield from outcome(dock, "cancelled")
    yield from detect_slowly(dock)
    dock.engine.worker.process.kill()
    yield from outcome(dock, "killed")


def pick_folder(dock, name):
    (OUT / name).mkdir()
    chooser = yield from dialog(QFileDialog)
    chooser.findChild(QLineEdit, "fileNameEdit").setText(str(OUT / name))
    QTest.keyClick(chooser, Qt.Key.Key_Return)
    yield from until(lambda: dock.activity.is_busy or any((OUT / name).iterdir()))
    yield from outcome(dock, name)


def export(dock, name, display, questions, names=()):
    click(dock.export.button)
    review = yield from dialog(QDialog)
    review.display.setCurrentIndex(review.display.findData(display))
    seen[f"{name}_names"] = [edit.text() for edit in review.names.values()]
    for edit, text in zip(review.names.values(), names, strict=False):
        edit.setText(text)
    for box, number in zip(review.figures.values(), (3000, "0,45", 150, 190), strict=True):
        type_into(box, number)
    yield
    review.grab().save(str(OUT / f"{name}_dialog.png"))
    seen[f"{name}_review"], seen[f"{name}_questions"] = review.totals.plain, []
    click_soon(review.buttons.button(QDialogButtonBox.StandardButton.Save))
    for _ in range(questions):
        question = yield from dialog(QMessageBox)
        seen[f"{name}_questions"].append(question.text())
        click(question.button(QMessageBox.StandardButton.Yes))
        yield
    yield from pick_folder(dock, name)


def click_map(point, button=Qt.MouseButton.LeftButton):
    pixel = iface.mapCanvas().getCoordinateTransform().transform(point)
    QTest.mouseClick(iface.mapCanvas().viewport(), button, pos=QPoint(round(pixel.x()), round(pixel.y())))


def settled(dock, name):
    yield from until(lambda: dock.zones.is_current and not dock.activity.is_busy)
    seen[name] = dock.zones.note.zoning.treated_ha
    yield from screenshot(name)


def scout(dock):
    (patches,) = QgsProject.instance().mapLayersByName("Stress patches")
    heart = next(patches.getFeatures()).geometry().poleOfInaccessibility(1)[0].asPoint()
    yield from settled(dock, "unmarked")
    for button, name in ((dock.scouting.rule_out, "ruled_out"), (dock.scouting.confirm, "confirmed")):
        click(button)
        click_map(heart)
        yield from settled(dock, name)
    healthy = max(dock.zones.layer.getFeatures(), key=lambda zone: zone["area_ha"]).geometry()
    centre = healthy.poleOfInaccessibility(1)[0].asPoint()
    click(dock.scouting.draw)
    for bearing in (45, 135, 225, 315):
        click_map(centre.project(25, bearing))
    click_map(centre, Qt.MouseButton.RightButton)
    yield from settled(dock, "drawn")
    click_soon(dock.scouting.points)
    yield from pick_folder(dock, "phone")


def whole_job():
    dock = yield from open_plugin()
    rates = dock.export.rates
    yield from choose_flights(dock)
    yield from interrupt(dock)
    click(dock.maps.detect)
    yield from outcome(dock, "detected")
    click(dock.export.button)
    yield from outcome(dock, "unrated")
    yield from scout(dock)
    type_into(rates.stress[0], 120)
    rates.unit.setCurrentText("L/ha")
    rates.product.setCurrentText("UAN 28")
    yield from export(dock, "stick", "shapefile", questions=0, names=("Müller & [% 1 + 1 %]", "Home farm", "North"))
    click(dock.maps.predict)
    yield from outcome(dock, "predicted")
    type_into(dock.zones.settings.numbers["classes"], 3)
    type_into(dock.zones.settings.numbers["check_strips"], 1)
    seen["exports_stale_zones"] = dock.export.button.isEnabled()
    yield from settled(dock, "graded")
    for box, rate in zip((*rates.stress[:3], rates.base), (100, 200, 900, 40), strict=True):
        type_into(box, rate)
    yield from settled(dock, "rated")
    yield from export(dock, "second_stick", "john-deere", questions=2)
    dock.zones.settings.setCollapsed(False)
    yield from screenshot("settings")
    root = QgsProject.instance().layerTreeRoot()
    seen["groups"] = {group.name(): [node.name() for node in group.children()] for group in root.findGroups()}
    QgsProject.instance().write()
    QgsProject.instance().read(str(OUT / "farm.qgz"))
    seen["zones_after_reopening"] = dock.zones.layers.count() - 1
    yield from screenshot("reopened")
    worker = dock.engine.worker.process
    utils.unloadPlugin("nds_plugin")
    seen["worker_ends_on_unload"] = worker.poll() is not None
    seen["left_after_unload"] = [
        action.objectName() for action in iface.rasterMenu().actions() if "Crop" in action.text()
    ]
    seen["left_after_unload"] += [
        provider.id() for provider in QgsApplication.processingRegistry().providers() if provider.id() == "nds"
    ]
    started = time.monotonic()
    seen["reloads"] = utils.loadPlugin("nds_plugin") and utils.startPlugin("nds_plugin")
    seen["load_s"] = time.monotonic() - started


def detect_layers(dock, layers, name, field_name=None):
    select(layers)
    yield from until(lambda: "Checking" not in dock.flights.message.plain)
    if field_name:
        type_into(dock.flights.field.lineEdit(), field_name)
    iface.mapCanvas().setExtent(
        iface.mapCanvas().mapSettings().layerExtentToOutputExtent(layers[0], layers[0].extent())
    )
    yield from screenshot(f"{name}_chosen")
    click(dock.maps.detect)
    yield from until(lambda: dock.activity.is_busy)
    yield from outcome(dock, name)
    yield from settled(dock, f"{name}_ha")
    seen[f"{name}_field"] = dock.flights.field.name


def class_at(dock, point):
    return next(zone["class"] for zone in dock.zones.layer.getFeatures() if zone.geometry().contains(point))


def two_fields():
    """The first field is scouted and treated, then a second, and then the first is flown again."""
    dock = yield from open_plugin()
    rates = dock.export.rates
    north = add_flights(PLAN["flights"][:2])
    yield from detect_layers(dock, north, "north", "North")
    (patches,) = QgsProject.instance().mapLayersByName("Stress patches")
    wet = list(patches.getFeatures())[1].geometry().poleOfInaccessibility(1)[0].asPoint()
    dock.scouting.cause.setCurrentIndex(dock.scouting.cause.findData("water"))
    click(dock.scouting.confirm)
    click_map(wet)
    yield from settled(dock, "north_marked")
    rates.product.setCurrentText("UAN 28")
    rates.unit.setCurrentText("kg N/ha")
    type_into(rates.stress[0], "42,5")
    yield from export(dock, "north_stick", "isoxml", questions=0, names=("Berg", "Home"))
    yield from detect_layers(dock, add_flights(PLAN["other_flights"]), "south", "South")
    type_into(rates.stress[0], "30")
    yield from export(dock, "south_stick", "shapefile", questions=0)
    yield from detect_layers(dock, north + add_flights(PLAN["flights"][2:]), "north_again")
    seen["wet_patch"] = class_at(dock, wet)
    type_into(rates.stress[0], "20")
    yield from export(dock, "again_stick", "shapefile", questions=1)
    click(dock.export.log)
    log = yield from dialog(QDialog)
    log.grab().save(str(OUT / "log.png"))
    seen["log"] = [log.list.item(row).text() for row in range(log.list.count())]
    log.reject()
    seen["zones"] = [dock.zones.layers.itemText(row) for row in range(1, dock.zones.layers.count())]
    QgsProject.instance().write()
    iface.newProject()
    rates.product.setCurrentText("")
    iface.addProject(str(OUT / "farm.qgz"))
    yield from settled(dock, "reopened")
    flights = [str(picker.shown_date()) for picker in dock.flights.pickers]
    seen["restored"] = [dock.flights.field.name, flights, rates.product.currentText(), rates.unit.currentText()]
    dock.flights.field.setCurrentIndex(dock.flights.field.findText("South"))
    dock.flights.field.activated.emit(dock.flights.field.currentIndex())
    yield from settled(dock, "south_picked")
    seen["picked"] = [dock.zones.layers.currentText(), dock.flights.latest.layer.source()]


def only_maps():
    dock = yield from open_plugin()
    yield from choose_flights(dock)
    for button, name in ((dock.maps.detect, "detected"), (dock.maps.predict, "predicted")):
        click(button)
        yield from outcome(dock, name)


def right_click_detect():
    menu = iface.layerTreeView().menuProvider().createContextMenu()
    iface.layerTreeView().contextMenuAboutToShow.emit(menu)
    next(action for action in menu.actions() if action.text() == "Detect Crop Stress").trigger()


def explore(dock):
    dock.scouting.patches.setCollapsed(False)
    dock.scouting.patches.list.setCurrentRow(1)
    yield from until(lambda: all(label.pixmap() for label in dock.scouting.patches.pictures))
    seen["patch_dates"] = [label.text() for label in dock.scouting.patches.captions]
    yield from settled(dock, "usual")
    started = time.monotonic()
    dock.zones.sensitivity.setValue(75)
    yield from until(lambda: dock.zones.is_current and not dock.activity.is_busy)
    seen["slider_s"] = time.monotonic() - started
    yield from settled(dock, "sensitive")
    dock.zones.sensitivity.setValue(50)
    yield from settled(dock, "usual_again")
    click(dock.maps.predict)
    yield from outcome(dock, "forecast")
    dock.scouting.patches.list.setCurrentRow(0)
    yield from screenshot("explore")
    dock.scouting.patches.setCollapsed(True)


def first_day():
    """With no engine to begin with. It is set up for real only if the plan names a folder of wheels."""
    dock = yield from open_plugin()
    seen["set_up"] = dock.set_up.message.plain
    yield from screenshot("set_up")
    if wheels := PLAN.get("wheels"):
        dock.set_up.start_setting_up(Path(wheels))
        yield from outcome(dock, "installed")
    else:
        dock.set_up._use(os.environ["NDS_TOUR_PYTHON"])
    click(dock.flights.sample)
    yield from outcome(dock, "sample")
    yield from screenshot("detect")
    seen["device"] = dock.maps.device.toolTip()
    click(dock.set_up.copy) if dock.set_up.isVisible() else dock.set_up.copy.click()
    seen["diagnostics"] = QApplication.clipboard().text()
    click(dock.maps.card)
    card = yield from dialog(QDialog)
    card.grab().save(str(OUT / "card.png"))
    seen["card"] = card.findChild(QTextBrowser).toPlainText()
    card.reject()
    yield from explore(dock)
    dock.export.rates.product.setCurrentText("UAN 28")
    dock.export.rates.unit.setCurrentText("kg N/ha")
    type_into(dock.export.rates.stress[0], 50)
    click(dock.export.button)
    review = yield from dialog(QDialog)
    review.grab().save(str(OUT / "export.png"))
    review.reject()
    QgsApplication.setUITheme("Night Mapping")
    yield from screenshot("dark")
    yield from use_processing(dock)
    yield from disturb(dock)


def use_processing(dock):
    """The toolbox's dialog with no output folder given, then batch mode."""
    import processing
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog

    project, algorithm = QgsProject.instance(), QgsApplication.processingRegistry().createAlgorithmById("nds:detect")
    flights = {f"FLIGHT_{number}": picker.layer.id() for number, picker in enumerate(dock.flights.pickers, 1)}
    before = set(project.mapLayers())
    toolbox = processing.createAlgorithmDialog(algorithm, flights)
    toolbox.show()
    yield
    toolbox.grab().save(str(OUT / "toolbox.png"))
    click(toolbox.runButton())
    yield from until(lambda: len(project.mapLayers()) == len(before) + 4)
    toolbox.close()
    added = [layer for layer_id, layer in project.mapLayers().items() if layer_id not in before]
    seen["toolbox"] = {layer.name(): layer.renderer().type() for layer in added}
    yield from screenshot("toolbox_result")
    batch = BatchAlgorithmDialog(algorithm.create(), iface.mainWindow())
    batch.execute([flights | {"OUTPUT": str(OUT / f"batch_{number}")} for number in range(2)])
    yield from until(
        lambda: len(list(OUT.glob("batch_*/run.json"))) == 2 and not QgsApplication.taskManager().countActiveTasks()
    )
    yield from screenshot("batch")


def disturb(dock):
    """A flight is removed, the project closed, and QGIS quit, each in the middle of a run."""
    project, flights = QgsProject.instance(), [picker.layer for picker in dock.flights.pickers]
    paths = [layer.source() for layer in flights]
    click(dock.maps.detect)
    project.removeMapLayer(flights[0])
    yield from outcome(dock, "layer_removed")
    yield from detect_slowly(dock)
    project.clear()
    yield from until(lambda: not QgsApplication.taskManager().countActiveTasks())
    seen["layers_after_closing"] = project.count()
    project.write(str(OUT / "next.qgz"))
    PLAN["flights"] = paths
    yield from choose_flights(dock)
    yield from detect_slowly(dock, right_click_detect)
    seen["worker"] = dock.engine.worker.process.pid


def advance():
    try:
        next(steps)
        QTimer.singleShot(10, advance)
        return
    except StopIteration:
        pass
    except Exception:  # noqa: BLE001 - whatever went wrong, the test must hear of it
        seen["error"] = traceback.format_exc()
        iface.mainWindow().grab().save(str(OUT / "error.png"))
    (OUT / "seen.json").write_text(json.dumps(seen, indent=1))
    QgsProject.instance().setDirty(False)
    os._exit(1) if "error" in seen else iface.actionExit().trigger()


utils.showException = lambda *error, **_: seen.setdefault("error", "".join(traceback.format_exception(*error[:3])))
steps = globals()[PLAN["tour"]]()
QTimer.singleShot(0, advance)
