"""Run by the engine's interpreter to serve jobs with this very copy of the package.

The package is loaded by its path, since putting QGIS's plugin folder on `sys.path` would let other plugins shadow
the engine's libraries.
"""

import importlib
import importlib.machinery
import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    spec = importlib.machinery.PathFinder.find_spec("nds_plugin", [str(Path(__file__).parents[1])])
    if spec is None or spec.loader is None:
        sys.exit("The plugin's folder must be named nds_plugin.")
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    importlib.import_module("nds_plugin.engine.serve").main()
