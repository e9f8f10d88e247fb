"""The rasters of a flight that comes as a folder or a zip: a Sentinel-2 product, band files or tiles."""

import re
from pathlib import Path

from nds_plugin.engine.geo.archives import files_in, is_container
from nds_plugin.engine.imagery.band_names import RGB, bands_in_names
from nds_plugin.engine.imagery.clouds import is_cloud_mask
from nds_plugin.engine.imagery.sentinel import PRODUCT_METADATA
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Flight

_RASTERS = (".tif", ".tiff", ".jp2", ".jpg", ".jpeg", ".png", ".img")
_PRODUCT_DEPTH = 6  # PRODUCT.SAFE/GRANULE/TILE/IMG_DATA/R10m/FILE
_PRODUCT_BAND = re.compile(r"/IMG_DATA/(R10m/)?[^/]*_B0[234](_10m)?\.(jp2|tiff?)$")


def rasters_of(flight: Flight) -> list[Path]:
    """The flight's files, or those of them that hold its colours if it is a folder or a zip."""
    first = flight.files[0]
    if first.name in PRODUCT_METADATA and first.is_file():
        return _rasters_in(first.parent)
    if len(flight.files) == 1 and is_container(first):
        return _rasters_in(first)
    return list(flight.files)


def _rasters_in(container: Path) -> list[Path]:
    is_zip = not container.is_dir()
    may_be_product = is_zip or (container / "GRANULE").is_dir() or container.suffix.upper() == ".SAFE"
    files = files_in(container, _PRODUCT_DEPTH if may_be_product else 1)
    if product_bands := [file for file in files if _PRODUCT_BAND.search(file.as_posix())]:
        if len(product_bands) != 3:
            raise NdsError(
                f"{container.name} does not hold exactly one each of Sentinel-2's B02, B03 and B04 at 10 m:"
                " give one whole product."
            )
        return product_bands
    rasters = [file for file in files if file.suffix.lower() in _RASTERS and not is_cloud_mask(file)]
    if not rasters:
        raise NdsError(
            f"{container.name} is a {'zip' if is_zip else 'folder'} with no imagery in it: give the mosaic itself,"
            " the folder of its tiles, or a whole Sentinel-2 product with B02, B03 and B04."
        )
    bands = bands_in_names([file.stem for file in rasters], are_numbered=False)
    if all(bands.count(band) == 1 for band in RGB):
        return [rasters[bands.index(band)] for band in RGB]
    # Beside GeoTIFF tiles, pictures are previews.
    return [file for file in rasters if file.suffix.lower() not in (".jpg", ".jpeg", ".png")] or rasters
