"""A run at a glance: the latest flight, with stress painted over it."""

from pathlib import Path

import numpy as np
import rasterio
from PIL import Image

from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.imagery.pictures import overview
from nds_plugin.engine.imagery.stack import ImageStack
from nds_plugin.jobs.colours import PROBABILITY_RAMP

LONGEST_PX = 1000


def write_preview(stack: ImageStack, probability: Path, path: Path) -> None:
    """Writes a picture of the latest flight with the `probability` raster painted over it."""
    picture = overview(stack.reduced[-1], stack.grid, LONGEST_PX)
    with rasterio.open(probability) as dataset:
        values = np.nan_to_num(dataset.read(1, out_shape=(picture.height, picture.width)))
    painted(picture, values).save(path, compress_level=1)


def painted(picture: Image.Image, probability: Floats) -> Image.Image:
    """An RGBA `picture` under the map's colours, for a `probability` of the same size."""
    stops, colours = zip(*PROBABILITY_RAMP.items(), strict=True)
    levels = np.linspace(0, 1, 256)
    palette = np.column_stack([np.interp(levels, stops, channel) for channel in np.transpose(colours)])
    paint = palette.astype(np.uint8).take((probability.clip(0, 1) * 255).astype(np.uint8), axis=0)
    return Image.alpha_composite(picture, Image.fromarray(paint))
