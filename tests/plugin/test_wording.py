"""What the dock says, and in which units."""

import re

import pytest
from qgis.core import QgsCoordinateReferenceSystem, QgsRectangle
from qgis.PyQt.QtWidgets import QComboBox, QWidget

from nds_plugin.agronomy.products import Product
from nds_plugin.settings import remember, remember_costs
from tests.plugin.conftest import settle, type_into, wait_for
from tests.plugin.test_dock import review


def texts_of(window):
    for widget in window.findChildren(QWidget):
        for name in ("text", "toolTip", "placeholderText", "title", "currentText"):
            if not isinstance(widget, QComboBox) or name != "text":
                yield str(getattr(widget, name, str)())


@pytest.fixture
def opened(dock, own_run):
    dock.open_run(own_run)
    settle(dock)
    return dock


def test_a_refusal_names_no_flag(opened):
    opened.export.rates.show_product(Product("Mix", 24), "L/ha")
    type_into(opened.export.rates.stress[0], "100")
    opened.export.button.click()
    wait_for(lambda: not opened.activity.is_busy)
    assert opened.activity.message.plain == "Mix needs its density for a rate in L/ha: give it."
    assert opened.steps.page is opened.export


def test_us_units_hold_everywhere(opened):
    opened.header.units["ac"].trigger()
    rates = opened.export.rates
    rates.show_product(Product("UAN 28"), "lb N/ac")
    rates.class_count.setCurrentIndex(2)
    type_into(rates.stress[0], "50")
    settle(opened)
    dialog = review(opened)
    metric = re.compile(r"\d ?(m|cm|ha|km/h|kg|L)\b|^(m|ha|km/h|kg/L)$")
    assert [text for text in texts_of(opened) if metric.search(text)] == []
    assert opened.scouting.table.model().index(0, 1).data().endswith(" ac")
    dialog.reject()


def test_a_rate_is_cleared_with_its_unit_when_the_units_change(opened):
    rates = opened.export.rates
    rates.unit.setCurrentText("L/ha")
    type_into(rates.stress[0], "100")
    opened.header.units["ac"].trigger()
    assert (rates.read().stress, rates.unit_name, rates.unit.itemText(1)) == ((), None, "gal/ac")


@pytest.mark.parametrize(("area_unit", "bar"), [("ha", (100, "100 m")), ("ac", (61, "200 ft"))])
def test_the_scale_bar_is_a_round_length_in_the_users_units(area_unit, bar, dock):
    remember("area_unit", area_unit)
    canvas = dock.key.parent()
    canvas.setDestinationCrs(QgsCoordinateReferenceSystem("EPSG:32615"))
    size = canvas.mapSettings().outputSize()
    canvas.setExtent(QgsRectangle(500_000, 4_600_000, 500_000 + size.width(), 4_600_000 + size.height()))
    assert dock.key.scale_bar(120) == bar


def test_money_has_its_symbol_and_prices_are_offered_again(opened):
    remember("currency", "€")
    opened.export.rates.show_product(Product("UAN 28"), "L/ha")
    type_into(opened.export.rates.stress[0], "100")
    dialog = review(opened)
    for name, figure in {"price": "0.5", "pass_cost": "900", "crop_price": "200"}.items():
        dialog.figures[name].setText(figure)
    assert all(words in dialog.totals.plain for words in ("The product costs €", "the pass €", "It will not pay"))
    remember_costs(dialog._review.totals, dialog.costs())
    dialog.reject()
    again = review(opened)
    assert again.figures["pass_cost"].number() == 900
    again.reject()


def test_the_highest_rate_fills_the_classes_and_each_stays_editable(opened):
    rates = opened.export.rates
    rates.unit.setCurrentText("kg/ha")
    type_into(rates.stress[0], "200")
    rates.class_count.setCurrentIndex(2)
    settle(opened)
    worst, middle, mildest = rates.read().worst_first
    assert 200 == worst >= middle >= mildest > 0
    assert mildest < worst
    assert "Holland and Schepers" in rates.rule.text()
    type_into(rates.stress[1], "77")
    type_into(rates.stress[0], "100")
    assert rates.read().worst_first == [100, 77, pytest.approx(mildest / 2, abs=1)]
    type_into(rates.stress[1], "")
    assert rates.read().worst_first[1] == pytest.approx(middle / 2, abs=1)
