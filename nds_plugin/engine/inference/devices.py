"""The GPU or CPU that a model runs on."""

import shutil

import torch

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.notices import DeviceNotice, Notice

CPU = torch.device("cpu")
BATCH_PX = 2**22  # at most, since each batch also waits in the computer's own memory
BYTES_PER_PIXEL = 1000  # about twice what the paper's network takes on a CPU, in full precision


def choose_device(wanted: str) -> tuple[torch.device, list[Notice]]:
    """The device for "auto", "cpu" or "cuda", with any notices for the user."""
    if wanted == "cpu":
        return CPU, []
    if torch.cuda.is_available():
        return torch.device("cuda"), []
    if wanted == "cuda":
        raise NdsError("No CUDA graphics card is available to the engine: choose the device 'cpu' or 'auto'.")
    if torch.backends.mps.is_available():
        return torch.device("mps"), []
    if torch.version.cuda and shutil.which("nvidia-smi"):  # there is a GPU, and a torch for it
        return CPU, [DeviceNotice.DRIVER_TOO_OLD()]
    return CPU, []


def name_of(device: torch.device) -> str:
    """What the user knows the device as."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple GPU" if device.type == "mps" else "CPU"


def tiles_that_fit(device: torch.device, tile_px: int, lanes: int) -> int:
    """How many tiles go in a batch. Larger batches make a CPU no faster, only hungrier."""
    if device.type != "cuda":
        return 1
    free_bytes, _ = torch.cuda.mem_get_info(device)
    return max(1, min(BATCH_PX, free_bytes // (lanes * BYTES_PER_PIXEL)) // tile_px**2)
