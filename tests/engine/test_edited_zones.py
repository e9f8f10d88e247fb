"""Zones that the user has changed by hand, or gives other rates at export, judged by what the sprayer would get."""

import pytest
import shapely

from nds_plugin.engine.geo.geopackage import read_metadata
from nds_plugin.engine.geo.vectors import read_polygons, write_polygons
from nds_plugin.engine.prescription.review import review
from nds_plugin.jobs.rates import Product, Rates
from nds_plugin.jobs.requests import ExportJob
from nds_plugin.records.zones import METADATA_KEY
from tests.engine.command import nds
from tests.engine.test_doses import DOSE, LARGEST, exported, rezoned
from tests.fields import EPSG, box, patch_at, share_at, spot, write_shapes

IN_NITROGEN = ("--rate", 50, "--unit", "kg N/ha")


def edit(path, point, shape=None, **values):
    """Gives the zone at `point` another shape or other values, and returns its old shape. An empty one deletes it."""
    record = read_metadata(path, METADATA_KEY)
    zones = read_polygons(path)
    (row,) = shapely.intersects(zones.geometries, point).nonzero()[0]
    before = zones.geometries[row]
    zones.geometries[row] = before if shape is None else shape(before)
    for column, value in values.items():
        zones.columns[column][row] = value
    path.unlink()
    write_polygons(zones.areas(), path, layer="zones", layer_metadata={METADATA_KEY: record})
    return before


def deleted(_):
    return shapely.Polygon()


@pytest.mark.parametrize("place", [LARGEST, (272, 262)], ids=["inside", "at the edge"])
def test_a_deleted_zone_is_asked_about_and_gets_a_rate_of_0(place, own_run, capsys):
    zones = rezoned(own_run, "--base-rate", 30)
    hole = edit(zones, spot(*place), deleted)
    assert not exported(zones)
    assert f"{hole.area / 10_000:.2f} ha of the field lies in no zone" in capsys.readouterr().err
    assert share_at(0, exported(zones, "--yes"), hole) > 0.999


def test_a_zone_that_is_cut_back_is_asked_about_and_a_hairline_is_not(own_run):
    zones = rezoned(own_run)
    edit(zones, spot(*LARGEST), lambda zone: zone.buffer(-0.1))
    assert exported(zones)
    edit(zones, spot(*LARGEST), lambda zone: zone - box(0, 0, 205, 300))
    assert not exported(zones)


def test_a_zone_that_is_stretched_beyond_the_field_is_asked_about(own_run, capsys):
    zones = rezoned(own_run)
    edit(zones, spot(272, 262), lambda zone: zone | box(276, 255, 326, 265))
    assert not exported(zones)
    assert "lies outside" in capsys.readouterr().err


def test_a_no_spray_zone_cannot_be_edited_into_a_treated_one(own_run, tmp_path, capsys):
    zones = rezoned(own_run, "--no-spray", write_shapes(tmp_path / "well.gpkg", [spot(*LARGEST).buffer(1)]))
    edit(zones, spot(*LARGEST), rate=120, **{"class": "stress"})
    assert not exported(zones, "--yes")
    assert "no-spray areas" in capsys.readouterr().err


def test_stress_that_is_left_with_nothing_is_remarked_on(own_run, capsys):
    zones = rezoned(own_run)
    zone = edit(zones, spot(*LARGEST), rate=0)
    assert exported(zones)
    assert f"{zone.area / 10_000:.2f} ha of the stress zones gets nothing" in capsys.readouterr().out


def test_a_rate_typed_into_one_healthy_zone_is_no_base_rate(own_run):
    zones = own_run / "zones.gpkg"
    zone = edit(zones, spot(183, 30), rate=60, **{"class": "healthy"})
    prescription = review(ExportJob(zones, own_run, rates=Rates((120,), "L/ha"))).prescription
    assert (set(prescription.rates), prescription.base_rate) == ({0, 60, 120}, 0)
    assert prescription.hectares(prescription.rates == 60) == pytest.approx(zone.area / 10_000)


def test_a_typed_rate_is_of_product_beside_a_rate_of_nitrogen_and_is_asked_about(own_run):
    edit(own_run / "zones.gpkg", spot(183, 30), rate=60)
    checked = review(
        ExportJob(own_run / "zones.gpkg", own_run, rates=Rates((50,), "kg N/ha", product=Product("UAN 28")))
    )
    assert set(checked.prescription.rates) == {0, 60, 139.66}
    assert any("up to 60 L/ha (21.5 kg N/ha)" in question.text() for question in checked.questions)


def test_more_rates_than_classes_are_refused(own_run, capsys):
    assert nds("zones", own_run, "--classes", 2) == 0
    assert not exported(own_run / "zones_2.gpkg", *DOSE, "--rate", 80, "--rate", 40)
    assert "one for each class: 2, not 3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("product", "rate", "unit"),
    [
        (["UAN 28"], 139.66, "L/ha"),
        (["Mix", "--nitrogen", 25, "--density", 1.25], 160, "L/ha"),
        (["Prills", "--nitrogen", 25, "--solid"], 200, "kg/ha"),
    ],
)
def test_a_rate_of_nitrogen_at_export_takes_the_product_that_the_zones_name(product, rate, unit, own_run):
    assert nds("zones", own_run, "--product", *product) == 0
    path = exported(own_run / "zones_2.gpkg", *IN_NITROGEN)
    assert share_at(rate, path, patch_at(own_run, *LARGEST)) > 0.9
    assert set(read_polygons(path).to_crs(EPSG).columns["unit"]) == {unit}


def test_a_rate_of_nitrogen_with_no_product_anywhere_asks_for_one(own_run, capsys):
    assert not exported(own_run / "zones.gpkg", *IN_NITROGEN)
    assert nds("zones", own_run, *IN_NITROGEN) == 2
    assert capsys.readouterr().err.count("needs a product") == 2
