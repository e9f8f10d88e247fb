"""A run at a glance: the latest flight, with stress painted over it."""

from pathlib import Path

import numpy as np
import rasterio
from PIL import Image

from nds_plugin.engine.imagery.pictures import overview
from nds_plugin.engine.imagery.survey import Survey
from nds_plugin.jobs.colours import PROBABILITY_RAMP

LONGEST_PX = 1000


def write_preview(survey: Survey, probability: Path, path: Path) -> None:
    picture = overview(survey.reduced[-1], survey.grid, LONGEST_PX)
    with rasterio.open(probability) as dataset:
        values = np.nan_to_num(dataset.read(1, out_shape=(picture.height, picture.width)))
    stops, colours = zip(*PROBABILITY_RAMP.items(), strict=True)
    paint = np.dstack([np.interp(values, stops, channel) for channel in zip(*colours, strict=True)])
    Image.alpha_composite(picture, Image.fromarray(paint.astype(np.uint8))).save(path, compress_level=1)
