"""Run by the engine's interpreter to serve jobs with this very copy of the package.

The package is loaded by its path, since putting QGIS's plugin folder on `sys.path` would let other plugins shadow
the engine's libraries. Any Python 3 must be able to read this file, so that an old one can say that it is old.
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
    package = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = package
    spec.loader.exec_module(package)
    if sys.version_info < tuple(map(int, package.ENGINE_PYTHON.split("."))):
        sys.exit("OldPython: {}.{}".format(*sys.version_info))
    importlib.import_module("nds_plugin.engine.serve").main()
