"""The engine: flights in, maps and sprayer files out. It never imports QGIS or Qt."""

import os

# On Linux, faulting in each large tensor's fresh pages otherwise takes a quarter of the network's time.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
