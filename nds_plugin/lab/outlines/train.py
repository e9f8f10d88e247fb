"""Trains the field finder: `python -m nds_plugin.lab.outlines.train SCENES OUT.safetensors`."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
import typer
from safetensors.numpy import save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.imagery.finder.network import PIXEL_M
from nds_plugin.lab.outlines.samples import draw_sample
from nds_plugin.lab.outlines.scenes import drawn_fields, read_scene, split_scenes

WIDTHS = (16, 24, 32, 48, 48)
BATCH = 8
VIEWS = ((0.75, 0), (1, 0), (1.4, 0), (0.9, 20), (1.15, 55))  # pixel size over the finder's, and degrees turned
CREDIT = "USDA NAIP imagery (public domain), with field outlines by Radix (MIT, agoro-field-boundary-detector)"


class Finder(nn.Module):
    """The network that `finder.network.forward` runs, with batch normalisation."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.ModuleList(map(_block, (4, *WIDTHS[:-1]), WIDTHS, strict=True))
        self.second = nn.ModuleList(map(_block, WIDTHS, WIDTHS, strict=True))
        self.narrow = nn.ModuleList(nn.Conv2d(wide, narrow, 1) for narrow, wide in pairwise(WIDTHS))
        self.merge = nn.ModuleList(map(_block, WIDTHS[:-1], WIDTHS[:-1], strict=True))
        self.head = nn.Conv2d(WIDTHS[0], 2, 1)

    def forward(self, image: Tensor) -> Tensor:
        """From (batch, 4, rows, columns) to the logits of farmland and border."""
        skips: list[Tensor] = []
        for first, second in zip(self.first, self.second, strict=True):
            image = second(first(functional.max_pool2d(image, 2) if skips else image))
            skips.append(image)
        for level in reversed(range(len(self.merge))):
            coarse = functional.interpolate(self.narrow[level](image), scale_factor=2)
            image = self.merge[level](coarse + skips[level])
        logits: Tensor = self.head(image)
        return logits

    def folded(self) -> dict[str, Floats]:
        """The weights as the engine takes them: without normalisation, and with the kernels' channels last."""
        weights = {}
        for name, module in self.eval().named_modules():
            if isinstance(module, nn.Sequential):
                module = fuse_conv_bn_eval(*list(module)[:2])  # type: ignore[arg-type,type-var]
            if isinstance(module, nn.Conv2d) and module.bias is not None:
                weights[f"{name}.weight"] = module.weight.detach().permute(2, 3, 1, 0).contiguous().numpy()
                weights[f"{name}.bias"] = module.bias.detach().numpy()
        return weights


def _block(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True))


def _loss(logits: Tensor, targets: Tensor, valid: Tensor) -> Tensor:
    """Cross-entropy, with Dice for the borders, which are thin."""
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, valid)
    found = logits[:, 1:].sigmoid() * valid
    drawn = targets[:, 1:] * valid
    return 2 * entropy + 0.5 * (1 - 2 * (found * drawn).sum() / (found.sum() + drawn.sum() + 1))


def train(folder: Path, out: Path, steps: int = 10_000, seed: int = 0) -> None:
    """Learns from the scenes of `folder` that are not held out, and writes the weights to `out`."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    paths, held_out = split_scenes(folder)
    drawn = {path: drawn_fields(path) for path in paths}
    scenes = [read_scene(path, drawn[path], PIXEL_M * scale, turn) for path in paths for scale, turn in VIEWS]
    sides = np.array([len(scene.valid) for scene in scenes])
    network = Finder().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.1)
    losses = []
    for step in range(1, steps + 1):
        samples = [draw_sample(scenes[number], rng) for number in rng.choice(len(scenes), BATCH, p=sides / sides.sum())]
        inputs, targets = (torch.from_numpy(np.stack(side)).permute(0, 3, 1, 2) for side in zip(*samples, strict=True))
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(inputs)
        loss = _loss(logits.float(), targets, inputs[:, -1:])
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 100 == 0:
            print(f"step {step}: loss {np.mean(losses[-100:]):.3f}", flush=True)
    card = {"format": "1", "trained_on": CREDIT, "held_out": " ".join(path.stem for path in held_out)}
    weights = {name: values.astype(np.float16) for name, values in network.folded().items()}
    save_file(weights, out, card | {"steps": str(steps), "seed": str(seed)})


if __name__ == "__main__":
    typer.run(train)
