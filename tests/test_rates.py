import pytest

from nds_plugin.agronomy.causes import is_treatable, nutrients_in, plain_cause
from nds_plugin.agronomy.machines import Limits, Machine
from nds_plugin.agronomy.products import Product
from nds_plugin.agronomy.severity import StressClass
from nds_plugin.agronomy.totals import Costs, RateArea, Totals
from nds_plugin.agronomy.units import UNITS
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.zoning import ZoneSettings, stress_classes

UAN_28, UREA = Product("uan28"), Product("UREA")


@pytest.mark.parametrize(
    ("unit", "product", "rate", "product_unit"),
    [
        ("lb N/ac", UAN_28, 16.7, "gal/ac"),
        ("kg N/ha", UAN_28, 139.7, "L/ha"),
        ("kg N/ha", Product("UAN 32"), 117.9, "L/ha"),
        ("kg N/ha", UREA, 108.7, "kg/ha"),
        ("lb N/ac", UREA, 108.7, "lb/ac"),
        ("kg n/HA", Product("Mine", 20, 1.25), 200, "L/ha"),
        ("kg N/ha", Product("CAN", 25, is_solid=True), 200, "kg/ha"),
        ("gal/ac", UAN_28, 50, "gal/ac"),
    ],
)
def test_fifty_as_product(unit, product, rate, product_unit):
    rates = Rates((50,), unit, 25, product)
    expected = {"stress": rate, "no-spray": 0, "check": 0} | dict.fromkeys(("healthy", "unseen", "unsure"), rate / 2)
    assert rates.by_class() == pytest.approx(expected, abs=0.05)
    assert rates.product_unit.name == product_unit


def test_product_and_nitrogen_stand_side_by_side():
    assert UAN_28.describe(16.73, UNITS["gal/ac"]) == "16.73 gal/ac (50 lb N/ac)"
    assert Rates(unit="lb N/ac", product=UAN_28).counterpart(50) == "16.74 gal/ac"
    assert Rates(unit="L/ha", product=UAN_28).counterpart(140) == "50.1 kg N/ha"


@pytest.mark.parametrize(
    ("written", "nutrients"),
    [
        (None, set()),
        (" N ", {"nitrogen"}),
        ("Sulfur deficiency", {"sulphur"}),
        ("low N + K", {"nitrogen", "potassium"}),
        ("other nutrient", {"other nutrient"}),
    ],
)
def test_a_nutrient_or_no_cause_is_treatable(written, nutrients):
    assert is_treatable(plain_cause(written))
    assert nutrients_in(plain_cause(written)) == nutrients


@pytest.mark.parametrize("written", ["weeds", "Ponding", "not nitrogen", "N or water", "N?", "Nässe", "low", "3"])
def test_any_other_words_are_not(written):
    assert not is_treatable(plain_cause(written))


def test_a_machines_limits_hold_in_either_system_of_units():
    machine = Machine().with_limits(Limits(5, 40, 1200), UNITS["gal/ac"])
    assert machine.limits_in(UNITS["gal/ac"]) == Limits(*map(pytest.approx, (5, 40, 1200)))
    assert machine.limits_in(UNITS["L/ha"]).max_rate == pytest.approx(374.16, abs=0.01)
    assert machine.limits_in(UNITS["kg/ha"]) == Limits()


@pytest.mark.parametrize(
    "make",
    [
        lambda: Rates((120,)),
        lambda: Rates((-5,), "L/ha"),
        lambda: Rates((float("nan"),), "L/ha"),
        lambda: Rates((120,), "pints"),
        lambda: Rates(unit="L/ha", base=20),
        lambda: Rates((50,), "kg N/ha").require_complete(),
        lambda: Rates((120,), "L/ha", product=UREA),
        lambda: Rates((120,), "L/ha", base=30, machine_min=50),
        lambda: Rates((50,), "kg N/ha", product=UAN_28, machine_max=100),
        lambda: Product("Urea", density_kg_l=0.75),
        lambda: Product("Mine", 0.28),
        lambda: Product("Mine", 20, 1.2, is_solid=True),
        lambda: Rates((50,), "kg N/ha", product=Product("UAN 30", 30)).require_complete(),
        lambda: ZoneSettings(boom_m=12, section_m=24),
        lambda: ZoneSettings(threshold=50),
        lambda: ZoneSettings(classes=8),
    ],
)
def test_impossible_settings_are_refused(make):
    with pytest.raises(NdsError):
        make()


def test_totals_worked_by_hand():
    totals = Totals((RateArea(200, 3), RateArea(100, 2), RateArea(0, 16)), "L/ha", UAN_28, no_spray_ha=1)
    assert totals.table()[0] == ("200 L/ha (71.6 kg N/ha)", "3.00 ha", "600 L")
    assert totals.lines(Costs(tank=300, price=0.5, flat_rate=150, crop_price=200)) == [
        "800 L of UAN 28 on 5.00 ha.",
        "That is 2,200 L less than a flat 150 L/ha, worth 1,100.00.",
        "Loads of 300 L: 3.",
        "The product costs 400.00.",
        "It pays for itself if the 5.00 ha that get product yield 0.40 t/ha more.",
        "The cost of the pass is not counted.",
    ]


@pytest.mark.parametrize(
    ("pass_cost", "gain", "verdict"),
    [
        (15, None, "It pays for itself if the 5.00 ha that get product yield 0.70 t/ha more."),
        (15, 1, "It earns $300.00 at a gain of 1 t/ha on all treated ground,"),
        (15, 9, "It earns $2,507.75 at a gain of 3.21 t/ha on all treated ground, the most"),
        (15, 0.5, "It will not pay: it loses $200.00 at a gain of 0.5 t/ha"),
        (150, 9, "It will not pay: it breaks even only if the 5.00 ha that get product yield 3.40"),  # from 57 kg N
    ],
)
def test_the_pass_is_paid_for_on_the_whole_field(pass_cost, gain, verdict):
    totals = Totals((RateArea(200, 3), RateArea(100, 2), RateArea(0, 16)), "L/ha", UAN_28, no_spray_ha=1)
    *_, cost, last = totals.lines(Costs(price=0.5, crop_price=200, pass_cost=pass_cost, yield_gain=gain, currency="$"))
    assert f"and the pass ${20 * pass_cost:,}.00" in cost
    assert last.startswith(verdict)


def graded(*sufficiencies):
    names = stress_classes(len(sufficiencies))
    return [
        StressClass(name, float(value is not None), value) for name, value in zip(names, sufficiencies, strict=True)
    ]


@pytest.mark.parametrize(
    ("rates", "sufficiencies", "expected"),
    [
        (Rates((80,), "kg/ha"), (0.64, 0.84, 0.91), [80, 53, 40]),  # the roots of 16/36 and 9/36
        (Rates((80,), "kg/ha", base=20), (0.64, 0.84, 0.91), [80, 60, 50]),
        (Rates((80,), "kg/ha"), (None, 0.64, None, 0.91), [80, 80, 80, 40]),
        (Rates((80,), "kg/ha"), (0.8, 1.02), [80, 40]),  # confirmed, or forecast, but not pale
        (Rates((80,), "kg/ha", machine_min=50), (0.64, 0.91), [80, 50]),
        (Rates((40, 80), "kg/ha"), (0.64, 0.91), [80, 40]),
        (Rates((80, 40), "kg/ha"), (0.64, 0.91), [80, 40]),
        (Rates((80, 40), "kg/ha", is_as_listed=True), (0.64, 0.91), [40, 80]),
    ],
)
def test_classes_are_filled_from_the_highest_rate(rates, sufficiencies, expected):
    by_class = rates.filled(graded(*sufficiencies)).by_class()
    assert [by_class[name] for name in stress_classes(len(expected))] == pytest.approx(expected, abs=0.011)
