"""For the benchmarks: how long each step takes in the dock, from the click until the map has been drawn."""

import json
import time

import psutil

from tests.plugin.tour import hands

REPEATS = 5
seconds = {}  # for each try: by the clock until the dock answers and until the map is drawn; of QGIS; of the engine


def timed(name, step):
    engine = psutil.Process(hands.the_dock().engine.worker.process.pid)

    def now():
        return time.monotonic(), time.process_time(), sum(engine.cpu_times()[:2])

    clock, *before = now()
    yield from step
    answered = time.monotonic()
    yield from drawn()
    ended, *after = now()
    spent = answered - clock, ended - clock, *(late - early for early, late in zip(before, after, strict=True))
    seconds.setdefault(name, []).append([round(each, 2) for each in spent])
    (hands.out() / "seconds.json").write_text(json.dumps(seconds))


def drawn():
    yield  # a repaint begins on a timer
    yield
    yield from hands.until(lambda: not hands.canvas().isDrawing())


def after(action, *arguments):
    action(*arguments)
    yield from hands.settled()


def scene_flights_are_checked_and_mapped():
    dock = hands.the_dock()
    yield from hands.idle()
    layers = hands.add_flights(hands.plan()["flights"])
    yield from timed("check", hands.select(layers))
    yield from timed("Detect", hands.make_map(dock.maps.detect))
    yield from timed("Predict", hands.make_map(dock.maps.predict))
    yield from hands.make_map(dock.maps.detect)


def scene_the_slider_is_moved():
    slider = hands.the_dock().zones.sensitivity.slider
    for _ in range(REPEATS):
        yield from timed("slider", after(slider.setValue, slider.value() + 2))


def scene_patches_are_marked():
    table = hands.the_dock().scouting.table
    yield from hands.turn_to("Scout")
    for row in range(REPEATS):
        table.selectRow(row)
        yield from drawn()
        yield from timed("mark", after(hands.click, hands.the_dock().scouting.confirm))


def scene_fields_are_opened():
    dock = hands.the_dock()
    box = dock.flights.field
    yield from hands.turn_to("Flights")
    hands.type_into(box.lineEdit(), "Other")
    yield from hands.until(lambda: "Checking" not in dock.flights.message.plain)
    yield from hands.make_map(dock.maps.detect)

    def turn_to_other():
        box.setCurrentIndex(1 - box.currentIndex())
        box.activated.emit(box.currentIndex())

    for _ in range(REPEATS):
        yield from timed("open", after(turn_to_other))
