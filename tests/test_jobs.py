from datetime import date
from pathlib import Path

import pytest

from nds_plugin.agronomy.measures import US
from nds_plugin.jobs.dates import date_in_path, date_in_text
from nds_plugin.jobs.errors import Failure, NdsError, StaleZonesError
from nds_plugin.jobs.protocol import from_line, to_line
from nds_plugin.jobs.requests import Flight, MapJob
from nds_plugin.jobs.zoning import ZoneSettings


@pytest.mark.parametrize(
    "text",
    [
        "2026-07-14",
        "north_2026_7_14_ortho",
        "field12_20260714",
        "DJI_202607141030_001",
        "S2B_MSIL2A_20260714T101559_N0400_R065_T32TMT_20260716T132635",
        "14.07.2026",
        "7-14-2026",
        "14072026",
        "14 July 2026",
        "14jul2026",
        "July 14th, 2026",
        "2026-Jul-14",
        "2026:07:14 10:30:00",
        "flown 2026-07-14 processed 2026-07-20",
        "field 3 2026-07-14",
        "field_3_5_2026-07-14",
        "7-14-26",
    ],
)
def test_usual_spellings_of_a_date(text):
    assert date_in_text(text) == date(2026, 7, 14)


@pytest.mark.parametrize("text", ["ortho", "field_275", "201404_13SED190110", "2026-13-45", "v1.2.3", "summary 2026"])
def test_numbers_that_are_not_dates(text):
    assert date_in_text(text) is None


@pytest.mark.parametrize("text", ["02-07-2026", "2.7.2026", "02072026", "2-7-26", "26-07-14"])
def test_an_ambiguous_date_is_not_guessed(text):
    with pytest.raises(NdsError, match="could be"):
        date_in_text(text)


def test_a_folder_dates_only_a_flight_that_has_it_to_itself():
    own = [Path(f"/export 2026-08-01/2026-07-{day}/3_dsm_ortho/2_mosaic/ortho.tif") for day in (10, 20)]
    shared = [Path(f"/export 2026-08-01/{name}.tif") for name in "ab"]
    assert date_in_path(own[1], own) == date(2026, 7, 20)
    assert date_in_path(shared[1], shared) is None


def test_a_name_dated_after_its_own_folder_may_be_the_day_of_export():
    flights = [Path(f"/2026-07-{day}/export_2026-08-{30 - day}.tif") for day in (10, 20)]
    with pytest.raises(NdsError, match="its folder 2026-07-10"):
        date_in_path(flights[0], flights)


def test_a_job_survives_the_pipe():
    flight = Flight((Path("Поле\n1.tif"),), date(2026, 7, 14), (3, 2, 1), "EPSG:4326", ((float("-inf"), 0),), '"北"')
    job = MapJob((flight,), Path("out"), 2, zoning=ZoneSettings(heading_deg=12.5, whole_boom=True))
    assert to_line(job).count(b"\n") == 1
    assert from_line(to_line(job)) == job


def test_a_failure_keeps_its_kind_and_its_values_through_the_pipe():
    sent = StaleZonesError("{name} treats {size:area}.", name="{0} {x", size=1)
    error = from_line(to_line(Failure.of(sent))).error()
    assert (type(error), error.notice.values["size"]) == (StaleZonesError, 1)
    assert (str(error), error.text(US)) == ("{0} {x treats 1.00 ha.", "{0} {x treats 2.47 ac.")
    assert str(from_line(to_line(Failure.of(NdsError("a{b}.tif")))).error()) == "a{b}.tif"
