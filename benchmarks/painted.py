"""Paints stress on real labelled fields, each in its own stress colour, and prints the share of it that is found.

python3 build.py run python benchmarks/painted.py FIELDS [MODEL...]   by default, the shipped model.

A pair of figures is the share found at the field's own strength and at double that. Ground that was already labelled
does not count. The paint goes on the model's own grid, after the flights have been read and aligned.
"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.inference.runner import loaded
from nds_plugin.lab.evaluation.painting import blotches, flagged, paint, round_patch, stress_colour, strip
from nds_plugin.lab.evaluation.report import table
from nds_plugin.lab.training.archive import find_fields
from nds_plugin.lab.training.fields import open_field, store_labelled

SHAPES = {
    "80 m patch": partial(round_patch, width_m=80),
    "160 m patch": partial(round_patch, width_m=160),
    "250 m patch": partial(round_patch, width_m=250),
    "20 m strip": partial(strip, width_m=20),
    "60 m strip": partial(strip, width_m=60),
    "Blotches on 30%": partial(blotches, share=0.3),
    "Blotches on 65%": partial(blotches, share=0.65),
}
STRENGTHS = (1, 2)


def shares_found(runner, field, shape):
    """One for each strength."""
    pixel_m = runner.card.pixel_m
    where = shape(field.valid[-1], pixel_m)
    counted = where & (field.label == 0)
    shift = stress_colour(field)
    return [flagged(runner, paint(field, where, strength * shift, pixel_m))[counted].mean() for strength in STRENGTHS]


def measure(model, entries, store):
    """Prints one model's table."""
    runner = loaded(model, "cpu")
    fields = [open_field(store_labelled(entry, runner.card, store)) for entry in entries]
    headings = ("Painted", *(entry.name for entry in entries))
    rows = []
    found = []
    for name, shape in SHAPES.items():
        pairs = [shares_found(runner, field, shape) for field in fields]
        rows.append((name, *(f"{own:.0%}, {double:.0%}" for own, double in pairs)))
        found.append(pairs)
    rows.append(("Mean", *(f"{share:.0%}" for share in np.mean(found, axis=(0, 2)))))
    alarms = [flagged(runner, field)[(field.label == 0) & field.valid[-1]].mean() for field in fields]
    rows.append(("Unpainted: healthy flagged", *(f"{share:.1%}" for share in alarms)))
    print(f"{runner.card.name}: {np.mean(found):.0%} found on average\n{table(headings, rows)}\n", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    place, *models = map(Path, sys.argv[1:])
    with TemporaryDirectory() as folder:
        for path in models or [SHIPPED_MODEL]:
            measure(path, find_fields([place]), Path(folder))
