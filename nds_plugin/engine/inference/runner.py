"""A model on the device that will run it."""

import numpy as np
import torch

from nds_plugin.engine.arrays import Floats, Mask, exactly
from nds_plugin.engine.models.files import Model
from nds_plugin.jobs.errors import NdsError

CUDA_BATCH_TILES = 8


class Runner:
    def __init__(self, model: Model, device: str) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise NdsError("No CUDA graphics card is available to the engine: choose the device 'cpu' or 'auto'.")
        self.card = model.card
        self.on_cuda = device != "cpu" and torch.cuda.is_available()
        self.device = torch.device("cuda" if self.on_cuda else "cpu")
        self.network = model.network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # Larger batches make a CPU no faster, only hungrier.
        self.batch_tiles = CUDA_BATCH_TILES if self.on_cuda else 1

    @property
    def device_name(self) -> str:
        return torch.cuda.get_device_name(self.device) if self.on_cuda else "CPU"

    def probability(self, colour: Floats, seen: Mask, days: list[int]) -> Floats:
        """(tiles, horizons, rows, columns) from inputs shaped as `StressNet.forward` takes them."""
        if self.card.paper:
            colour, seen = (exactly(self.card.paper.flights, pixels, axis=1) for pixels in (colour, seen))
        inputs = (torch.from_numpy(array).to(self.device) for array in (colour, seen, np.tile(days, (len(seen), 1))))
        with torch.inference_mode(), torch.autocast("cuda", torch.float16, enabled=self.on_cuda):
            logits: torch.Tensor = self.network(*inputs)[:, -1]
        return logits.float().sigmoid().cpu().numpy()
