"""The built zip, installed in a clean profile of the real QGIS desktop. Each scene of each tour in tour/ is a test."""

import re

import psutil
import pytest

from tests.fields import agreement, read_flight, read_layer, write_rgba
from tests.plugin.desktop import scenes_of, take_tour
from tests.plugin.tour import first_day, one_field, two_fields


def each_scene(tour):
    names = [scene.__name__ for scene in scenes_of(tour)]
    return pytest.mark.parametrize("scene", names, ids=[name.removeprefix("scene_") for name in names])


def require_played(scene, faults):
    assert scene in faults, "QGIS ended before this scene"
    assert faults[scene] is None, faults[scene]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("desktop") / "Ferme d'été 北"


@pytest.fixture(scope="module")
def one_field_toured(home, paths):
    return take_tour(home / "one", one_field.__name__, flights=paths)


@pytest.fixture(scope="module")
def first_day_toured(home):
    return take_tour(home / "new", first_day.__name__, has_engine=False)


@pytest.fixture(scope="module")
def two_fields_toured(home, paths):
    """They overlap, so only their flights tell them apart."""
    others = []
    for path in paths:
        rgb, valid, place = read_flight(path)
        others.append(write_rgba(home / "south" / path.name, rgb[:, ::-1], valid[::-1], place))
    return take_tour(home / "two", two_fields.__name__, flights=paths, other_flights=others)


@each_scene(one_field)
def test_one_field(scene, one_field_toured):
    require_played(scene, one_field_toured.faults)


def test_the_dock_gives_the_same_map_as_the_command_line(one_field_toured, home, detected):
    assert agreement(home / "one/Crop stress/Field 1/2026-07-14_detect", detected) == 1


def test_exports_carry_the_rates_that_were_entered(one_field_toured, home):
    assert set(read_layer(home / "one/stick/North.shp").columns["rate"]) == {0, 120}
    assert set(read_layer(home / "one/second_stick/Rx/North.shp").columns["l_p_ha"]) == {0, 40, 100, 200, 900}


def test_the_cab_sheet_is_one_page(one_field_toured, home):
    assert len(re.findall(rb"/Type /Page\b", (home / "one/stick/cab_sheet.pdf").read_bytes())) == 1


def test_qgis_quits_cleanly_after_the_plugin_is_reloaded(one_field_toured):
    assert one_field_toured.exit_status == 0


@each_scene(first_day)
def test_first_day(scene, first_day_toured):
    require_played(scene, first_day_toured.faults)


def test_quitting_in_the_middle_of_a_run_leaves_nothing(first_day_toured, home):
    assert first_day_toured.exit_status == 0
    assert not psutil.pid_exists(int((home / "new/worker.pid").read_text()))
    assert not list(home.rglob(".nds-partial*"))


@each_scene(two_fields)
def test_two_fields(scene, two_fields_toured):
    require_played(scene, two_fields_toured.faults)
