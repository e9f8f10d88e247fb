"""Every number that a user types or saves is read as meant, or refused."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nds_plugin.agronomy.measures import US
from nds_plugin.jobs import options
from nds_plugin.jobs.errors import AmbiguousNumberError, NdsError
from nds_plugin.jobs.numbers import format_number


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("12,5", 12.5),
        ("12.5", 12.5),
        (" 12,50 ", 12.5),
        (",5", 0.5),
        ("0,125", 0.125),
        ("1 200", 1200),
        ("1\u202f200,5", 1200.5),
        ("1'200.5", 1200.5),
        ("1,200.5", 1200.5),
        ("1.200,5", 1200.5),
        ("139.663", 139.663),
        ("\uff11\uff12", 12),
        ("1e2", 100),
    ],
)
def test_a_clear_number(text, value):
    assert options.BASE_RATE.parse(text) == value


@pytest.mark.parametrize("text", ["1,200", "1.200", "25.000", "80,120"])
def test_what_could_be_thousands_is_not_guessed(text):
    with pytest.raises(AmbiguousNumberError, match="could be"):
        options.BASE_RATE.parse(text)


@pytest.mark.parametrize("text", ["1,279", "1.279"])
def test_three_decimals_are_clear_where_thousands_are_impossible(text):
    assert options.DENSITY.parse(text) == 1.279


@pytest.mark.parametrize("text", ["12 5", "1,2,3", "12.5.", "12 L", "nan", "inf", "1_0", ".", "-", "-5", "1e999"])
def test_what_is_no_rate_is_refused(text):
    with pytest.raises(NdsError, match="cannot be"):
        options.BASE_RATE.parse(text)


def test_rates_for_classes_are_not_taken_for_one_with_decimals():
    assert options.RATE.parse("12,5; 80") == (12.5, 80)
    with pytest.raises(AmbiguousNumberError, match="one number or two"):
        options.RATE.parse("40,60")


def test_a_count_is_whole_and_a_switch_is_not_turned_on_by_no():
    assert options.YES.parse("No") is False
    with pytest.raises(NdsError, match="whole number"):
        options.CHECK_STRIPS.parse("1,5")


def test_limits_are_given_in_the_users_units():
    with pytest.raises(NdsError) as refusal:
        options.BOOM.parse(91.44)
    assert refusal.value.text(US).endswith("width cannot be 300 ft: give a number from 3.3 ft to 197 ft.")


@given(st.integers(0, 20_000_000), st.sampled_from(".,"))
def test_any_number_that_is_shown_reads_back(thousandths, mark):
    assert options.BASE_RATE.parse(format_number(thousandths / 1000, mark)) == thousandths / 1000
