"""Boundaries as Google Earth, terminals and other programs save them."""

import json
import warnings
import zipfile

import numpy as np
import pytest
import shapely
from pyproj import CRS, Geod
from rasterio.transform import Affine

from nds_plugin.engine.geo.vectors import Features, read_features, read_lines, read_polygons, reproject, write_polygons
from nds_plugin.engine.imagery.notes import ImageryNotice
from nds_plugin.jobs.errors import NdsError
from tests.engine.scenes import GREEN, canopy, has, median_colour, photo, place, stacked, valid_at
from tests.fields import EPSG, box, gdal, write_raster, write_shapes

FIELD = box(0, 0, 300, 200)  # 6 ha
POND = box(50, 50, 100, 100)  # 0.25 ha
PYLON = box(200, 50, 220, 70)  # 0.04 ha
BLOCK = box(120, 80, 220, 180)  # 1 ha


@pytest.fixture
def stack_with(tmp_path):
    """Stacks a green flight of 300 m with a boundary."""
    flight = photo(tmp_path / "flight.tif")
    return lambda boundary: stacked(flight, tmp_path / "cache", boundary)


def field_ha(stack):
    return pytest.approx(shapely.area(stack.outlines).sum() / 10_000, abs=0.002)


def degrees(shape):
    return shapely.get_coordinates(reproject(np.array([shape]), EPSG, 4326)).tolist()


def ring(shape, comma=","):
    points = "\n".join(f"{x}{comma}{y}{comma}0" for x, y in degrees(shape))
    return f"<LinearRing><coordinates>{points}</coordinates></LinearRing>"


def polygon(shape, *holes):
    inner = f"<innerBoundaryIs>{''.join(map(ring, holes))}</innerBoundaryIs>" if holes else ""
    return f"<Polygon><outerBoundaryIs>{ring(shape, ', ')}</outerBoundaryIs>{inner}</Polygon>"


def placemark(body, name="Untitled Polygon"):
    return f"<Placemark><name>{name}</name><gx:balloonVisibility>1</gx:balloonVisibility>{body}</Placemark>"


def folder(name, *children):
    return f"<Folder><name>{name}</name>{''.join(children)}</Folder>"


def kml(path, *children, encoding="utf-8"):
    text = f'\n<?xml version="1.0" encoding="UTF-8"?><kml><Document>{"".join(children)}</Document></kml>'
    path.write_text(text, encoding)
    return path


def zipped(path, files, inside=""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.write(file, f"{inside}{file.name}")
            archive.writestr(f"__MACOSX/{inside}._{file.name}", "resource fork")
    return path


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("is_kmz", [False, True])
def test_google_earth_keeps_every_hole_among_folders_of_pins_and_lines(is_kmz, encoding, stack_with, tmp_path):
    path = kml(
        tmp_path / "doc.kml",
        folder("Empty"),
        folder("My Places", folder("Farm", placemark(polygon(FIELD, POND, PYLON), "Große Wiese"))),
        folder("Gates", placemark("<Point><coordinates>-93.6,42.2</coordinates></Point>")),
        folder("AB", placemark("<LineString><coordinates>-93.6,42.2 -93.6,42.3</coordinates></LineString>", "North")),
        encoding=encoding,
    )
    path = zipped(tmp_path / "farm.kmz", [path]) if is_kmz else path
    assert field_ha(stack_with(path)) == 5.71
    assert read_polygons(path).columns["name"].tolist() == ["Große Wiese"]
    assert read_lines(path).columns["name"].tolist() == ["North"]


def test_kml_keeps_its_typed_columns(tmp_path):
    drawn = write_shapes(tmp_path / "marks.gpkg", [POND, BLOCK], stress=[0, 1], cause=["water", "nitrogen"])
    gdal("ogr2ogr", "-f", "KML", tmp_path / "marks.kml", drawn)
    columns = read_features(tmp_path / "marks.kml").columns
    assert (columns["stress"].tolist(), columns["cause"].tolist()) == ([0, 1], ["water", "nitrogen"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<kml><Document>", "cut short"),
        ('<!DOCTYPE kml [<!ENTITY a "b">]><kml/>', "cannot be read"),
        ("<kml><Placemark><Point><coordinates>-93,6,42,2,0</coordinates></Point></Placemark></kml>", "broken"),
        ("<kml/>", "no polygons"),
    ],
)
def test_faulty_kml(text, cause, tmp_path):
    (tmp_path / "field.kml").write_text(text)
    with pytest.raises(NdsError, match=rf"field\.kml .*{cause}"):
        read_polygons(tmp_path / "field.kml")


DRAWINGS = {
    "too small to be a block": (placemark(polygon(FIELD)) + placemark(polygon(POND)), 5.75),
    "in the same placemark": (placemark(f"<MultiGeometry>{polygon(FIELD)}{polygon(POND)}</MultiGeometry>"), 5.75),
    "over its own hole": (placemark(polygon(FIELD, POND)) + placemark(polygon(POND)), 5.75),
    "named": (placemark(polygon(FIELD), "Pond") + placemark(polygon(BLOCK), "Trees 2"), 5),
    "filed": (placemark(polygon(FIELD)) + folder("Obstacles", placemark(polygon(box(250, 0, 600, 300)))), 5),
}


@pytest.mark.parametrize("drawing", DRAWINGS)
def test_an_obstacle_drawn_as_a_polygon_is_no_part_of_the_field(drawing, stack_with, tmp_path):
    body, expected_ha = DRAWINGS[drawing]
    stack = stack_with(kml(tmp_path / "field.kml", body))
    assert field_ha(stack) == expected_ha
    assert has(stack, ImageryNotice.OBSTACLES)


def test_a_large_unnamed_polygon_is_a_variety_block_only_if_it_is_green(stack_with, tmp_path):
    boundary = write_shapes(tmp_path / "field.gpkg", [FIELD, BLOCK])
    green = stack_with(boundary)
    assert (field_ha(green), len(green.parts)) == (6, 2)
    assert has(green, ImageryNotice.INNER_BLOCKS)
    pixels = canopy()
    pixels[:, 80:180, 120:220] = canopy((40, 60, 100), size=100)
    lake = stacked(write_raster(tmp_path / "lake.tif", np.uint8(pixels), **place()), tmp_path / "cache", boundary)
    assert field_ha(lake) == 5


def test_a_small_block_with_a_variety_stays_field(stack_with, tmp_path):
    stack = stack_with(write_shapes(tmp_path / "planting.gpkg", [FIELD, POND], Hybrid=["P1197", "P0924"]))
    assert field_ha(stack) == 6
    assert not valid_at(stack, 75, 75)


def test_a_field_beside_another_may_have_any_name(stack_with, tmp_path):
    shapes = [FIELD, box(0, 200, 150, 300), box(150, 200, 300, 300)]
    assert (
        field_ha(stack_with(write_shapes(tmp_path / "a.gpkg", shapes, name=["A, pond excluded", "Pond", "Wood"]))) == 9
    )


@pytest.mark.parametrize("alley_m", [0, 2])
def test_small_plots_are_judged_together_without_their_alleys(alley_m, stack_with, tmp_path):
    plots = [box(left, top, left + 20 - alley_m, top + 50) for left in range(0, 300, 20) for top in range(0, 200, 50)]
    stack = stack_with(write_shapes(tmp_path / "trial.shp", plots, epsg=4326))
    assert (field_ha(stack), len(stack.parts)) == (6 - 0.3 * alley_m, 1)
    assert len(shapely.get_parts(stack.outlines)) == (15 if alley_m else 1)
    assert has(stack, ImageryNotice.PLOTS_JOINED)


def test_plots_of_different_varieties_are_not_joined(stack_with, tmp_path):
    plots = [box(left, 0, left + 20, 200) for left in range(0, 300, 20)]
    stack = stack_with(write_shapes(tmp_path / "trial.gpkg", plots, variety=["early"] * 10 + ["late"] * 5))
    assert sorted(shapely.area(stack.outlines) / 10_000) == pytest.approx([2, 4])


def line(kind, shape):
    points = "".join(f'<PNT A="2" C="{north:.9f}" D="{east:.9f}"/>' for east, north in degrees(shape))
    return f'<LSG A="{kind}">{points}</LSG>'


def task_data(stick):
    """With its field in a further file, as some terminals write it."""
    start, end = shapely.points(shapely.get_coordinates(box(10, 10, 10, 190))[:2])
    guidance = (
        f'<GPN A="GPN1" B="Main" C="1">{line(5, shapely.LineString([start, end]))}</GPN>'
        f'<GPN A="GPN2" B="Slant" C="2" G="47.5">{line(5, start)}</GPN>'
        f'<GPN A="GPN3" B="Curve" C="3">{line(5, BLOCK)}<PLN A="1">{line(1, box(0, 0, 300, 300))}</PLN></GPN>'
    )
    shapes = (
        f'<PLN A="1">{line(1, FIELD)}{line(2, POND)}</PLN><PLN A="6">{line(1, PYLON)}</PLN>'
        f'<PLN A="10">{line(1, FIELD)}{line(2, BLOCK)}</PLN>'
    )
    (stick / "TASKDATA").mkdir(parents=True)
    (stick / "TASKDATA/PFD00001.xml").write_text(
        f'<XFC><PFD A="PFD1" C="North" E="CTR1" F="FRM1">{shapes}<GGP A="GGP1">{guidance}</GGP></PFD></XFC>'
    )
    (stick / "TASKDATA/TASKDATA.XML").write_text(
        '<ISO11783_TaskData><CTR A="CTR1" B="Olsen"/><FRM A="FRM1" B="Home"/><XFR A="PFD00001"/></ISO11783_TaskData>'
    )
    return stick / "TASKDATA/TASKDATA.XML"


@pytest.mark.parametrize("form", ["file", "stick", "zip"])
def test_a_terminals_task_data_gives_the_field_without_obstacles_and_its_ab_lines(form, stack_with, tmp_path):
    file = task_data(tmp_path / "stick")
    archive = zipped(tmp_path / "export.zip", file.parent.iterdir(), "TASKDATA/")
    path = {"file": file, "stick": tmp_path / "stick", "zip": archive}[form]
    assert field_ha(stack_with(path)) == 5.71
    names = {column: cells.tolist() for column, cells in read_polygons(path).columns.items()}
    assert names == {"name": ["North"], "farm": ["Home"], "grower": ["Olsen"]}
    lines = read_lines(path)
    assert lines.columns["name"].tolist() == ["Main", "Slant"]
    heading, _, _ = Geod(ellps="WGS84").inv(*shapely.get_coordinates(lines.geometries[1]).ravel())
    assert heading == pytest.approx(47.5)


def test_task_data_copied_without_its_further_files_is_refused(tmp_path):
    file = task_data(tmp_path)
    file.with_name("PFD00001.xml").unlink()
    with pytest.raises(NdsError, match="whole TASKDATA folder"):
        read_polygons(file)


@pytest.mark.parametrize(
    ("sample", "stated_m2"),
    [("deutz-v4-terminal", 21340), ("farmdok-v4-polygons", 17137), ("nextfarming-v3-grid2", 17470)],
)
def test_real_task_data_has_the_area_that_it_states(sample, stated_m2, format_samples):
    fields = read_polygons(format_samples / "isoxml" / sample).to_utm()
    assert shapely.area(fields.geometries).tolist() == [pytest.approx(stated_m2, rel=0.01)]


def test_a_shapefile_in_a_zips_subfolder_beside_one_of_lines(stack_with, tmp_path):
    write_shapes(tmp_path / "shape_field.shp", [FIELD])
    gdal("ogr2ogr", "-nlt", "MULTILINESTRING", "shape_ab.shp", "shape_field.shp", cwd=tmp_path)
    assert field_ha(stack_with(zipped(tmp_path / "a.zip", list(tmp_path.glob("shape_*")), "Export/Farm 1/"))) == 6


@pytest.mark.parametrize(
    ("true", "declared", "name"),
    [
        ("cp1252", "UTF-8", "Große Wiese"),
        ("UTF-8", "1252", "Große Wiese"),
        ("UTF-8", "", "Поле"),
        ("cp1251", "1251", "Поле"),
        ("cp1252", "ANSI", "Große Wiese"),
    ],
)
def test_a_shapefiles_text_is_read_whatever_it_declares(true, declared, name, tmp_path):
    features = Features(np.array([FIELD]), CRS(EPSG), {"name": np.array([name], object)})
    write_polygons(features, tmp_path / "field.shp", encoding=true)
    (tmp_path / "field.cpg").write_text(declared)
    assert read_polygons(tmp_path / "field.shp").columns["name"].tolist() == [name]


def test_heights_and_measures_are_dropped_without_a_warning(tmp_path):
    gdal("ogr2ogr", "-dim", "XYZM", tmp_path / "zm.shp", write_shapes(tmp_path / "a.shp", [FIELD]))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert read_polygons(tmp_path / "zm.shp").geometries[0].equals(FIELD)
    assert not caught


def test_a_name_that_looks_like_json_is_written_as_text(tmp_path):
    path = tmp_path / "a.geojson"
    write_polygons(Features(np.array([FIELD]), CRS(EPSG), {"name": np.array(["[1,2]"], object)}).to_crs(4326), path)
    assert json.loads(path.read_text())["features"][0]["properties"] == {"name": "[1,2]"}


ACROSS_180 = {
    "UTM": ("EPSG:32760", Affine(1, 0, 819_640, 0, -1, 8_140_300)),
    "degrees past 180": ("EPSG:4326", Affine(1e-5, 0, 179.9985, 0, -1e-5, -16.7985)),
    "degrees below -180": ("EPSG:4326", Affine(1e-5, 0, -180.0014, 0, -1e-5, -16.7985)),
    "Web Mercator": ("EPSG:3857", Affine(1, 0, 20_037_360, 0, -1, -1_897_400)),
}


@pytest.mark.parametrize("is_split", [False, True])
@pytest.mark.parametrize("form", ACROSS_180)
def test_a_field_across_the_antimeridian(form, is_split, tmp_path):
    crs, transform = ACROSS_180[form]
    flight = photo(tmp_path / "taveuni.tif", crs=crs, transform=transform)
    corners = [(179.9992, -16.7992), (-179.9995, -16.7992), (-179.9992, -16.8008), (179.9995, -16.8008)]
    halves = [shapely.box(179.9992, -16.8008, 180, -16.7992), shapely.box(-180, -16.8008, -179.9995, -16.7992)]
    (tmp_path / "a.geojson").write_text(
        shapely.to_geojson(shapely.MultiPolygon(halves) if is_split else shapely.Polygon(corners))
    )
    stack = stacked(flight, tmp_path / "cache", tmp_path / "a.geojson")
    _, valid = stack.read(stack.grid)
    assert len(stack.parts) == 1
    assert valid.sum() * stack.grid.pixel_ha == pytest.approx(2.455, rel=0.01)
    assert median_colour(stack) == pytest.approx(GREEN, rel=0.01)
