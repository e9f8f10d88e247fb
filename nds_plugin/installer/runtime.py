"""Microsoft's C++ runtime, which torch needs on Windows and which only an administrator can install.

QGIS runs on a copy of its own, so the engine can borrow that. Nothing of Microsoft's is in the plugin.
"""

import os
import shutil
import sys
from pathlib import Path

from nds_plugin.jobs.errors import NdsError

_ESSENTIAL = ("msvcp140.dll", "msvcp140_atomic_wait.dll")
_WITH_SOME_PYTHONS = ("vcruntime140_threads.dll",)


def files_to_borrow(system: Path, qgis_folders: list[Path]) -> list[Path]:
    """QGIS's copies of the runtime's files, unless the `system` folder has them all."""
    names = (*_ESSENTIAL, *_WITH_SOME_PYTHONS)
    if all((system / name).exists() for name in names):
        return []
    for folder in (*qgis_folders, system):
        if all((folder / name).exists() for name in _ESSENTIAL):
            return [folder / name for name in names if folder != system and (folder / name).exists()]
    raise NdsError("The engine needs Microsoft's Visual C++ Redistributable: have it installed, then try again.")


def find_runtime() -> list[Path]:
    """What this computer's engine must borrow. Raises `NdsError` if there is no runtime at all."""
    if os.name != "nt":
        return []
    system = Path(os.environ["SYSTEMROOT"], "System32")
    return files_to_borrow(system, [Path(sys.executable).parent, Path(sys.prefix)])


def lend(files: list[Path], environment: Path) -> None:
    """Copies the files to where torch looks first."""
    for file in files:
        shutil.copy(file, environment / "Lib/site-packages/torch/lib")
