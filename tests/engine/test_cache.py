"""A flight that has changed is never taken for the old one, and a cache entry is whole or made again."""

import os
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from rasterio.env import get_gdal_config

from nds_plugin.engine.imagery import changes
from nds_plugin.engine.imagery.cache import fingerprint
from nds_plugin.engine.inspection import find_dates
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Flight
from tests.engine.scenes import GREEN, median_colour, photo, stacked
from tests.fields import EPSG, NORTH, WEST, flights, gdal

PALE = (90, 140, 70)


def virtual(path, source):
    bands = "".join(
        f'<VRTRasterBand dataType="Byte"><ColorInterp>{colour}</ColorInterp><SimpleSource>'
        f"<SourceFilename>{source}</SourceFilename><SourceBand>{band}</SourceBand></SimpleSource></VRTRasterBand>"
        for band, colour in enumerate(("Red", "Green", "Blue"), 1)
    )
    where = f"<SRS>EPSG:{EPSG}</SRS><GeoTransform>{WEST},1,0,{NORTH},0,-1</GeoTransform>"
    path.write_text(f'<VRTDataset rasterXSize="300" rasterYSize="300">{where}{bands}</VRTDataset>')
    return path


def nested(source):
    for name in ("inner", "middle", "outer"):
        source = virtual(source.with_name(f"{name}.vrt"), source)
    return source


@pytest.mark.parametrize("way", ["nested", "GTIFF_DIR:1:{}", "vrt://{}"])
def test_a_change_behind_a_virtual_raster_is_read(way, tmp_path):
    source = photo(tmp_path / "a.tif")
    flight = nested(source) if way == "nested" else virtual(tmp_path / "a.vrt", way.format(source))
    assert median_colour(stacked(flight, tmp_path / "cache")) == pytest.approx(GREEN, abs=1)
    photo(source, PALE)
    assert median_colour(stacked(flight, tmp_path / "cache")) == pytest.approx(PALE, abs=1)


def test_a_virtual_raster_is_followed_into_a_zip(tmp_path):
    def pack(colour):
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
            archive.write(photo(tmp_path / "a.tif", colour), "a.tif")

    pack(GREEN)
    flight = Flight((virtual(tmp_path / "a.vrt", f"/vsizip/{tmp_path}/a.zip/a.tif"),))
    before = fingerprint(flight)
    assert fingerprint(flight) == before
    pack(PALE)
    assert fingerprint(flight) != before


@pytest.mark.parametrize("size", [300, 1500])
def test_a_replaced_file_is_noticed_where_no_time_tells(size, tmp_path, monkeypatch):
    monkeypatch.setattr(changes, "_stamp", lambda file: file.stat().st_size)
    flight = Flight((photo(tmp_path / "a.tif", size=size),))
    before = fingerprint(flight)
    photo(tmp_path / "a.tif", size=size, seed=1)
    assert fingerprint(flight) != before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps no time of the last change")
def test_one_byte_edited_under_the_same_size_and_mtime_is_noticed(tmp_path):
    path = photo(tmp_path / "a.tif", size=1500)
    stat = path.stat()
    before = fingerprint(Flight((path,)))
    with path.open("r+b") as stream:
        stream.seek(changes.SAMPLE_BYTES + 10)  # between two samples
        stream.write(b"\xff")
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert fingerprint(Flight((path,))) != before


@pytest.mark.parametrize("behind_vrt", [False, True])
def test_looking_at_a_flight_changes_nothing_but_a_sidecar_that_redefines_it_does(behind_vrt, tmp_path):
    source = photo(tmp_path / "a.tif")
    flight = Flight((nested(source) if behind_vrt else source,))
    prints = [fingerprint(flight)]
    gdal("gdalinfo", "-stats", "-hist", source)
    gdal("gdaladdo", "-q", "-ro", source, "2")
    assert {"a.tif.aux.xml", "a.tif.ovr"} <= {path.name for path in tmp_path.iterdir()}
    assert fingerprint(flight) == prints[0]
    band = '<PAMRasterBand band="1">{}</PAMRasterBand>'.format
    for edit in ("<SRS>EPSG:32616</SRS>", band("<NoDataValue>60</NoDataValue>"), band("<Scale>2</Scale>")):
        (tmp_path / "a.tif.aux.xml").write_text(f"<PAMDataset>{edit}</PAMDataset>")
        prints.append(fingerprint(flight))
    assert len(set(prints)) == 4


def test_a_new_date_changes_the_fingerprint_but_decodes_nothing(tmp_path):
    plain = Flight((photo(tmp_path / "a.tif"),))
    dated = Flight(plain.files, date(2026, 7, 1), label="North")
    assert fingerprint(plain) != fingerprint(dated)
    assert stacked(plain, tmp_path / "cache").reduced == stacked(dated, tmp_path / "cache").reduced


DAMAGE = {
    "empty": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: data[:5000] + bytes(90_000) + data[95_000:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_made_again(damage, tmp_path):
    flight = photo(tmp_path / "a.tif")
    first = stacked(flight, tmp_path / "cache")
    expected = first.read(first.grid)
    entry = first.reduced[0].path
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    np.testing.assert_equal(stacked(flight, tmp_path / "cache").read(first.grid), expected)


FILLING_DISK = """
import resource, signal, sys
from pathlib import Path
from rasterio.errors import RasterioError
from tests.engine.scenes import stacked

folder = Path(sys.argv[1])
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
for limit in map(int, sys.argv[2:]):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    try:
        stacked(folder / "a.tif", folder / "full")
    except (OSError, RasterioError):
        print(len(list((folder / "full").iterdir())))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on the size of files")
def test_a_disk_that_fills_at_any_point_leaves_no_entry(tmp_path):
    # Coarse pixels, so that the entry is larger than the files that lead to it.
    flight = photo(tmp_path / "a.tif", size=150, transform=rasterio.Affine(8, 0, WEST, 0, -8, NORTH))
    size = stacked(flight, tmp_path / "cache").reduced[0].path.stat().st_size
    limits = [100, 500_000, size // 2, size - 100_000, size - 1]
    command = [sys.executable, "-c", FILLING_DISK, tmp_path, *map(str, limits)]
    assert subprocess.run(command, capture_output=True, text=True).stdout.split() == ["0"] * len(limits)
    assert median_colour(stacked(flight, tmp_path / "full")) == pytest.approx(GREEN, abs=1)


def test_a_jpeg_with_a_piece_cut_out_is_refused_in_any_thread(tmp_path):
    jpeg = tmp_path / "a.jpg"
    rasterio.shutil.copy(photo(tmp_path / "a.tif"), jpeg, driver="JPEG", quality=95)
    data = jpeg.read_bytes()
    jpeg.write_bytes(data[: len(data) // 2] + data[len(data) * 3 // 4 :])
    with ThreadPoolExecutor() as pool, pytest.raises(NdsError, match="damaged"):
        pool.submit(stacked, jpeg, tmp_path / "cache").result()


def test_reading_leaves_the_callers_gdal_options_alone(tmp_path):
    with rasterio.Env(GDAL_CACHEMAX=123_000_000):
        stacked(photo(tmp_path / "a.tif"), tmp_path / "cache")
        assert get_gdal_config("GDAL_CACHEMAX") == 123_000_000
        assert get_gdal_config("GDAL_ERROR_ON_LIBJPEG_WARNING") is None


def test_any_number_of_flights_are_dated_and_a_doubtful_one_spoils_no_other(tmp_path):
    names = ["V10.tif", "2026-07-14.tif", "02-07-2026.tif", "undated.tif"]
    paths = [shutil.copy(photo(tmp_path / "a.tif", size=8), tmp_path / name) for name in names]
    with rasterio.open(paths[0], "r+") as dataset:
        dataset.update_tags(ACQUISITION_DATE="2026-06-30")
    found = find_dates(flights([*paths, tmp_path / "absent.tif"]))
    assert found == (date(2026, 6, 30), date(2026, 7, 14), None, None, None)
