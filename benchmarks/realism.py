"""Sets statistics of real labelled fields beside their range over simulated ones, all as the model sees them.

python3 build.py run python benchmarks/realism.py FIELDS...   takes what `nds evaluate` does.
"""

import sys
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import ndimage

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.lab.evaluation.report import table
from nds_plugin.lab.simulator.season import simulate
from nds_plugin.lab.training.archive import find_fields
from nds_plugin.lab.training.fields import open_field, store_labelled
from nds_plugin.lab.training.samples import season_field
from nds_plugin.records.card import read_card

CARD = read_card(SHIPPED_MODEL)
SIMULATED = 100


def statistics(field):
    colour, valid = np.float32(field.colour[-3:]), field.valid[-3:].all(axis=0)
    stressed, inner = (field.label == 1) & valid, ndimage.binary_erosion(valid, iterations=5)
    beside = ndimage.binary_dilation(stressed, iterations=8) & ~ndimage.binary_dilation(stressed, iterations=2) & valid
    contrast = colour[..., stressed].mean(axis=-1) - colour[..., beside].mean(axis=-1)
    healthy = inner & ~ndimage.binary_dilation(stressed, iterations=10)
    green = [ndimage.gaussian_filter(colour[:, 1], metres / CARD.pixel_m, axes=(1, 2)) for metres in (0, 3, 12, 50)]
    fine, middle, broad = ((sharp - soft)[:, healthy] for sharp, soft in pairwise(green))
    return {
        "Share labelled": stressed.sum() / valid.sum(),
        "Patches": ndimage.label(stressed)[1],
        **{
            f"Stress contrast, {band}": value
            for band, value in zip(("red", "green", "blue"), contrast[-1], strict=True)
        },
        "The same in green, a flight before": contrast[-2, 1],
        "The same in green, two before": contrast[-3, 1],
        "Healthy spread in green, under 3 m": fine[-1].std(),
        "The same, 3 to 12 m": middle[-1].std(),
        "The same, 12 to 50 m": broad[-1].std(),
        "Its likeness to the flight before, 3 to 12 m": np.corrcoef(middle[-1], middle[-2])[0, 1],
    }


def main(places, store):
    real = {entry.name: statistics(open_field(store_labelled(entry, CARD, store))) for entry in find_fields(places)}
    fields = (season_field(simulate([7, seed], size=256, pixel_m=CARD.pixel_m), CARD) for seed in range(SIMULATED))
    simulated = [statistics(field) for field in fields if (field.label * field.valid.all(axis=0)).sum() > 20]
    rows = [("Statistic", *real, "Simulated 5%", "50%", "95%")]
    for name in simulated[0]:
        spread = np.nanquantile([field[name] for field in simulated], (0.05, 0.5, 0.95))
        rows.append((name, *(f"{value:.3f}" for value in (*(field[name] for field in real.values()), *spread))))
    print(table(rows))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(list(map(Path, sys.argv[1:])), Path(folder))
