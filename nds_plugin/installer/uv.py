"""Getting uv, which the plugin's zip may not hold, and running it. Only a program with a pinned hash is kept."""

import hashlib
import io
import os
import platform
import subprocess  # nosec B404
import sys
import sysconfig
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, cast

from nds_plugin.jobs.errors import NdsError
from nds_plugin.worker.process import NO_WINDOW, POLL_S

VERSION = "0.14.1"
RELEASES = f"https://github.com/astral-sh/uv/releases/download/{VERSION}"
# The SHA-256 of the program in its makers' wheel. They pack the same build in the release's archive.
HASHES = {
    "x86_64-pc-windows-msvc.zip": (
        "409bed33b8db55ed373f1e289f313639d99e5175515460e7dd1000006154b21c"  # pragma: allowlist secret
    ),
    "aarch64-apple-darwin.tar.gz": (
        "9e0e716bc4fa9297dc5483777556a5ad0687f64b5b69c34837024908d81befbd"  # pragma: allowlist secret
    ),
    "x86_64-unknown-linux-gnu.tar.gz": (
        "4f0556bcace931749c05aa8f9803683dde172013e0e0c4db9fa0551d7b266985"  # pragma: allowlist secret
    ),
    "aarch64-unknown-linux-gnu.tar.gz": (
        "b67378d49a1d2536f98f329d3648b52e4e1a5a633d7f93a42a25131a8afbe676"  # pragma: allowlist secret
    ),
}
OLDEST_DARWIN = 23  # macOS 14. An older build of Python is not told the true version of macOS itself
OLDEST_GLIBC = (2, 28)
PROGRAM = "uv.exe" if os.name == "nt" else "uv"
Tick = Callable[[], None]  # called often while waiting; it raises to cancel
Download = Callable[[str, Tick], bytes]  # of an address; it raises `CommandError`


class CommandError(Exception):
    """A command failed. The message is what it printed."""


def build_for_this_computer() -> str:
    """The key in `HASHES` for this computer. Raises `NdsError` where the engine cannot run."""
    system = platform.system()
    # An Intel QGIS on an Apple processor can start native programs, and its kernel's name gives that away.
    machine = "arm64" if "ARM64" in platform.version() else platform.machine().lower()
    builds = {
        ("Windows", "amd64"): "x86_64-pc-windows-msvc.zip",
        ("Windows", "arm64"): "x86_64-pc-windows-msvc.zip",  # emulated, as QGIS itself is
        ("Darwin", "arm64"): "aarch64-apple-darwin.tar.gz",
        ("Linux", "x86_64"): "x86_64-unknown-linux-gnu.tar.gz",
        ("Linux", "aarch64"): "aarch64-unknown-linux-gnu.tar.gz",
    }
    if (system, machine) not in builds:
        raise NdsError(f"torch is not built for {system} on {machine}, so the engine cannot run on this computer.")
    if system == "Darwin" and int(platform.release().partition(".")[0]) < OLDEST_DARWIN:
        raise NdsError("The engine's libraries need macOS 14 or later: update macOS, then try again.")
    if system == "Windows" and platform.release() in ("7", "8", "8.1"):
        raise NdsError("The engine's libraries need Windows 10 or later: update Windows, then try again.")
    if system == "Linux" and _glibc() < OLDEST_GLIBC:
        raise NdsError("The engine's libraries need a Linux with glibc 2.28 or later: update it, then try again.")
    return builds[system, machine]


def fetch(folder: Path, wheels: Path | None, download: Download | None, proxy: dict[str, str], tick: Tick) -> Path:
    """Puts uv in `folder`, unless it is there, and returns the program.

    It comes from the folder of wheels if there is one; else from its makers' release or, failing that, through pip.
    """
    program = folder / PROGRAM
    build = build_for_this_computer()
    faults: list[str] = []
    if program.exists():
        return program
    online = _downloads(build, download, proxy, tick, faults)
    archives = (path.read_bytes() for path in wheels.glob("uv-*")) if wheels else online
    for archive in archives:
        contents = _program_in(archive)
        if hashlib.sha256(contents).hexdigest() == HASHES[build]:
            folder.mkdir(parents=True, exist_ok=True)
            draft = folder / "draft"
            draft.write_bytes(contents)
            draft.chmod(0o700)
            return draft.replace(program)
        faults.append("a copy was not the one expected, and was not used")
    if wheels:
        raise NdsError(f"{wheels} lacks the wheel of uv {VERSION} for this kind of computer: add it.")
    raise CommandError("uv could not be downloaded: " + "; ".join(faults))


def run(command: list[str | Path], variables: dict[str, str], tick: Tick) -> None:
    """Runs a command to its end, calling `tick` meanwhile. Raises `CommandError` if it fails."""
    with TemporaryFile() as log:
        with subprocess.Popen(  # nosec B603
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=variables, creationflags=NO_WINDOW
        ) as process:
            try:
                while process.returncode is None:
                    tick()
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(POLL_S)
            finally:
                process.kill()
        log.seek(0)
        if process.returncode:
            raise CommandError(log.read().decode(errors="replace"))


def _glibc() -> tuple[int, ...]:
    """Its version; nothing on a Linux with another C library."""
    name, version = platform.libc_ver()
    return tuple(map(int, version.split(".")[:2])) if name == "glibc" else ()


def _downloads(
    build: str, download: Download | None, proxy: dict[str, str], tick: Tick, faults: list[str]
) -> Iterator[bytes]:
    try:
        if download:
            yield download(f"{RELEASES}/uv-{build}", tick)
    except CommandError as error:
        faults.append(str(error))
    with TemporaryDirectory() as folder:
        try:
            wanted = f"uv=={VERSION}", "--no-deps", "--only-binary", ":all:", "--no-cache-dir"
            run([_qgis_python(), "-m", "pip", "download", *wanted, "--dest", folder], os.environ | proxy, tick)
        except (CommandError, OSError) as error:
            _, _, last_line = str(error).strip().rpartition("\n")
            faults.append(last_line)
        yield from map(Path.read_bytes, Path(folder).iterdir())


def _qgis_python() -> Path:
    """sys.executable is QGIS itself on Windows and macOS. Its Python needs QGIS's own environment."""
    if os.name == "nt":
        return Path(sys.prefix, "python.exe")
    in_mac_bundle = Path(sys.executable).with_name("python")
    if platform.system() == "Darwin" and in_mac_bundle.exists():
        return in_mac_bundle
    return Path(sysconfig.get_path("scripts"), "python3")


def _program_in(archive: bytes) -> bytes:
    """Nothing if the archive is damaged, or is something else, such as a proxy's own page."""
    with suppress(zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, StopIteration):
        if zipfile.is_zipfile(io.BytesIO(archive)):
            with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
                return zipped.read(next(name for name in zipped.namelist() if PurePosixPath(name).name == PROGRAM))
        with tarfile.open(fileobj=io.BytesIO(archive)) as tarred:
            member = next(item for item in tarred if item.isfile() and item.name.endswith("/uv"))
            return cast(IO[bytes], tarred.extractfile(member)).read()
    return b""
