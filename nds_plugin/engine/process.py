"""Settings for a process that is the engine's own. A program that imports the library keeps its own."""

import atexit
import ctypes
import gc
import os
import sys
import warnings

M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_ARENA_MAX = -8
MEGABYTE = 2**20
OBJECTS_BETWEEN_COLLECTIONS = 50_000


def tune_process() -> None:
    """To be called first thing, before torch is imported."""
    # On Linux, faulting in each large tensor's fresh pages otherwise takes a quarter of the network's time.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Or torch's idle threads spin for 0.2 s, on cores that the rest of the job and QGIS need.
    os.environ.setdefault("KMP_BLOCKTIME", "1")
    if sys.platform == "linux":
        _tune_heap()
    # Importing the libraries makes many lasting objects, which the collector would go through again and again.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(_skip_last_collection)
    # Set once, since catching warnings is not safe in threads.
    warnings.filterwarnings("ignore", "Dataset has no geotransform", module="rasterio")


def _tune_heap() -> None:
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_ARENA_MAX, 1)  # one heap for all threads, so that the network reuses what reading has freed
    mallopt(M_MMAP_THRESHOLD, 4 * MEGABYTE)  # larger arrays would leave holes in it
    mallopt(M_TRIM_THRESHOLD, 32 * MEGABYTE)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # which comes with torch for CUDA, and would print a page about leaks
        gc.freeze()
