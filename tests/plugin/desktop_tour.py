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
    for _ in until(lambda: dock.activity.task is None):
        yield
        seen["longest_freeze_s"] = max(seen["longest_freeze_s"], time.monotonic() - beat)
        beat = time.monotonic()
    results = OUT / "Crop stress"
    seen[name] = {
        "message": dock.activity.message.plain,
        "seconds": round(time.monotonic() - started, 2),
        "runs": sorted(path.name for path in results.glob("*")),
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


def choose_flights(dock):
    layers = [iface.addRasterLayer(path, Path(path).stem) for path in PLAN["flights"]]
    view = iface.layerTreeView()
    view.selectionModel().clearSelection()
    for layer in reversed(layers):
        node = QgsProject.instance().layerTreeRoot().findLayer(layer)
        node.setExpanded(False)
        view.selectionModel().select(view.node2index(node), QItemSelectionModel.SelectionFlag.Select)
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
    yield from until(lambda: dock.activity.task or any((OUT / name).iterdir()))
    yield from outcome(dock, name)


def export(dock, name, display, questions):
    click(dock.export.button)
    review = yield from dialog(QDialog)
    review.display.setCurrentIndex(review.display.findData(display))
    for edit, text in zip(review.names.values(), ("Müller & [% 1 + 1 %]", "Home farm", "North"), strict=True):
        edit.setText(text)
    for box, number in zip(review.figures, (3000, 0.45, 150, 190), strict=True):
        box.setValue(number)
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
    yield from until(lambda: dock.zones.is_current and dock.activity.task is None)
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
    rates.stress[0].selectAll()
    QTest.keyClicks(rates.stress[0], "120\t")
    rates.unit.setCurrentText("L/ha")
    rates.product.setCurrentText("UAN 28")
    yield from export(dock, "stick", "shapefile", questions=0)
    click(dock.maps.predict)
    yield from outcome(dock, "predicted")
    dock.zones.settings.numbers["classes"].setValue(3)
    dock.zones.settings.numbers["check_strips"].setValue(1)
    seen["exports_stale_zones"] = dock.export.button.isEnabled()
    yield from settled(dock, "graded")
    for box, rate in zip((*rates.stress[:3], rates.base), (100, 200, 900, 40), strict=True):
        box.setValue(rate)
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
    yield from until(lambda: dock.zones.is_current and dock.activity.task is None)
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
    seen["device"] = dock.maps.device.text()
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
    dock.export.rates.stress[0].setValue(50)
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
