"""Times Detect beside a plain torch script, the same loop on ONNX Runtime, and only decoding the files.

python3 build.py run python benchmarks/peers.py FOLDER          on the CPU; FOLDER keeps the inputs.
python3 build.py run python benchmarks/peers.py FOLDER cuda     checks CUDA against the CPU, and times both.
With auto in place of cuda, it does the same for Apple's GPU.

The peers run the paper's network on 512-pixel tiles that overlap by 64, at 1 m. Its weights are random, which costs the
same. They only write the probability, while ours also aligns the flights and draws patches, zones and a preview.
Each time is the median of three runs.
"""

import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import plain_script
import rasterio
import torch
from inputs import SIDE_M, flights, timed
from plain_script import TILE, corners, tile_loop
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

sys.path.append(str(Path(__file__).parents[1]))
import build


def eager(network, device="cpu"):
    """An `answer` from torch, with no optimisation."""

    def answer(colour, valid):
        with torch.no_grad():
            return network(torch.from_numpy(colour).to(device), torch.from_numpy(valid).to(device), None).cpu().numpy()

    return answer


def on_onnx_runtime(network, fields, scratch):
    """Prints the plain script's time for each field, with the same network exported to ONNX Runtime."""
    example = (torch.zeros(1, 3, 3, TILE, TILE), torch.ones(1, 3, TILE, TILE, dtype=bool), None)
    model = scratch / "paper.onnx"
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, example, model, input_names=["colour", "valid"], dynamo=False)
    for name, paths in fields.items():
        command = build.QGIS_PYTHON, plain_script.__file__, model, scratch / "onnx.tif", *paths
        seconds = float(subprocess.check_output(command, env=build.in_qgis()))
        print(f"{f'{name}: ONNX Runtime loop':<64}{seconds:7.2f} s", flush=True)


def decode(paths):
    """Only reads every pixel, which no method can avoid."""

    def one(path):
        with rasterio.Env(GDAL_CACHEMAX=64 * 2**20), rasterio.open(path) as dataset:
            for top in range(0, dataset.height, 256):
                dataset.read(window=Window(0, top, dataset.width, 256))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(one, paths))


def ours(paths, scratch, model=None, *, ahead=0, cached=False, device="cpu"):
    """Runs Detect or Predict, and returns the run's folder."""
    if not cached:
        os.environ["NDS_CACHE"] = mkdtemp(dir=scratch)
    out = Path(mkdtemp(dir=scratch))
    run(MapJob(tuple(Flight((path,)) for path in paths), out, ahead=ahead, model=model, device=device))
    return out


def on_cpu(inputs, scratch, paper):
    """Prints the times on the CPU."""
    fields = {name: flights(inputs, name) for name in ("1 m", "10 cm", "10 cm, overviews")}
    small = flights(inputs, "small")
    ours(small, scratch)
    for name, paths in fields.items():
        timed(f"{name}: ours, the shipped model", ours, paths, scratch, runs=3)
        timed(f"{name}: then Predict", partial(ours, ahead=1, cached=True), paths, scratch, runs=3)
        timed(f"{name}: only decoding, two threads", decode, paths, runs=3)
    ours(small, scratch, paper)
    timed("1 m: ours, the paper's network", ours, fields["1 m"], scratch, paper, runs=3)
    network = load_model(paper).network
    timed("1 m: plain script", tile_loop, fields["1 m"], eager(network), scratch / "plain.tif", runs=3)
    on_onnx_runtime(network, {name: fields[name] for name in ("1 m", "10 cm")}, scratch)


def whole_job_on_device(inputs, scratch, device):
    """Prints the time of Detect on a GPU and on the CPU, and how their maps agree."""
    paths = flights(inputs, "1 m")
    masks = []
    for name in (device, "cpu"):
        detect = partial(ours, paths, scratch, device=name)
        with rasterio.open(next(detect().rglob("probability.tif"))) as dataset:
            masks.append(dataset.read(1, masked=True).filled(0) * dataset.scales[0] > 0.5)
        timed(f"1 m: the whole job on {name}", detect, runs=3)
    print(f"  IoU of their maps {iou(*masks):.4f}", flush=True)


def on_device(paper, device):
    """Prints how a GPU agrees with the CPU, and its times."""
    for path in (SHIPPED_MODEL, paper):
        cpu, gpu = (Runner(load_model(path), name) for name in ("cpu", device))
        field = season_field(simulate(1, size=SIDE_M, pixel_m=1), cpu.card)
        inputs = field.colour, field.valid, field.days, 0
        exact = whole_map(cpu, *inputs)
        fast = whole_map(gpu, *inputs)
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
    timed("  plain script, the network stage", lambda: [answer(*tile) for _ in corners(SIDE_M)], runs=3)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        torch.manual_seed(0)
        untrained = Model.untrained(PRESETS["paper"].card("the paper's network"))
        untrained.network.body.recurrent.head.bias.data.fill_(-3)  # or it would flag half the field, speck by speck
        model = Path(folder, "paper.safetensors")
        save_model(untrained, model)
        inputs_folder, *devices = sys.argv[1:]
        if devices:
            whole_job_on_device(Path(inputs_folder), Path(folder), devices[0])
            on_device(model, devices[0])
        else:
            on_cpu(Path(inputs_folder), Path(folder), model)
