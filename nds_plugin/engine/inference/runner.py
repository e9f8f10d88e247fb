"""A model on the device that will run it. Whatever goes wrong on a GPU, the CPU gives the answer."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import torch
from torch import Tensor, nn

from nds_plugin.engine.geo.arrays import Floats, Mask, exactly
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.inference.devices import CPU, choose_device, name_of, tiles_that_fit
from nds_plugin.engine.inference.tiles import TILE_PX, Tiling
from nds_plugin.engine.models.files import Model, load_model
from nds_plugin.engine.models.folding import folded
from nds_plugin.engine.models.network import STRIDE
from nds_plugin.jobs.notices import DeviceNotice, Notice
from nds_plugin.records.card import model_digest

# EfficientNet pools over all that it is shown, so its answer depends on the tile. This takes a square mile whole.
POOLING_TILE_PX = 1664
LONGEST_REASON = 120  # characters
CHECKED_PX = 256
MEAN_TOLERANCE = 0.002  # of probability, between a GPU and the CPU
WORST_TOLERANCE = 0.05
_LOADING = threading.Lock()


class Runner:
    """Runs a model on "auto", "cpu" or "cuda". `notices` says when the CPU had to stand in for a GPU."""

    def __init__(self, model: Model, device: str) -> None:
        self.card = model.card
        pools = bool(self.card.paper and self.card.paper.encoder.startswith("efficientnet"))
        self.tile_px = POOLING_TILE_PX if pools else TILE_PX
        self.device, self.notices = choose_device(device)
        # While one batch is on a CUDA GPU, another is read and copied.
        self.lanes = 2 if self.device.type == "cuda" else 1
        self.batch_tiles = 1
        self._half = self.device.type == "cuda"
        self._agreeing: set[bool] = set()  # the values of `_half` that have been checked against the CPU
        self._networks: dict[torch.device, nn.Module] = {CPU: folded(model)}
        self._streams: SimpleQueue[torch.cuda.Stream] = SimpleQueue()  # kept, as torch caches memory for each
        self.has_fallen_back = False
        try:
            if self.device != CPU:
                self._networks[self.device] = deepcopy(self._networks[CPU]).to(self.device)
                self.batch_tiles = tiles_that_fit(self.device, self.tile_px, self.lanes)
            if self.device.type == "cuda":
                torch.cuda.synchronize()  # the weights were copied on another stream
                for _ in range(self.lanes):
                    self._streams.put(torch.cuda.Stream())  # type: ignore[no-untyped-call]
        except RuntimeError as error:
            self._fall_back(_failure(error))

    @property
    def device_name(self) -> str:
        """The device that is in use now."""
        return name_of(self.device)

    def tiling(self, field: Grid) -> Tiling:
        """Tiles over `field`, snapped so that the network's stride falls on the same ground in any mosaic."""
        return Tiling(field.snapped(STRIDE), STRIDE, self.tile_px)

    def probability(self, colour: Floats, valid: Mask, days: list[int], horizon: int) -> Floats:
        """The probability as (tiles, rows, columns), from inputs shaped as `StressNet.forward` takes them."""
        if self.card.paper:
            colour = exactly(self.card.most_flights, colour, axis=1)
            valid = exactly(self.card.most_flights, valid, axis=1)
        # Another lane may change these meanwhile.
        device = self.device
        half = self._half
        step = self.batch_tiles
        if len(valid) > step:
            parts = (slice(start, start + step) for start in range(0, len(valid), step))
            return np.concatenate([self.probability(colour[part], valid[part], days, horizon) for part in parts])
        try:
            if device == CPU or self._agrees_with_cpu(colour, valid, days, horizon, device=device, half=half):
                answers = self._forward(colour, valid, days, horizon, device=device, half=half)
                if not half or np.isfinite(answers).all():
                    return answers
            if half:
                self._half = False  # it overflowed, or is too coarse for this model
            else:
                self._fall_back(DeviceNotice.GPU_DIFFERS())
        except RuntimeError as error:
            if device == CPU:
                raise
            if isinstance(error, torch.cuda.OutOfMemoryError) and len(valid) > 1:
                self.batch_tiles = len(valid) // 2
            else:
                self._fall_back(_failure(error))
        return self.probability(colour, valid, days, horizon)

    def _agrees_with_cpu(
        self, colour: Floats, valid: Mask, days: list[int], horizon: int, *, device: torch.device, half: bool
    ) -> bool:
        """Tried once for each precision, on a piece of the first field."""
        if half not in self._agreeing:
            rows, columns = _window_on(valid[0, -1])
            piece = colour[:1, ..., rows, columns], valid[:1, ..., rows, columns], days, horizon
            on_gpu = self._forward(*piece, device=device, half=half)
            difference = np.abs(on_gpu - self._forward(*piece, device=CPU, half=False))
            if difference.mean() <= MEAN_TOLERANCE and difference.max() <= WORST_TOLERANCE:
                self._agreeing.add(half)
        return half in self._agreeing

    def _forward(
        self, colour: Floats, valid: Mask, days: list[int], horizon: int, *, device: torch.device, half: bool
    ) -> Floats:
        on_cuda = device.type == "cuda"
        tile_days = np.tile(days, (len(valid), 1))
        with torch.inference_mode(), self._own_stream() if on_cuda else nullcontext():
            inputs = [torch.from_numpy(np.ascontiguousarray(array)) for array in (colour, valid, tile_days)]
            inputs = [
                part.pin_memory().to(device, non_blocking=True) if on_cuda else part.to(device) for part in inputs
            ]
            with torch.autocast("cuda", torch.float16) if half else nullcontext():
                by_flight: Tensor = self._networks[device](*inputs)
            logits = by_flight[:, -1, horizon].float()
            return torch.where(logits.isfinite(), logits.sigmoid(), torch.nan).cpu().numpy()

    @contextmanager
    def _own_stream(self) -> Iterator[None]:
        stream = self._streams.get()
        try:
            with torch.cuda.stream(stream):
                yield
        finally:
            self._streams.put(stream)

    def _fall_back(self, notice: Notice) -> None:
        self.device = CPU
        self.batch_tiles = 1
        self._half = False
        self.has_fallen_back = True
        self.notices = [notice]


def loaded(model: Path, device: str) -> Runner:
    """A runner for the model file, kept ready from job to job. A GPU that failed in one is tried again in the next."""
    key = model, model_digest(model), device
    with _LOADING:
        if _last_loaded.cache_info().currsize and _last_loaded(*key).has_fallen_back:
            _last_loaded.cache_clear()
        return _last_loaded(*key)


def _window_on(valid: Mask) -> list[slice]:
    """The rows and columns of a square round a valid pixel in the midst of them."""
    pixels = np.argwhere(valid)
    middle = pixels[len(pixels) // 2] if len(pixels) else (0, 0)
    starts = np.clip(np.subtract(middle, CHECKED_PX // 2), 0, np.maximum(np.subtract(valid.shape, CHECKED_PX), 0))
    return [slice(start, start + CHECKED_PX) for start in starts]


def _failure(error: RuntimeError) -> Notice:
    first_line, _, _ = str(error).strip().partition("\n")
    return DeviceNotice.GPU_FAILED(reason=first_line[:LONGEST_REASON])


@lru_cache(maxsize=1)
def _last_loaded(model: Path, digest: str, device: str) -> Runner:
    return Runner(load_model(model), device)
