"""Detect's IoU on the paper's dataset, by the pixel size that is assumed for it.

python3 build.py run python benchmarks/pixel_size.py DATASET [MODEL]
"""

import sys
from pathlib import Path

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.lab.evaluation.report import table
from nds_plugin.lab.evaluation.trials import MODEL, labelled_trials
from nds_plugin.lab.training import archive

SIZES_M = (0.3, 0.4, 0.5, 0.65, 0.8)


def iou(entry, model, pixel_m):
    """Detect's IoU on one field whose pixels are taken to be `pixel_m` wide."""
    archive.DATASET_PIXEL_M = pixel_m
    return f"{labelled_trials(entry, model)[0].scores()[MODEL].iou:.2f}"


if __name__ == "__main__":
    dataset, *models = map(Path, sys.argv[1:])
    model = models[0] if models else SHIPPED_MODEL
    rows = [(entry.name, *(iou(entry, model, size) for size in SIZES_M)) for entry in archive.find_fields([dataset])]
    print(table(("Field", *(f"{size} m" for size in SIZES_M)), rows))
