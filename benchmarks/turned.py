"""Detect's IoU on labelled fields as they lie, and flipped and turned in the seven other ways.

python3 build.py run python benchmarks/turned.py FIELDS [MODEL...]   by default, the shipped model.

A model that was chosen for its score on a few fields was partly chosen for how their pixels happen to fall. The mean of
the eight is the fairer figure. It is scored on the model's own grid.
"""

import sys
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.inference.runner import loaded
from nds_plugin.lab.evaluation.painting import flagged
from nds_plugin.lab.evaluation.report import table
from nds_plugin.lab.training.archive import find_fields
from nds_plugin.lab.training.fields import open_field, store_labelled
from nds_plugin.lab.training.scores import iou


def turned_iou(runner, field, quarters, is_mirrored):
    """The IoU of the field, turned by that many quarters."""

    def turn(planes):
        return np.rot90(np.flip(planes, -1) if is_mirrored else planes, quarters, axes=(-2, -1))

    label = turn(field.label)
    found = flagged(runner, replace(field, colour=turn(field.colour), valid=turn(field.valid)))
    known = ~np.isnan(label)
    return iou(found[known], label[known] == 1)


def measure(model, entries, store):
    """Prints one model's table."""
    runner = loaded(model, "cpu")
    ious = {}
    for entry in entries:
        field = open_field(store_labelled(entry, runner.card, store))
        ious[entry.name] = [turned_iou(runner, field, *turn) for turn in product(range(4), (False, True))]
    ious["Mean"] = np.mean(list(ious.values()), axis=0)
    rows = [(name, *(f"{figure(own):.3f}" for figure in (np.mean, min, max))) for name, own in ious.items()]
    print(f"{model.name}\n{table(('Field', 'Mean', 'Worst', 'Best'), rows)}\n", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    place, *models = map(Path, sys.argv[1:])
    with TemporaryDirectory() as folder:
        for path in models or [SHIPPED_MODEL]:
            measure(path, find_fields([place]), Path(folder))
