"""Small true-colour pictures of flights."""

import numpy as np
import rasterio
from PIL import Image
from rasterio.enums import Resampling

from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.imagery.band_names import RGB
from nds_plugin.engine.imagery.files import opened
from nds_plugin.engine.imagery.raster import Source
from nds_plugin.engine.imagery.resample import Resampled


def fitted(shape: tuple[int, ...], longest_px: int) -> tuple[int, int]:
    """The rows and columns of `shape`, scaled so that the longer side is `longest_px`."""
    scale = longest_px / max(shape)
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def thumbnail(source: Source, longest_px: int) -> Image.Image:
    """A quick look at the bands in use, for the user to confirm that they give true colour."""
    with opened(source.path, source.name) as dataset:
        shape = (len(source.bands), *fitted(source.shape, longest_px))
        pixels = dataset.read(source.bands, out_shape=shape, masked=True).astype(np.float32).filled(np.nan)
    return true_colour(np.where(np.ptp(pixels, axis=0) > 0, pixels, np.nan))


def overview(flight: Resampled, area: Grid, longest_px: int) -> Image.Image:
    """A picture of `area` in a resampled flight."""
    with rasterio.open(flight.path) as dataset:
        pixels = dataset.read(
            [flight.bands.index(band) + 1 for band in RGB],
            window=area.window_in(flight.grid),
            out_shape=(len(RGB), *fitted(area.shape, longest_px)),
            boundless=True,
            resampling=Resampling.nearest,
        )
    return true_colour(pixels)


def true_colour(pixels: Floats) -> Image.Image:
    """A picture of red, green and blue with clear gaps. They share one gain, so that a wrong order looks wrong."""
    valid = np.nan_to_num(pixels).max(axis=0) > 0
    gain = 125 / max(float(np.nanmedian(pixels.max(axis=0)[valid])), 1e-9) if valid.any() else 0
    bands = np.concatenate([np.nan_to_num(pixels).clip(0, 1e9) * gain, 255 * valid[None]])
    return Image.fromarray(bands.clip(0, 255).astype(np.uint8).transpose(1, 2, 0))
