"""Planters' logs as displays write them, and the parts that a field is judged in."""

import numpy as np
import pyogrio
import pytest
import shapely
from pyproj import CRS

from nds_plugin.engine.geo.vectors import Features, read_polygons, reproject, write_polygons
from nds_plugin.engine.imagery.boundary import Outline, split_into_parts
from nds_plugin.engine.imagery.planting import cut_by_variety, read_planting
from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import MapJob
from tests.engine.test_boundaries import zipped
from tests.fields import EPSG, NORTH, WEST, box, flights
from tests.planters import HEADING, log_lines, passes

FIELD = box(0, 0, 216, 150)  # 3.24 ha


def write_log(path, shapes, **columns):
    values = [np.array(cells, object if isinstance(cells[0], str) else float) for cells in columns.values()]
    wkb = shapely.to_wkb(reproject(np.array(shapes), EPSG, 4326))
    pyogrio.raw.write(str(path), wkb, values, list(columns), geometry_type=shapes[0].geom_type, crs="EPSG:4326")
    return path


def features(shapes, varieties):
    return Features(np.array(shapes), CRS(EPSG), {"variety": np.array(varieties, object)})


def hectares(blocks):
    areas = dict(zip(blocks.columns["variety"], shapely.area(blocks.geometries) / 10_000, strict=True))
    return pytest.approx(areas, rel=0.08)


def parts_ha(parts):
    return pytest.approx({part.variety: part.shape.area / 10_000 for part in parts}, rel=0.02)


@pytest.mark.parametrize("column", ["Product", "HYBRID", "VarietyNam"])
def test_each_pass_of_a_split_planter_goes_with_its_own_hybrid(column, tmp_path):
    points, numbers = passes(9)
    hybrids = np.array(["P1197", "DKC 61"])[numbers % 2]
    blocks = read_planting(write_log(tmp_path / "log.shp", points, **{column: hybrids, "Prod_ac_h_": numbers + 0.5}))
    parts = cut_by_variety(Outline(FIELD), blocks.to_crs(EPSG))
    assert parts_ha(parts) == {"P1197": 1.62, "DKC 61": 1.62}
    assert all(shapely.contains(part.shape, points[hybrids == part.variety]).all() for part in parts)
    assert shapely.union_all([part.shape for part in parts]).symmetric_difference(FIELD).area < 0.01
    assert len(cut_by_variety(Outline(FIELD), blocks.to_crs(EPSG), source_pixel_m=10)) == 1


def test_hybrids_that_change_every_other_row_are_one_mixed_block(tmp_path):
    points, numbers = passes(1.5)
    log = write_log(tmp_path / "log.gpkg", points, Hybrid=np.array(["A", "B"])[numbers % 2])
    blocks = read_planting(log)
    assert blocks.columns["variety"][shapely.area(blocks.geometries).argmax()] == "mixed"
    assert len(cut_by_variety(Outline(FIELD), blocks.to_crs(EPSG))) == 1


def test_a_zip_of_one_file_a_day_with_no_crs_a_lost_fix_and_a_drive_with_the_planter_up(tmp_path):
    points, numbers = passes(18)
    lost = reproject(np.array([shapely.Point(-93, 45)]), 4326, EPSG)
    first = [*points[numbers < 4], *lost]
    write_log(tmp_path / "day1.shp", first, Variety=["early", "EARLY "] * 100 + ["early"])
    drive = shapely.points(WEST + np.arange(70), NORTH - np.arange(70))
    write_log(
        tmp_path / "day2.shp",
        [*points[numbers >= 4], *drive],
        Variety=["late"] * 470,
        AppliedRat=[80] * 400 + [0] * 70,
    )
    files = [file for file in tmp_path.glob("day*") if file.suffix != ".prj"]
    assert hectares(read_planting(zipped(tmp_path / "log.zip", files, "doc/"))) == {"EARLY": 1.15, "late": 2.3}


TABLES = {
    "plain": ("utf-8", [HEADING, *log_lines()]),
    "a German Excel": ("cp1252", [line.replace(",", ";").replace(".", ",") for line in (HEADING, *log_lines())]),
    "Unicode text": ("utf-16", [line.replace(",", "\t") for line in (HEADING, *log_lines())]),
    "a display's titles, units and total": (
        "utf-8-sig",
        [
            "As planted, North",
            "",
            "Lon (WGS84),GPS_Lat,Hybrid,Rt Apd Ct(ksds/ac)",
            "deg,deg,,ksds/ac",
            *log_lines(),
            "Total,,,9",
        ],
    ),
    "hemispheres": ("utf-8", ["Product,Y,X,Population", *log_lines('"{variety}",{lat:.6f}N,{west:.6f}° W,{rate}')]),
    "WKT": ("utf-8", ["WKT,variety,population", *log_lines("POINT ({lon} {lat}),{variety},{rate}")]),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_log_that_was_saved_as_a_table(form, tmp_path, monkeypatch):
    monkeypatch.setattr("locale.getpreferredencoding", lambda *_: "cp1252")  # as on Windows, outside UTF-8 mode
    encoding, lines = TABLES[form]
    (tmp_path / "log.csv").write_text("\n".join(lines), encoding=encoding)
    assert hectares(read_planting(tmp_path / "log.csv")) == {"Früh": 1.15, "Late": 2.3}


def test_a_zip_of_one_table_a_day(tmp_path):
    lines = log_lines()
    for name, rows in {"day1.csv": lines[:300], "day2.csv": lines[300:], "readme.txt": []}.items():
        (tmp_path / name).write_text("\n".join([HEADING if rows else "As planted", *rows]), encoding="utf-8")
    log = zipped(tmp_path / "log.zip", list(tmp_path.iterdir()))
    assert hectares(read_planting(log)) == {"Früh": 1.15, "Late": 2.3}


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["East,North,Variety", "450000,4680000,A"], "no heading row with 'longitude'"),
        (["X,Y,Variety", "450000.5,4680000.5,A"], "not a longitude and a latitude"),
        ([HEADING, *log_lines("{lat},{lon},{variety},{rate}")], "not swapped"),
        ([HEADING, *log_lines("{lon:.3f},{lat:.3f},{variety},{rate}")], "rounded too far"),
        ([HEADING, "-93.604.512,42.268012,A,1"], "Row 2 of log.csv has the longitude '-93.604.512'"),
        ([HEADING, "-93,604512,42,268012,A,1"], "Row 2 of log.csv has more cells"),
        ([HEADING, '-93.604512,42.268012,"A,1', *log_lines()], "swallows the rows"),
        ([HEADING], "no row with a position"),
    ],
)
def test_a_doubtful_table_is_refused(lines, words, tmp_path):
    (tmp_path / "log.csv").write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(NdsError, match=words):
        read_planting(tmp_path / "log.csv")


def test_a_later_swath_replants_an_earlier_one(tmp_path):
    swaths = [box(left, top, left + 11.8, top + 5) for left in range(0, 216, 12) for top in range(0, 150, 5)]
    log = write_log(tmp_path / "log.gpkg", [*swaths, box(0, 0, 100, 100)], Product=["first"] * len(swaths) + ["again"])
    assert hectares(read_planting(log)) == {"first": 2.24, "again": 1}


def test_columns_that_disagree_are_asked_about_until_one_is_called_variety(tmp_path):
    points, numbers = passes(18)
    halves = np.array(["A", "B"])[numbers // 6]
    thirds = np.array(["X", "Y", "Z"])[numbers // 4]
    with pytest.raises(NdsError, match=r"log\.gpkg .*hybrid, cultivar.*rename"):
        read_planting(write_log(tmp_path / "log.gpkg", points, Hybrid=halves, Cultivar=thirds))
    with pytest.raises(NdsError, match=r"none\.gpkg has no column"):
        read_planting(write_log(tmp_path / "none.gpkg", points, Operator=halves))
    named = read_planting(write_log(tmp_path / "named.gpkg", points, Hybrid=halves, Variety=thirds))
    assert list(named.columns["variety"]) == ["X", "Y", "Z"]
    coded = read_planting(write_log(tmp_path / "coded.gpkg", points, Hybrid_ID=numbers // 6, HybridName=halves))
    assert list(coded.columns["variety"]) == ["A", "B"]


@pytest.mark.parametrize(("name", "planted"), [("corn.gpkg", {"DKC61-54rib": 35}), ("wheat.zip", {"brandon": 71})])
def test_real_logs(name, planted, real_data):
    """The wheat's other 'variety' was logged while the drill crossed the field without seeding."""
    assert hectares(read_planting(real_data / "as-planted" / name)) == planted


def test_ground_outside_the_blocks_and_a_scrap_go_with_the_nearest_variety():
    blocks = features([box(5, 5, 60, 145), box(156, 5, 210, 145), box(70, 50, 90, 70)], ["west", "east", "scrap"])
    assert parts_ha(cut_by_variety(Outline(FIELD), blocks)) == {"west": 1.62, "east": 1.62}


def test_passes_in_a_boundary_are_joined_with_their_headland_or_by_variety():
    strips = [box(left, 0, left + 17.7, 400) for left in range(0, 216, 18)]
    headland = box(-18, -18, 234, 418) - box(0, 0, 216, 400)
    (whole,) = split_into_parts(features([*strips, headland], [""] * 13)).outlines
    assert whole.shape.symmetric_difference(box(-18, -18, 234, 418)).area < 1
    assert not whole.may_be_obstacle
    assert parts_ha(split_into_parts(features(strips, ["a", "b"] * 6)).outlines) == {"a": 4.25, "b": 4.25}


def test_a_lone_pass_joins_the_block_of_its_variety_and_a_trials_varieties_share_a_part():
    shapes = [box(0, 0, 100, 400), box(100, 0, 118, 400), box(118, 0, 218, 400)]
    assert parts_ha(split_into_parts(features(shapes, ["a", "b", "b"])).outlines) == {"a": 4, "b": 4.72}
    plots = [box(left, 0, left + 10, 100) for left in range(0, 100, 10)]
    assert len(split_into_parts(features(plots, list("abcdefghij"))).outlines) == 1


def test_a_layer_of_passes_as_the_boundary_gives_the_stress_of_the_whole_field(real_data, tmp_path):
    dated = flights(sorted((real_data / "flights/field_275").glob("2019*.tif")))
    whole = run(MapJob(dated, tmp_path / "whole"))
    field = read_polygons(tmp_path / "whole/field.gpkg")
    west, south, east, north = shapely.total_bounds(field.geometries)
    lefts = np.arange(west, east, 18)
    strips = shapely.intersection(shapely.box(lefts, south, lefts + 18, north), shapely.union_all(field.geometries))
    write_polygons(Features(strips, field.crs, {}).areas(), tmp_path / "passes.gpkg")
    in_passes = run(MapJob(dated, tmp_path / "passes", boundary=tmp_path / "passes.gpkg"))
    assert whole.zoning.stressed_ha > 0.5
    assert in_passes.zoning.stressed_ha == pytest.approx(whole.zoning.stressed_ha, rel=0.05)
