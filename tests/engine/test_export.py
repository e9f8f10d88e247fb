"""What every export checks, whatever its format."""

import struct
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import shapely
from pyproj import CRS

from nds_plugin.agronomy.measures import US
from nds_plugin.agronomy.products import Product
from nds_plugin.engine.export import dji
from nds_plugin.engine.geo.vectors import Features, read_polygons, write_polygons
from nds_plugin.engine.pipeline import run
from nds_plugin.engine.prescription.review import review
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import ExportJob, Names
from tests.fields import box, read_layer, write_shapes

UAN = Product("UAN 28")
PATCH = box(20, 30, 120, 80)  # 0.5 ha
REST = box(0, 0, 200, 300) - PATCH  # 5.5 ha


def zones(folder, **columns):
    return write_shapes(folder / "zones.gpkg", [PATCH, REST], **columns)


def rates_at(path, place):
    written = read_layer(path)
    return written.columns["rate"][shapely.contains(written.geometries, place)].tolist()


def test_the_shapefile_has_each_rate_in_its_place_in_wgs84(tmp_path):
    export = run(ExportJob(zones(tmp_path, rate=[120.5, 0], unit=["L/ha"] * 2), tmp_path / "stick"))
    path = tmp_path / "stick" / export.files[0]
    assert rates_at(path, PATCH.centroid) == [120.5]
    assert rates_at(path, REST.centroid) == [0]
    assert struct.unpack_from("<i", path.read_bytes(), 32) == (5,)  # plain 2D polygons
    assert path.with_suffix(".prj").read_text().startswith('GEOGCS["GCS_WGS_1984"')
    assert (export.totals.treated_ha, export.totals.amount) == pytest.approx((0.5, 60.25))


@pytest.mark.parametrize(("unit", "total"), [("kg/ha", 105), ("gal/ac", 259.46), ("lb/ac", 259.46)])
def test_foreign_zones_export_with_the_unit_given(unit, total, tmp_path):
    foreign = write_shapes(tmp_path / "theirs.shp", [PATCH, REST], 3857, RATE=[100, 10])
    assert run(
        ExportJob(foreign, tmp_path / "stick", rates=Rates(unit=unit), high_dose_confirmed=True)
    ).totals.amount == pytest.approx(total, rel=1e-4)


def test_a_zone_keeps_its_own_rate_and_the_rest_take_the_given_ones(tmp_path):
    path = zones(tmp_path, rate=[np.nan, 15], **{"class": ["stress", "healthy"]})
    run(ExportJob(path, tmp_path, rates=Rates((120,), "L/ha", 40)))
    assert rates_at(tmp_path / "rx.shp", PATCH.centroid) + rates_at(tmp_path / "rx.shp", REST.centroid) == [120, 15]


@pytest.mark.parametrize(
    ("columns", "rates", "cause"),
    [
        ({"rate": [np.nan, 0]}, Rates(unit="L/ha"), "1 of the 2 zones"),
        ({"rate": [np.nan, 0]}, Rates((120,), "L/ha"), "1 of the 2 zones"),
        ({"rate": [120, 0]}, Rates((80,), "L/ha"), "rate of its own"),
        ({"rate": [-5, 0]}, Rates(unit="L/ha"), "rate -5"),
        ({"rate": [1e12, 0]}, Rates(unit="L/ha"), "cannot be applied"),
        ({"rate": [0, 0]}, Rates(unit="L/ha"), "nothing to apply"),
        ({"rate": ["1,200", "0"]}, Rates(unit="L/ha"), "could be 1.2 or 1200"),
        ({"dose": [120, 0]}, Rates(unit="L/ha"), "no column named"),
        ({"rate": [120, 0]}, Rates(), "does not give the unit"),
        ({"rate": [120, 0], "unit": ["L/ha", "L/ha"]}, Rates(unit="gal/ac"), "in L/ha, not gal/ac"),
        ({"rate": [120, 0], "unit": ["L/ha", "kg/ha"]}, Rates(), "mixes the units"),
        ({"rate": [120, 0], "class": ["stress", "healthy"]}, Rates((80,), "L/ha"), "rate of its own"),
        ({"rate": [120, 10], "class": ["stress", "no-spray"]}, Rates(unit="L/ha"), "no-spray zone"),
        ({"rate": [120, 0]}, Rates(unit="L/ha", machine_min=150), "under the machine's minimum"),
        ({"rate": [120, 0]}, Rates(unit="L/ha", machine_max=100), "over the machine's maximum"),
        ({"rate": [120, 0]}, Rates(unit="gal/ac"), "far more than a usual dose"),
        ({"rate": [50, 0]}, Rates(unit="kg N/ha", product=UAN), "may be nitrogen"),
        ({"rate": [50, 0], "unit": ["kg N/ha"] * 2}, Rates(), "may be nitrogen"),
        ({"rate": [12, 0], "Units": ["gal/ac"] * 2}, Rates(unit="L/ha"), "in gal/ac, not L/ha"),
        ({"rate": [120, 120], "class": ["stress", "No Spray"]}, Rates(unit="L/ha"), "no-spray zone"),
        ({"rate": [120, 120], "class": ["stress", "check"]}, Rates(unit="L/ha"), "check strip"),
        ({"rate": [120, 0], "n_percent": ["x", "x"]}, Rates(unit="L/ha"), "write a plain number"),
        ({"rate": [120, 0], "product": ["urea"] * 2}, Rates(unit="L/ha", product=UAN), "mix the products"),
        ({"rate": [120, 0], "product": ["urea"] * 2}, Rates(unit="L/ha"), "solid"),
    ],
)
def test_a_doubtful_dose_is_never_written(columns, rates, cause, tmp_path):
    with pytest.raises(NdsError, match=cause):
        run(ExportJob(zones(tmp_path, **columns), tmp_path / "stick", rates=rates))
    assert [path.name for path in tmp_path.iterdir()] == ["zones.gpkg"]


def test_a_field_without_stress_still_gets_its_base_rate(tmp_path):
    path = zones(tmp_path, rate=[np.nan] * 2, **{"class": ["unseen", "healthy"]})
    assert run(ExportJob(path, tmp_path, rates=Rates((120,), "L/ha", 40))).totals.amount == pytest.approx(240)


def test_giving_a_stress_rate_keeps_the_zones_own_base_rate(tmp_path):
    kinds = {"class": ["stress", "healthy", "unseen"]}
    path = write_shapes(tmp_path / "a.gpkg", [PATCH, REST, box(200, 0, 220, 50)], rate=[np.nan, 40, 40], **kinds)
    assert review(ExportJob(path, tmp_path, rates=Rates((150,), "L/ha"))).prescription.base_rate == 40
    path = write_shapes(tmp_path / "b.gpkg", [PATCH, REST, box(200, 0, 220, 50)], rate=[150, np.nan, 40], **kinds)
    with pytest.raises(NdsError, match="have no rate"):
        review(ExportJob(path, tmp_path, rates=Rates((150,), "L/ha")))


def test_overlapping_zones_are_refused(tmp_path):
    path = write_shapes(tmp_path / "zones.gpkg", [PATCH, box(0, 0, 200, 300)], rate=[120, 30])
    with pytest.raises(NdsError, match="overlap, at rates 120 and 30"):
        run(ExportJob(path, tmp_path, rates=Rates(unit="L/ha")))


def test_what_is_on_the_stick_survives_and_names_stay_inside_it(tmp_path):
    (stick := tmp_path / "stick").mkdir()
    (stick / "MULLER_CO.DBF").write_text("last week's")
    job = ExportJob(
        zones(tmp_path, rate=[120, 0]), stick, rates=Rates(unit="L/ha"), names=Names(field="../Müller & Co")
    )
    assert run(job).files[0] == "Muller_Co_2.shp"
    assert (stick / "MULLER_CO.DBF").read_text() == "last week's"
    assert {path.stem for path in stick.iterdir()} == {"MULLER_CO", "Muller_Co_2"}


def test_an_export_that_reads_back_wrong_is_not_kept(tmp_path, monkeypatch):
    job = ExportJob(zones(tmp_path, rate=[120, 0]), tmp_path / "stick", "dji", Rates(unit="L/ha"))
    write = dji.write_geotiff
    for spoil in (np.flipud, np.fliplr, lambda rates: rates * 10):
        monkeypatch.setattr(dji, "write_geotiff", partial(write_spoiled, write, spoil))
        with pytest.raises(NdsError, match="did not read back"):
            run(job)
    assert not job.out.exists()


def write_spoiled(write, spoil, grid, path, **options):
    write(replace(grid, rates=spoil(grid.rates)), path, **options)


def test_the_review_counts_unscouted_ground_and_names_other_causes(tmp_path):
    path = write_shapes(
        tmp_path / "zones.gpkg", [PATCH, box(0, 200, 100, 220)], rate=[9, 9], **{"class": ["stress"] * 2}
    )
    write_shapes(tmp_path / "marks.gpkg", [PATCH.buffer(-3)], stress=[1], cause=["sulphur"])
    result = run(ExportJob(path, tmp_path, None, Rates(unit="L/ha")))
    (unscouted,) = result.notices
    assert result.files == ()
    assert (unscouted.kind, unscouted.values) == ("UNSCOUTED", pytest.approx({"size": 0.2, "total": 0.7}))
    assert unscouted.text(US) == "0.49 ac of the 1.73 ac of stress zones is unscouted."
    assert [question.values["nutrient"] for question in result.questions] == ["sulphur"]


@pytest.mark.parametrize(
    ("columns", "choices", "unit"),
    [
        ({"rate": [12.5, 0], "MapUnit": ["Loam A", "Clay"]}, {"rates": Rates(unit="lb/ac")}, "lb/ac"),
        ({"rate": [12.5, 0], "Units": ["gal/acre"] * 2}, {}, "gal/ac"),
        ({"rate": [12.5, 0], "UOM": ["GPA"] * 2}, {}, "gal/ac"),
        ({"rate": [12.5, 0], "N_unit": ["lbs/ac"] * 2}, {}, "lb/ac"),
        ({"rate": [12.5, 0], "unit": ["Litres per hectare"] * 2}, {}, "L/ha"),
        ({"rate": ["12,5", "0"], "unit": ["kg ha-1"] * 2}, {}, "kg/ha"),
        ({"rate": ["12,500", "0,0"], "unit": ["kg/ha"] * 2}, {}, "kg/ha"),
        ({"Tgt_Rate": [12.5, 0], "rate": [1, 1], "unit": ["L/ha"] * 2}, {"rate_column": "TGT_RATE"}, "L/ha"),
    ],
)
def test_another_programs_zones_are_read_as_meant(columns, choices, unit, tmp_path):
    totals = run(ExportJob(zones(tmp_path, **columns), tmp_path / "stick", **choices)).totals
    assert (totals.unit, [part.rate for part in totals.areas]) == (unit, [12.5, 0])


@pytest.fixture
def across_180(tmp_path):
    """16 ha on Taveuni at 50 L/ha, and 1 ha at 20 that lies wholly west of Greenwich."""
    shapes = shapely.box([819_400, 820_200], 8_140_000, [820_200, 820_250], 8_140_200)
    write_polygons(Features(shapes, CRS(32760), {"rate": np.array([50.0, 20.0])}), tmp_path / "zones.gpkg")
    return partial(ExportJob, tmp_path / "zones.gpkg", tmp_path / "stick", rates=Rates(unit="L/ha"), iso_map="polygons")


@pytest.mark.parametrize("name", ["shapefile", "trimble-gfx", "geojson", "kml", "isoxml"])
def test_zones_across_the_antimeridian_are_cut_there(name, across_180, tmp_path):
    export = run(across_180(name))
    assert export.totals.amount == pytest.approx(820, rel=1e-4)
    written = read_polygons(tmp_path / "stick" / export.files[0])
    west, _, east, _ = shapely.bounds(shapely.get_parts(written.geometries)).T
    assert name == "isoxml" or (west.min(), east.max()) == (-180, 180)  # whose halves our reader joins again
    assert (east - west).max() < 0.01
    assert shapely.area(written.to_crs(32760).geometries).sum() == pytest.approx(170_000, rel=1e-4)


@pytest.mark.parametrize("name", ["isoxml", "dji", "adapt"])
def test_a_grid_across_the_antimeridian_is_refused_for_that_reason(name, across_180):
    with pytest.raises(NdsError, match="cross longitude 180"):
        run(across_180(name, iso_map="grid2"))
