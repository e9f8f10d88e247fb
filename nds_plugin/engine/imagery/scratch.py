"""Our own float rasters, with a checksum, since GDAL does not raise when a disk fills as it closes a file."""

import errno
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.errors import RasterioError
from rasterio.windows import Window

from nds_plugin.engine.geo.arrays import Floats

SCRATCH = {"driver": "GTiff", "dtype": "float32", "tiled": True, "interleave": "band", "bigtiff": "if_safer"}
_CHECKSUM_TAG = "NDS_CHECKSUM"


def write_whole(path: Path, pieces: Iterable[tuple[Window, Floats]], **profile: Any) -> None:
    """Writes float32 `pieces` that do not overlap, and raises unless they all read back."""
    with rasterio.open(path, "w", **SCRATCH, **profile) as dataset:
        checksum = 0
        for window, pixels in pieces:
            dataset.write(pixels, window=window)
            checksum += _sum_of_bits(pixels)
        dataset.update_tags(**{_CHECKSUM_TAG: checksum})
    if not is_whole(path):
        raise OSError(errno.ENOSPC, "No space left to write the whole file", str(path))


def is_whole(path: Path) -> bool:
    """Whether the file exists and holds exactly what `write_whole` was given."""
    try:
        with rasterio.open(path) as dataset:
            stated = dataset.tags().get(_CHECKSUM_TAG)
            if stated is None:
                return False
            checksum = sum(_sum_of_bits(dataset.read(window=window)) for _, window in dataset.block_windows())
    except RasterioError:
        return False
    return bool(stated == str(checksum))


def _sum_of_bits(pixels: Floats) -> int:
    """Unlike a CRC, it does not depend on the order or the shape of the pieces."""
    return int(pixels.view(np.uint32).sum(dtype=np.uint64))
