"""Times Detect beside a plain torch script, the same loop on ONNX Runtime, and only decoding the files.

python3 build.py run python benchmarks/peers.py FOLDER          on the CPU; FOLDER keeps the inputs.
python3 build.py run python benchmarks/peers.py FOLDER cuda     checks CUDA against the CPU, and times the network.
With auto in place of cuda, it does the same for Apple's GPU.

The peers run the paper's network on 512-pixel tiles that overlap by 64, at 1 m. Its weights are random, which costs the
same. They only write the probability, while ours also aligns the flights and draws patches, zones and a preview.
Each time is the median of three runs.
"""

import io
import os
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import rasterio
import torch
from inputs import SIDE_M, flights, place, timed
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.inference.probability import whole_map
from nds_plugin.engine.inference.runner import Runner
from nds_plugin.engine.models.files import Model, load_model, save_model
from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.requests import Flight, MapJob
from nds_plugin.lab.simulator.season import simulate
from nds_plugin.lab.training.recipes import PRESETS
from nds_plugin.lab.training.samples import season_field
from nds_plugin.lab.training.scores import iou

TILE, OVERLAP = 512, 64
STARTS = [*range(0, SIDE_M - TILE, TILE - OVERLAP), SIDE_M - TILE]


def tile_loop(paths, answer, out):
    profile = place(1, SIDE_M)
    grid = {name: profile[name] for name in ("crs", "transform", "width", "height")}
    with ExitStack() as stack:
        datasets = [stack.enter_context(rasterio.open(path)) for path in paths]
        rgba = np.stack([WarpedVRT(dataset, resampling=Resampling.average, **grid).read() for dataset in datasets])
    colour, valid = np.log(np.maximum(rgba[:, :3], 1, dtype=np.float32) / 110), rgba[:, 3] > 0
    total, count = np.zeros((2, SIDE_M, SIDE_M), np.float32)
    for top, left in product(STARTS, STARTS):
        tile = (..., slice(top, top + TILE), slice(left, left + TILE))
        total[tile] += 1 / (1 + np.exp(-answer(colour[tile][None].copy(), valid[tile][None].copy())[0, -1, 0]))
        count[tile] += 1
    with rasterio.open(out, "w", count=1, dtype="float32", **profile) as file:
        file.write(total / count, 1)


def eager(network, device="cpu"):
    def answer(colour, valid):
        with torch.no_grad():
            return network(torch.from_numpy(colour).to(device), torch.from_numpy(valid).to(device), None).cpu().numpy()

    return answer


def on_onnx_runtime(network):
    import onnxruntime

    example, file = (torch.zeros(1, 3, 3, TILE, TILE), torch.ones(1, 3, TILE, TILE, dtype=bool), None), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, example, file, input_names=["colour", "seen"], dynamo=False)
    session = onnxruntime.InferenceSession(file.getvalue())
    return lambda colour, valid: session.run(None, {"colour": colour, "seen": valid})[0]


def decode(paths):
    def one(path):
        with rasterio.Env(GDAL_CACHEMAX=64 * 2**20), rasterio.open(path) as dataset:
            for top in range(0, dataset.height, 256):
                dataset.read(window=Window(0, top, dataset.width, 256))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(one, paths))


def ours(paths, scratch, model=None, ahead=0, cached=False):
    if not cached:
        os.environ["NDS_CACHE"] = mkdtemp(dir=scratch)
    out = Path(mkdtemp(dir=scratch))
    run(MapJob(tuple(Flight((path,)) for path in paths), out, ahead, model=model, device="cpu"))
    return out


def on_cpu(inputs, scratch, paper):
    fields = {name: flights(inputs, name) for name in ("1 m", "10 cm", "10 cm, overviews")}
    small = flights(inputs, "small")
    ours(small, scratch)
    for name, paths in fields.items():
        timed(f"{name}: ours, the shipped model", ours, paths, scratch, runs=3)
        timed(f"{name}: then Predict", ours, paths, scratch, None, 1, True, runs=3)
        timed(f"{name}: only decoding, two threads", decode, paths, runs=3)
    ours(small, scratch, paper)
    timed("1 m: ours, the paper's network", ours, fields["1 m"], scratch, paper, runs=3)
    network = load_model(paper).network
    timed("1 m: plain script", tile_loop, fields["1 m"], eager(network), scratch / "plain.tif", runs=3)
    session = on_onnx_runtime(network)
    for name in ("1 m", "10 cm"):
        timed(f"{name}: ONNX Runtime loop", tile_loop, fields[name], session, scratch / "onnx.tif", runs=3)


def on_device(paper, device):
    for path in (SHIPPED_MODEL, paper):
        cpu, gpu = (Runner(load_model(path), name) for name in ("cpu", device))
        field = season_field(simulate(1, size=SIDE_M, pixel_m=1), cpu.card)
        inputs = field.colour, field.valid, field.days, 0
        exact, fast = whole_map(cpu, *inputs), whole_map(gpu, *inputs)
        logits = (torch.tensor(answer[field.valid[-1]]).logit(1e-6) for answer in (exact, fast))
        print(
            f"{cpu.card.name} on the {gpu.device_name}: IoU with the CPU {iou(exact > 0.5, fast > 0.5):.4f}, mean"
            f" difference {np.abs(exact - fast).mean():.5f}, in logits {torch.sub(*logits).abs().mean():.4f}",
            *gpu.notices,
        )
        timed("  ours, the network stage", whole_map, gpu, *inputs, runs=3)
    answer = eager(load_model(paper).network.to(gpu.device), gpu.device)
    tile = field.colour[None, ..., :TILE, :TILE].copy(), field.valid[None, ..., :TILE, :TILE].copy()
    answer(*tile)
    timed("  plain script, the network stage", lambda: [answer(*tile) for _ in product(STARTS, STARTS)], runs=3)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        torch.manual_seed(0)
        untrained = Model.untrained(PRESETS["paper"].card("the paper's network"))
        untrained.network.body.recurrent.head.bias.data.fill_(-3)  # or it would flag half the field, speck by speck
        save_model(untrained, model := Path(folder, "paper.safetensors"))
        on_device(model, sys.argv[2]) if sys.argv[2:] else on_cpu(Path(sys.argv[1]), Path(folder), model)
