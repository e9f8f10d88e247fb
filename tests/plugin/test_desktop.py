"""The built zip, installed in a clean profile of the real QGIS desktop."""

import re
from pathlib import Path

import psutil
import pytest

from nds_plugin.engine.geo.vectors import read_polygons
from tests.fields import agreement, read_flight, write_rgba
from tests.plugin.desktop import take_tour

DETECT, PREDICT = "2026-07-14_detect", "2026-07-14_predict"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("desktop") / "Ferme d'été 北"


@pytest.fixture(scope="module")
def seen(home, paths):
    seen = take_tour(home, paths)
    assert "error" not in seen, seen["error"]
    return seen


def test_the_pickers_follow_the_selection_and_show_dates(seen, paths):
    assert seen["dates"] == [path.stem for path in paths]


@pytest.mark.parametrize(("how", "message"), [("cancelled", "Cancelled"), ("killed", "stopped unexpectedly")])
def test_an_interrupted_job_says_so_and_leaves_nothing(how, message, seen):
    assert message in seen[how]["message"]
    assert seen[how]["runs"] == seen[how]["partial"] == []


def test_the_next_click_gives_the_same_map_as_the_command_line(seen, home, detected):
    assert seen["predicted"]["runs"] == [DETECT, PREDICT]
    assert agreement(home / "Crop stress/Field 1" / DETECT, detected) == 1


def test_each_run_is_a_layer_group_that_survives_reopening(seen):
    assert list(seen["groups"]) == ["North: Forecast for 2026-07-24", "Field 1: Stress on 2026-07-14"]
    layers = ["Zones: Field 1: Stress on 2026-07-14", "Scouting marks", "Stress patches", "Probability of stress"]
    assert seen["groups"]["Field 1: Stress on 2026-07-14"] == layers
    assert seen["zones_after_reopening"] == 2


def test_zones_follow_each_mark(seen):
    assert seen["ruled_out"] < seen["unmarked"] <= seen["confirmed"]
    assert seen["drawn"] - seen["confirmed"] == pytest.approx(0.14, abs=0.05)
    assert "scouting.gpx" in seen["phone"]["message"]


def test_exports_carry_the_rates_that_were_entered(seen, home):
    assert "Enter the rate" in seen["unrated"]["message"]
    assert set(read_polygons(home / "stick/North.shp").columns["rate"]) == {0, 120}
    assert set(read_polygons(home / "second_stick/Rx/North.shp").columns["l_p_ha"]) == {0, 40, 100, 200, 900}


def test_export_shows_nitrogen_and_unscouted_ground_and_writes_a_one_page_sheet(seen, home):
    assert all(words in seen["stick_review"] for words in ("120 L/ha (43 kg N/ha)", "unscouted", "no boundary"))
    assert len(re.findall(rb"/Type /Page\b", (home / "stick/cab_sheet.pdf").read_bytes())) == 1


def test_forecasts_high_doses_and_stale_zones_are_not_exported_unnoticed(seen):
    forecast, dose = seen["second_stick_questions"]
    assert "forecast" in forecast
    assert "900 L/ha" in dose
    assert not seen["exports_stale_zones"]


def test_the_plugin_unloads_and_qgis_quits_cleanly(seen):
    assert seen["worker_ends_on_unload"]
    assert (seen["left_after_unload"], seen["reloads"], seen["exit_status"]) == ([], True, 0)


@pytest.fixture(scope="module")
def first_day(home):
    seen = take_tour(home / "new", [], tour="first_day")
    assert "error" not in seen, seen["error"]
    return seen


def test_a_new_user_is_told_the_size_and_gets_a_map_of_the_sample_field(first_day):
    assert "0.4 GB" in first_day["set_up"]
    assert first_day["sample"]["message"].startswith("Stress on 2026-07-14")
    assert first_day["device"].startswith("The model last ran on the ")
    assert "The model ran on the" in first_day["diagnostics"]
    assert "What it cannot see" in first_day["card"]


def test_exploring_a_result(first_day):
    assert first_day["patch_dates"] == first_day["dates"]
    assert first_day["sensitive"] > first_day["usual"] == first_day["usual_again"]
    assert "shows no stress yet" in first_day["forecast"]["message"]


def test_the_toolbox_loads_styled_layers_from_beside_the_project(first_day, home):
    assert first_day["toolbox"]["Probability of stress"] == "singlebandpseudocolor"
    assert first_day["toolbox"]["Zones: detect: Stress on 2026-07-14"] == "categorizedSymbol"
    assert (home / "new/Crop stress/detect/run.json").exists()


def test_a_run_survives_losing_a_layer_and_leaves_nothing_when_the_project_or_qgis_closes(first_day, home):
    assert first_day["layer_removed"]["message"].startswith("Stress on")
    assert (first_day["layers_after_closing"], first_day["exit_status"]) == (0, 0)
    assert not psutil.pid_exists(first_day["worker"])
    assert not list(home.rglob(".nds-partial*"))


@pytest.fixture(scope="module")
def two_fields(home, paths):
    """They overlap, so only their flights tell them apart."""
    others = []
    for path in paths:
        rgb, valid, place = read_flight(path)
        others.append(write_rgba(home / "south" / path.name, rgb[:, ::-1], valid[::-1], place))
    seen = take_tour(home / "two", paths, tour="two_fields", other_flights=others)
    assert "error" not in seen, seen["error"]
    return seen


def test_a_later_flight_finds_its_field_with_its_marks_and_names(two_fields):
    assert [two_fields[f"{name}_field"] for name in ("north", "south", "north_again")] == ["North", "South", "North"]
    assert two_fields["wet_patch"] == "healthy"
    assert (two_fields["again_stick_names"], two_fields["south_stick_names"]) == (
        ["Berg", "Home", "North"],
        ["", "", "South"],
    )
    assert len(set(two_fields["zones"])) == 3


def test_treating_the_same_ground_again_is_asked_about_and_logged(two_fields):
    (question,) = two_fields["again_stick_questions"]
    assert "has already had 118.7 L/ha (42 kg N/ha) of UAN 28 this season" in question
    assert [line.split(" of ")[0] for line in two_fields["log"]] == [
        "1. 118.7 L/ha (42 kg N/ha)",
        "2. 55.9 L/ha (20 kg N/ha)",
    ]


def test_reopening_restores_the_field_and_picking_another_turns_to_it(two_fields, paths):
    assert two_fields["restored"] == ["North", [path.stem for path in paths], "UAN 28", "kg N/ha"]
    zones, flight = two_fields["picked"]
    assert (zones, Path(flight).parent.name) == ("Zones: South: Stress on 2026-07-14", "south")
