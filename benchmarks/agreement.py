"""How closely each fast path agrees with the long way, as the IoU of the masks and the mean difference.

python3 build.py run python benchmarks/agreement.py FOLDER [MODEL...]   FOLDER keeps the inputs.

It tries the shipped model and each trained MODEL on 12 simulated fields; also in bf16, which the engine does not use.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
import torch
from inputs import flights
from peers import ours

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.inference.probability import whole_map
from nds_plugin.engine.inference.runner import Runner
from nds_plugin.engine.models.files import load_model
from nds_plugin.lab.simulator.season import simulate
from nds_plugin.lab.training.samples import season_field
from nds_plugin.lab.training.scores import iou


def show(name, pairs):
    """Prints how closely the maps of each pair agree."""
    ious, differences = np.transpose(
        [(iou(one > 0.5, other > 0.5), np.abs(one - other).mean()) for one, other in pairs]
    )
    print(f"{name:<64}IoU {ious.min():.3f} to {ious.max():.3f}, difference up to {differences.max():.5f}", flush=True)


def fields(card, size):
    """The simulated fields that are tried."""
    return (season_field(simulate([3, seed], size=size, pixel_m=card.pixel_m), card) for seed in range(12))


def eager(model, field, *, bf16=False):
    """Detect's map from one pass of the network as it was trained."""
    inputs = (torch.tensor(np.array([part])) for part in (field.colour, field.valid, field.days))
    with torch.no_grad(), torch.autocast("cpu", enabled=bf16):
        return model.network(*inputs)[0, -1, 0].float().sigmoid().numpy() * field.valid[-1]


def tiled(runner, field):
    """Detect's map as the engine makes it."""
    return whole_map(runner, field.colour, field.valid, field.days, horizon=0)


def mapped(paths):
    """The map from a whole run on files."""
    with TemporaryDirectory() as scratch, rasterio.open(ours(paths, scratch) / "probability.tif") as dataset:
        return np.nan_to_num(dataset.read(1))


def main(inputs, *others):
    """Prints a line for each fast path and model."""
    show("overviews", [[mapped(flights(inputs, name)) for name in ("10 cm", "10 cm, overviews")]])
    for model in map(load_model, (SHIPPED_MODEL, *others)):
        runner = Runner(model, "cpu")
        card = model.card
        for name, size in (("one tile", 256), ("four tiles", runner.tile_px + 288)):
            show(f"{card.name}: {name}", ((tiled(runner, each), eager(model, each)) for each in fields(card, size)))
        show(f"{card.name}: bf16", ((eager(model, each, bf16=True), eager(model, each)) for each in fields(card, 256)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
