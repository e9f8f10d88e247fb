"""Sets the engine up on Windows' Python with the plugin's installer, and runs its tests there, under Wine.

python3 build.py wine [ARGS]   ARGS go to pytest. It needs Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32.
"""

import asyncio
import os
import shutil
import subprocess
import sys

import rattler

from build import PINS, ROOT
from nds_plugin import ENGINE_PYTHON

HOME = ROOT / "dist/wine"
ENGINE = HOME / "Crop Stress"
PYTHON = ENGINE / "a/Scripts/python.exe"
COMPILER = "x86_64-w64-mingw32-gcc"
BUILDERS = ("hatchling", "editables")
TESTS = ("tests/engine", *(f"tests/test_{name}.py" for name in ("jobs", "numbers", "rates", "stored")))
HANGS = "tests/engine/test_batch.py::test_a_cluster"  # Dask does, under Wine
# What Wine 8 lacks: a source of random bytes that uv wants, and a way to copy that Python tries.
RANDOM_BYTES = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
"""
START_UP = "import _winapi; vars(_winapi).pop('CopyFile2', None)\n"


def wine(*command):
    """Runs a Windows program. Its output goes through a pipe, since Python cannot start on Wine's console."""
    variables = {
        "WINEPREFIX": str(HOME / "prefix"),
        "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase=n,b",
        "LANG": "C.UTF-8",
        "WINEDEBUG": "-all",
        "WINEPATH": f"{windows_path(PYTHON.parent)};{windows_path(HOME / 'python')}",
        "KMP_AFFINITY": "disabled",
    }
    inherited = {name: os.environ[name] for name in ("HOME", "PATH")}  # not QGIS's, which lead to Linux's GDAL
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(["wine", *command], cwd=ROOT, env=inherited | variables, **pipes) as process:
        for line in process.stdout:
            print(line.decode(errors="replace").rstrip(), flush=True)
    if process.returncode:
        sys.exit(process.returncode)


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


async def install_python(folder):
    records = await rattler.solve(["conda-forge"], [f"python={ENGINE_PYTHON}"], platforms=["win-64", "noarch"])
    await rattler.install(records, folder, platform=rattler.Platform("win-64"), show_progress=False)
    shutil.rmtree(folder / "lib", ignore_errors=True)  # Wine would take it for Lib
    (folder / "DLLs/_wmi.pyd").unlink()  # it hangs


def download_wheels(folder):
    """uv lists them, since pip would follow the markers of this system."""
    tools = HOME / "tools.txt"
    tools.write_text("\n".join(BUILDERS))
    resolve = "uv", "pip", "compile", "--quiet", "--python-platform", "windows", "--python-version", ENGINE_PYTHON
    wanted = PINS, tools, "--group", "uv", "--group", "test"
    subprocess.run([*resolve, "--no-python-downloads", *wanted, "--output-file", HOME / "wanted.txt"], check=True)
    download = sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary", ":all:"
    for_windows = "--platform", "win_amd64", "--python-version", ENGINE_PYTHON
    subprocess.run([*download, *for_windows, "--dest", folder, "--requirement", HOME / "wanted.txt"], check=True)


def set_up():
    shutil.rmtree(HOME, ignore_errors=True)
    HOME.mkdir(parents=True)
    asyncio.run(install_python(HOME / "python"))
    download_wheels(HOME / "wheels")
    wine("winecfg", "-v", "win10")
    library = HOME / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
    subprocess.run([COMPILER, "-shared", "-xc", "-", "-o", library], input=RANDOM_BYTES, text=True, check=True)
    # As on a computer without Microsoft's C++ runtime, so that set-up must borrow it.
    for stand_in in library.parent.glob("msvcp140*.dll"):
        stand_in.unlink()
    wheels = windows_path(HOME / "wheels")
    wine(HOME / "python/python.exe", "-X", "utf8", "-m", "tests.wine_set_up", windows_path(ENGINE), wheels)
    (PYTHON.parents[1] / "Lib/site-packages/wine.pth").write_text(START_UP)
    add = next(ENGINE.glob("uv-*/uv.exe")), "pip", "install", "--quiet", "--python", windows_path(PYTHON)
    offline = "--offline", "--no-index", "--find-links", wheels
    wine(*add, *offline, "-r", windows_path(PINS), "--group", "test", *BUILDERS)
    wine(*add, *offline, "--no-build-isolation", "--editable", windows_path(ROOT))
    shutil.copy(PINS, HOME)


if __name__ == "__main__":
    if not (shutil.which("wine") and shutil.which(COMPILER)):
        sys.exit(__doc__)
    made_from = HOME / PINS.name
    if not (made_from.exists() and made_from.read_bytes() == PINS.read_bytes()):
        set_up()
    wine(PYTHON, "-m", "pytest", "--deselect", HANGS, *(sys.argv[1:] or TESTS))
