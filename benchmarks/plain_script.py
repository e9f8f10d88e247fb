"""The peers' loop over tiles. Run as a script, it prints its median time on ONNX Runtime, in seconds.

python3 build.py run --qgis python benchmarks/plain_script.py MODEL.onnx OUT.tif FLIGHT...
ONNX Runtime has no build for the engine's Python, so it runs on QGIS's, as it does in other plugins.
"""

import sys
import timeit
from contextlib import ExitStack
from itertools import product

import numpy as np
import rasterio
from rasterio.enums import Resampling
from rasterio.transform import from_origin
from rasterio.vrt import WarpedVRT

TILE = 512
OVERLAP = 64


def corners(side):
    """The top and left of each tile of a square."""
    starts = [*range(0, side - TILE, TILE - OVERLAP), side - TILE]
    return product(starts, starts)


def tile_loop(paths, answer, out):
    """Reads square flights whole at 1 m, and averages `answer` over fixed tiles."""
    with ExitStack() as stack:
        datasets = [stack.enter_context(rasterio.open(path)) for path in paths]
        west, _, east, north = datasets[0].bounds
        side = round(east - west)
        grid = {"crs": datasets[0].crs, "transform": from_origin(west, north, 1, 1), "width": side, "height": side}
        rgba = np.stack([WarpedVRT(dataset, resampling=Resampling.average, **grid).read() for dataset in datasets])
    rgb, alpha = np.split(rgba, [3], axis=1)
    colour = np.log(np.maximum(rgb, 1, dtype=np.float32) / 110)
    valid = alpha.squeeze(1) > 0
    total, count = np.zeros((2, side, side), np.float32)
    for top, left in corners(side):
        tile = (..., slice(top, top + TILE), slice(left, left + TILE))
        total[tile] += 1 / (1 + np.exp(-answer(colour[tile][None].copy(), valid[tile][None].copy())[0, -1, 0]))
        count[tile] += 1
    with rasterio.open(out, "w", driver="GTiff", count=1, dtype="float32", **grid) as file:
        file.write(total / count, 1)


if __name__ == "__main__":
    import onnxruntime

    model, out, *flights = sys.argv[1:]
    session = onnxruntime.InferenceSession(model)

    def answer(colour, valid):
        return session.run(None, {"colour": colour, "valid": valid})[0]

    print(np.median(timeit.repeat(lambda: tile_loop(flights, answer, out), repeat=3, number=1)))
