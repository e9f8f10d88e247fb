"""Imagery as satellites and stitching programs deliver it."""

import shutil
from datetime import date

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from rasterio.enums import Resampling
from rasterio.transform import Affine
from scipy import ndimage

from nds_plugin.engine.imagery.cache import fingerprint
from nds_plugin.engine.imagery.notes import ImageryNotice
from nds_plugin.engine.imagery.sequence import oldest_first
from nds_plugin.engine.imagery.source import open_flight
from nds_plugin.engine.imagery.stack import stack_flights
from nds_plugin.engine.inspection import find_dates
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Flight
from tests.engine.scenes import CARD, GREEN, canopy, has, median_colour, photo, place, stacked, valid_at
from tests.fields import box, flights, gdal, write_raster, write_shapes

WHEAT = (350, 620, 300)  # reflectance times 10,000
SOIL = (1500, 1250, 1000)
CODES = ("B04", "B03", "B02")
PRODUCT = "S2B_MSIL2A_20260614T101559_N0511_R065_T15TVG_20260616T132635.SAFE"


def counts(colour=WHEAT, offset=0):
    return (canopy(colour, size=40) + offset).round().astype(np.uint16)


def described(*names):
    return lambda dataset: setattr(dataset, "descriptions", names)


def band_files(folder, pixels, name="T15TVG_20260614T101559_{}_10m.tif", **options):
    files = (folder / name.format(code) for code in CODES)
    return Flight(
        tuple(write_raster(file, [band], **place(10), **options) for file, band in zip(files, pixels, strict=True))
    )


def write_metadata(folder, offset):
    offsets = "".join(f'<BOA_ADD_OFFSET band_id="{band}">{-offset}</BOA_ADD_OFFSET>' for band in range(13))
    text = f'<n1:Level-2A_User_Product xmlns:n1="urn:product">{offsets if offset else ""}</n1:Level-2A_User_Product>'
    (folder / "MTD_MSIL2A.xml").write_text(text)


def scene_classes(value, size=20):
    """Vegetation, with another class from 100 to 200 m right and down."""
    classes = np.full((size, size), 4, np.uint8)
    classes[size // 4 : size // 2, size // 4 : size // 2] = value
    return classes


def product(folder, offset):
    images = folder / PRODUCT / "GRANULE/L2A_T15TVG_A048000_20260614T102000/IMG_DATA"
    lossless = {"driver": "JP2OpenJPEG", "reversible": True, "quality": 100}
    band_files(images / "R10m", counts(offset=offset), "T15TVG_20260614T101559_{}_10m.jp2", **lossless)
    band_files(images / "R20m", counts(SOIL), "T15TVG_20260614T101559_{}_20m.jp2", **lossless)
    infrared = counts([4000] * 3, offset)[:1]
    write_raster(images / "R10m/T15TVG_20260614T101559_B08_10m.jp2", infrared, **place(10), **lossless)
    edge = counts([1100] * 3, offset)[:1, ::2, ::2]
    write_raster(images / "R20m/T15TVG_20260614T101559_B05_20m.jp2", edge, **place(20), **lossless)
    band_files(images.with_name("QI_DATA"), counts(SOIL), "MSK_DETFOO_{}.jp2", **lossless)
    write_raster(images / "R20m/T15TVG_20260614T101559_SCL_20m.jp2", [scene_classes(9)], **place(20), **lossless)
    write_metadata(folder / PRODUCT, offset)
    return folder / PRODUCT


@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize("form", ["folder", "zip", "metadata", "band files"])
def test_a_whole_product_is_dated_and_read_without_its_offset_or_its_cloud(form, offset, tmp_path):
    folder = product(tmp_path / "download", offset)
    shutil.make_archive(tmp_path / "order 2026-08-01", "zip", folder.parent)
    files = {
        "folder": [folder],
        "zip": [tmp_path / "order 2026-08-01.zip"],
        "metadata": [folder / "MTD_MSIL2A.xml"],
        "band files": [*folder.rglob("*_10m.jp2"), *folder.rglob("*B05*")],
    }
    stack = stacked(Flight(tuple(files[form])), tmp_path / "cache")
    assert median_colour(stack) == pytest.approx((*WHEAT, 1100, 4000), rel=0.01)
    assert stack.flights[0].date == date(2026, 6, 14)
    assert [valid_at(stack, metres, metres) for metres in (60, 150, 300)] == [True, False, True]
    assert not has(stack, ImageryNotice.SENTINEL_OFFSET)


@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize("form", ["band files", "unnamed stack", "reflectance", "declared scale", "declared offset"])
def test_without_metadata_the_offset_is_told_from_the_pixels(form, offset, tmp_path):
    def declare(dataset):
        dataset.scales = [1e-4] * 3
        dataset.offsets = [-offset * 1e-4 if form == "declared offset" else 0] * 3

    pixels = counts(offset=offset)
    path = tmp_path / "scene.tif"
    if form == "band files":
        flight = band_files(tmp_path, pixels)
    elif form == "unnamed stack":
        flight = Flight((write_raster(path, pixels, **place(10)),), bands=(1, 2, 3))
    elif form == "reflectance":
        flight = write_raster(path, np.float32(pixels / 10_000), described(*CODES), **place(10))
    else:
        flight = write_raster(path, pixels, declare, photometric="RGB", **place(10))
    stack = stacked(flight, tmp_path / "cache")
    scale = 1 if form in ("band files", "unnamed stack") else 10_000
    assert median_colour(stack) * scale == pytest.approx(WHEAT, rel=0.01)
    assert has(stack, ImageryNotice.SENTINEL_OFFSET) == (offset > 0 and form != "declared offset")


def test_an_offset_that_a_provider_took_off_is_not_taken_off_again(tmp_path):
    write_metadata(tmp_path, 1000)
    assert median_colour(stacked(band_files(tmp_path, counts()), tmp_path / "cache")) == pytest.approx(WHEAT, rel=0.01)


def test_reflectance_stretched_over_16_bits_is_not_taken_for_the_offset(tmp_path):
    assert {source.offset for source in open_flight(band_files(tmp_path, counts((1300, 2600, 1150))))} == {0}


def test_bare_soil_cannot_tell_so_the_metadata_is_asked_for(tmp_path):
    flight = band_files(tmp_path, counts(SOIL, 1000))
    with pytest.raises(NdsError, match=r"offset of 1,000.*MTD_MSIL2A\.xml"):
        open_flight(flight)
    for offset in (1000, 0):
        write_metadata(tmp_path, offset)
        assert {source.offset for source in open_flight(flight)} == {-offset}


@pytest.mark.parametrize("latitude", [47, 62])
def test_ten_metre_pixels_warped_to_degrees_are_fine_enough(latitude, tmp_path):
    where = {"crs": "EPSG:32632", "transform": Affine(10, 0, 450_000, 0, -10, latitude * 111_000)}
    scene = write_raster(tmp_path / "utm.tif", counts(), described(*CODES), nodata=0, **where)
    gdal("gdalwarp", "-q", "-t_srs", "EPSG:4326", scene, tmp_path / "degrees.tif")
    stack = stacked(tmp_path / "degrees.tif", tmp_path / "cache")
    assert median_colour(stack) == pytest.approx(WHEAT, rel=0.01)
    assert stack.outlines[0].area == pytest.approx(160_000, rel=0.05)


@pytest.mark.parametrize(("value", "is_valid"), [(3, False), (8, False), (10, False), (5, True), (7, True)])
def test_scene_classes_in_the_same_file_hide_cloud_and_shadow_only(value, is_valid, tmp_path):
    bands = [*counts(), scene_classes(value, size=40)]
    stack = stacked(write_raster(tmp_path / "a.tif", bands, described(*CODES, "SCL"), **place(10)), tmp_path / "cache")
    assert valid_at(stack, 150, 150) == is_valid
    assert stack.outlines[0].area == 160_000


def test_an_earlier_scene_that_is_all_cloud_is_passed_over(tmp_path):
    def scene(day, value):
        bands = [*counts(), np.full((40, 40), value, np.uint16)]
        return write_raster(tmp_path / f"2026-06-{day}.tif", bands, described(*CODES, "SCL"), **place(10))

    stack = stack_flights(flights([scene(10, 9), scene(20, 4)]), None, CARD, tmp_path, lambda _: None)
    assert stack.parts[0].days == [0]
    assert has(stack, ImageryNotice.ALL_CLOUD)


def test_a_scene_takes_its_own_usable_data_mask_and_a_clouded_field_stays_field(tmp_path):
    def deliver(day, rows):
        mask = np.zeros((8, 100, 100), np.uint8)
        mask[3, rows] = 1
        mask[0] = 1 - mask[3]
        write_raster(tmp_path / f"{day}_161559_2439_3B_udm2_clip.tif", mask, **place(3))
        scene = tmp_path / f"{day}_161559_2439_3B_AnalyticMS_SR_clip.tif"
        return write_raster(scene, canopy(WHEAT, 100).astype(np.uint16), photometric="RGB", **place(3))

    deliver("20260601", slice(60, 100))
    scene = deliver("20260614", slice(0, 40))
    fields = write_shapes(tmp_path / "farm.gpkg", [box(0, 0, 300, 100), box(0, 110, 300, 300)])
    stack = stacked(scene, tmp_path / "cache", fields)
    assert [valid_at(stack, 150, down) for down in (50, 115, 250)] == [False, False, True]
    assert len(stack.outlines) == 2
    assert has(stack, ImageryNotice.CLOUD_MASK)
    before = fingerprint(Flight((scene,)))
    write_raster(tmp_path / "20260614_161559_2439_3B_udm2_clip.tif", np.zeros((8, 100, 100), np.uint8), **place(3))
    assert fingerprint(Flight((scene,))) != before


@pytest.mark.parametrize(
    ("scene", "mask", "belongs"),
    [
        ("B04", "SCL", True),
        ("composite", "composite_udm2", True),
        ("2026-06-14_Sentinel-2_L2A_B04_(Raw)", "2026-06-14_Sentinel-2_L2A_Scene_classification_map", True),
        ("north_2026-06-14", "SCL", False),
        ("north_2026-06-14", "north_SCL", False),
        ("S2_rgb_may", "S2_SCL_june", False),
    ],
)
def test_a_mask_goes_only_with_the_scene_that_it_is_named_after(scene, mask, belongs, tmp_path):
    write_raster(tmp_path / f"{mask}.tif", [scene_classes(9)], **place(20))
    (source,) = open_flight(Flight((photo(tmp_path / f"{scene}.tif", size=8),)))
    assert (source.cloud_mask is not None) == belongs


def tiles(folder, pixels, cuts, overlap=0):
    def cut(left, right):
        return write_raster(folder / f"tile_{left}.tif", pixels[:, :, left : right + overlap], **place(right_m=left))

    return list(map(cut, cuts[:-1], cuts[1:], strict=True))


@pytest.mark.parametrize("overlap", [0, 20])
@pytest.mark.parametrize("form", ["folder", "zip", "three files"])
def test_tiles_read_as_the_mosaic_that_they_were_cut_from(form, overlap, tmp_path):
    pixels = canopy().round().astype(np.uint8)
    whole = stacked(write_raster(tmp_path / "whole.tif", pixels, **place()), tmp_path / "cache")
    folder = tmp_path / "14.06.2026"
    paths = tiles(folder, pixels, (0, 101, 200, 300), overlap)
    shutil.make_archive(folder, "zip", folder)
    files = {"folder": [folder], "zip": [tmp_path / "14.06.2026.zip"], "three files": paths}
    stack = stacked(Flight(tuple(files[form])), tmp_path / "cache")
    assert stack.flights[0].date == date(2026, 6, 14)
    for found, expected in zip(stack.read(whole.grid), whole.read(whole.grid), strict=True):
        np.testing.assert_allclose(found, expected, atol=0.03 if overlap else 1e-5)


@pytest.mark.parametrize(
    ("names", "cause"),
    [(("2026-06-01", "2026-06-14"), "different dates"), (("early", "late"), "same ground"), ((), "no imagery")],
)
def test_a_folder_that_is_not_one_flight_is_refused(names, cause, tmp_path):
    (tmp_path / "season").mkdir()
    for name in names:
        photo(tmp_path / f"season/{name}.tif")
    with pytest.raises(NdsError, match=cause):
        stacked(tmp_path / "season", tmp_path / "cache")


def test_a_zip_that_was_cut_short_is_refused(tmp_path):
    (tmp_path / "scene.zip").write_bytes(b"PK\x03\x04" + bytes(100))
    with pytest.raises(NdsError, match=r"scene\.zip is damaged"):
        stacked(tmp_path / "scene.zip", tmp_path / "cache")


@pytest.mark.parametrize("name", ["North_RedEdge_{}", "Green_Acres_{}", "{}_Blue Hill", "NDVI-trial_{}_B4", "red_{}"])
def test_colour_words_that_all_band_names_share_are_the_projects(name, tmp_path):
    bands = dict(zip(("blue", "green", "red"), np.float32(canopy()[::-1]), strict=True))
    files = [write_raster(tmp_path / f"{name.format(word)}.tif", [band], **place()) for word, band in bands.items()]
    merged = write_raster(tmp_path / "a.tif", list(bands.values()), described(*map(name.format, bands)), **place())
    for flight in (Flight(tuple(files)), merged):
        assert median_colour(stacked(flight, tmp_path / "cache")) == pytest.approx(GREEN, rel=0.01)


NEO = {
    "Deep Blue": "0.416 - 0.456",
    "Blue": "0.446 - 0.52",
    "Green": "0.533 - 0.59",
    "Red Edge": "0.696 - 0.749",
    "Red": "0.618 - 0.689",
    "NIR": "0.768 - 0.888",
}


@pytest.mark.parametrize("form", ["Pleiades NEO {0} ({1}) um", "{1} \u00b5m", "Band [{1} micrometres]"])
def test_bands_named_with_ranges_of_wavelengths(form, tmp_path):
    names = described(*(form.format(*band) for band in NEO.items()))
    path = write_raster(tmp_path / "a.tif", np.ones((6, 8, 8), np.uint16), names, **place())
    assert open_flight(Flight((path,)))[0].bands == (5, 3, 2, 4, 6)


RAMPS = {
    "red to green": [(215, 25, 28), (253, 174, 97), (255, 255, 192), (166, 217, 106), (26, 150, 65)],
    "greens": [(229, 245, 224), (161, 217, 155), (49, 163, 84), (0, 80, 35)],
}


def painted(ramp, classes=256, size=300):
    rng = np.random.default_rng(0)
    index = 0.8 + 0.1 * rng.normal(size=(size, size)) + ndimage.gaussian_filter(rng.normal(size=(size, size)), 8)
    steps = np.round(index * classes) / classes
    return np.uint8([np.interp(steps, np.linspace(0, 1, len(ramp)), band) for band in np.transpose(ramp)])


@pytest.mark.parametrize("classes", [5, 256])
@pytest.mark.parametrize("ramp", RAMPS)
def test_a_painted_index_is_refused_whatever_its_name(ramp, classes, tmp_path):
    with pytest.raises(NdsError, match="vegetation index"):
        stacked(write_raster(tmp_path / "ortho.tif", painted(RAMPS[ramp], classes), **place()), tmp_path / "cache")


def test_a_painted_index_is_refused_though_its_overviews_are_read(tmp_path):
    path = write_raster(tmp_path / "ortho.tif", painted(RAMPS["red to green"], size=1200), tiled=True, **place(0.1))
    with rasterio.open(path, "r+") as dataset:
        dataset.build_overviews([2, 4], Resampling.average)
    with pytest.raises(NdsError, match="vegetation index"):
        stacked(path, tmp_path / "cache")


def test_a_compressed_index_is_told_by_its_name_but_a_project_may_be_named_so(tmp_path):
    picture = write_raster(tmp_path / "a.tif", painted(RAMPS["greens"]), **place())
    rasterio.shutil.copy(picture, tmp_path / "North-orthophoto-NDVI.jpg", driver="JPEG")
    with pytest.raises(NdsError, match="vegetation index"):
        stacked(tmp_path / "North-orthophoto-NDVI.jpg", tmp_path / "cache")
    rasterio.shutil.copy(photo(tmp_path / "b.tif"), tmp_path / "NDVI trial_orthophoto.jpg", driver="JPEG")
    assert stacked(tmp_path / "NDVI trial_orthophoto.jpg", tmp_path / "cache").parts


def test_infrared_in_the_blue_band_is_not_taken_for_bare_soil(tmp_path):
    with pytest.raises(NdsError, match="infrared in its blue band"):
        stacked(photo(tmp_path / "a.tif", (60, 115, 200)), tmp_path / "cache")


def test_only_opendronemap_dates_a_mosaic_by_its_tiff_time(tmp_path):
    def stitched(task, day, software):
        path = photo(tmp_path / task / "odm_orthophoto.tif", size=8)
        with rasterio.open(path, "r+") as dataset:
            dataset.update_tags(TIFFTAG_DATETIME=f"2026:07:{day} 16:38:41+00:00", TIFFTAG_SOFTWARE=software)
        return path

    paths = [stitched("a", 26, "ODM 3.5.4"), stitched("b", 14, "ODM 3.5.4")]
    assert [(flight.files[0], flight.date.day) for flight in oldest_first(flights(paths))] == [
        (paths[1], 14),
        (paths[0], 26),
    ]
    assert find_dates(flights([stitched("c", 20, "pix4dmapper")])) == (None,)
