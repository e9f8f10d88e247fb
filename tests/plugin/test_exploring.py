"""What the dock remembers, and the ways to look into a result."""

import shutil
from dataclasses import replace

import pytest
from qgis.core import QgsProject
from qgis.PyQt.QtCore import QLocale

from nds_plugin.agronomy.products import Product
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import ChangeJob
from nds_plugin.layers import results
from nds_plugin.layers.inputs import layer_file
from nds_plugin.records.run import read_run
from nds_plugin.settings import remember
from nds_plugin.ui.export_panel import ExportPanel
from nds_plugin.ui.rate_table import RateTable
from nds_plugin.ui.zone_settings import ZoneSettingsBox
from tests.fields import write_probability
from tests.plugin.conftest import type_into, wait_for


def settle(panel, activity):
    wait_for(lambda: panel.is_current and activity.task is None)


@pytest.fixture
def zones(detected, zones_panel, tmp_path):
    folder = shutil.copytree(detected, tmp_path / "run")
    zones_panel.take(results.add_run(folder, read_run(folder)))
    return zones_panel.layer


def test_the_slider_recolours_at_once_then_redraws_patches_and_zones(zones, zones_panel, activity):
    (probability,), (patches,) = map(QgsProject.instance().mapLayersByName, ("Probability of stress", "Stress patches"))
    raster = layer_file(probability).stat().st_mtime_ns
    zones_panel.sensitivity.slider.setValue(80)
    assert probability.renderer().shader().rasterShaderFunction().colorRampItemList()[2].value == pytest.approx(0.2)
    settle(zones_panel, activity)
    zoning = zones_panel.note.zoning
    assert zoning.settings.threshold == 0.2
    assert sum(patch["area_ha"] for patch in patches.getFeatures()) == pytest.approx(zoning.stressed_ha, abs=0.001)
    assert layer_file(probability).stat().st_mtime_ns == raster


def test_what_is_new_is_the_forecast_less_the_detection(run, tmp_path):
    today, later = (
        write_probability(tmp_path / "a", [[0.9, 0.1, 0.1, 0.9]], 100),
        write_probability(tmp_path / "b", [[0.9, 0.6, 0.4, 0.1]], 100),
    )
    assert run(ChangeJob(later, today)).new_ha == 1


def test_feet_are_only_shown_and_machines_and_units_are_kept(qgis_app):
    first = ZoneSettingsBox()
    remember("area_unit", "ac")
    first.follow_measures()
    assert (first.machine.numbers["boom_m"].text(), first.read().min_area_ha) == ("90", 0.02)
    type_into(first.machine.numbers["boom_m"], "120")
    first.machine.use(replace(first.machine.machine, name="Big / red"))
    second = ZoneSettingsBox()
    assert (second.machine.names.currentText(), second.read().boom_m) == ("Big / red", 36.576)
    assert "120 ft boom" in second.title()
    type_into(second.machine.numbers["boom_m"], "90")
    assert second.machine.names.currentIndex() == 0
    second.machine.names.setCurrentText("Big / red")
    second.machine.names.activated.emit(second.machine.names.currentIndex())
    assert second.read().boom_m == 36.576


def test_a_product_is_kept_but_never_a_rate_nor_another_products_analysis(qgis_app):
    first = RateTable()
    first.product.setCurrentText("My mix")
    first.analysis.nitrogen.set_number(20)
    first.stress[0].set_number(100)
    first.analysis.remember()
    second = RateTable()
    second.product.setCurrentIndex(second.product.findText("My mix"))
    assert (second.read().product, second.read().stress) == (Product("My mix", 20), ())
    second.product.setCurrentText("Other mix")
    assert second.read().product == Product("Other mix")


def test_a_sensitivity_can_be_typed(zones_panel):
    type_into(zones_panel.sensitivity.level, "65")
    assert (zones_panel.settings.read().threshold, zones_panel.sensitivity.slider.value()) == (0.35, 65)


def test_a_dose_is_not_carried_to_another_run(zones, zones_panel, engine, activity, detected):
    panel = ExportPanel(engine, zones_panel, activity)
    panel.rates.unit.setCurrentText("L/ha")
    panel.rates.stress[0].set_number(120)
    zones_panel.open(zones)
    assert panel.rates.stress[0].number() == 120
    zones_panel.open(results.add_run(detected, read_run(detected)))
    assert panel.rates.stress[0].number() is None
    panel.rates.unit.setCurrentText("gal/ac")
    zones_panel.open(zones)
    assert (panel.rates.read().stress, panel.rates.unit_name) == ((120,), "L/ha")


@pytest.mark.parametrize("locale", ["en_US", "de_DE"])
@pytest.mark.parametrize("typed", ["12,5", "12.5"])
def test_a_rate_is_read_as_it_was_meant_in_any_locale(locale, typed, qgis_app):
    QLocale.setDefault(QLocale(locale))
    table = RateTable()
    table.unit.setCurrentText("L/ha")
    type_into(table.stress[0], typed)
    table.base.set_number(2.5)
    QLocale.setDefault(QLocale.c())
    assert (table.read().stress, table.read().base) == ((12.5,), 2.5)
    assert table.base.text() == {"en_US": "2.5", "de_DE": "2,5"}[locale]


def test_a_doubtful_number_is_refused_and_draws_no_zones(zones, zones_panel):
    table = RateTable()
    table.unit.setCurrentText("L/ha")
    type_into(table.stress[0], "1.200")
    with pytest.raises(NdsError, match=r"could be 1\.2 or 1200"):
        table.read()
    type_into(zones_panel.settings.numbers["setback_m"], "2o")
    assert (zones_panel.is_current, "Setback cannot be '2o'" in zones_panel.message.plain) == (False, True)


def test_an_own_product_must_be_said_to_be_liquid_or_solid(qgis_app):
    table = RateTable()
    table.product.setCurrentText("UAN 30")
    table.unit.setCurrentText("kg N/ha")
    type_into(table.analysis.nitrogen, "30")
    with pytest.raises(NdsError, match="liquid or a solid"):
        table.read().require_complete()
    table.analysis.solid.setChecked(True)
    assert table.read().product_unit.name == "kg/ha"
