"""The engine: flights in, maps and sprayer files out. It never imports QGIS or Qt."""

import ctypes
import os
import sys
import warnings

M_ARENA_MAX = -8

# On Linux, faulting in each large tensor's fresh pages otherwise takes a quarter of the network's time.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
if sys.platform == "linux":  # one heap for all threads, so that the network reuses the memory that reading has freed
    ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
# Set once, since catching warnings is not safe in threads. The second comes from rasterio 1.4 on GDAL 3.11 and later.
warnings.filterwarnings("ignore", "Dataset has no geotransform|.*'Memory' driver", module="rasterio")
