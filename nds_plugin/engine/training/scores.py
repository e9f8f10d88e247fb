"""How well a probability map matches a label."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from nds_plugin.engine.arrays import Floats, Mask
from nds_plugin.jobs.options import THRESHOLD

HIT_SHARE = 0.25  # of a patch, for it to count as found or as real


@dataclass(frozen=True)
class Score:
    iou: float
    f1: float
    average_precision: float
    patches: int
    found: int
    falsely_raised: int


def score(probability: Floats, stressed: Mask, counted: Mask) -> Score:
    """Unseen ground counts as not flagged."""
    probability = np.nan_to_num(probability)
    flagged, truth = (probability >= THRESHOLD.default) & counted, stressed & counted
    labelled_hits, flagged_hits = _patches_hit(truth, flagged), _patches_hit(flagged, truth)
    overlap = iou(flagged, truth)
    precision = _average_precision(probability[counted], truth[counted])
    found, false = int(labelled_hits.sum()), int((~flagged_hits).sum())
    return Score(overlap, 2 * overlap / (1 + overlap), precision, len(labelled_hits), found, false)


def iou(first: Mask, second: Mask) -> float:
    union = np.count_nonzero(first | second)
    return float(np.count_nonzero(first & second) / union) if union else 1


def _patches_hit(patches: Mask, other: Mask) -> Mask:
    numbers, count = ndimage.label(patches, np.ones((3, 3)))
    return np.asarray(ndimage.mean(other, numbers, np.arange(1, count + 1)) >= HIT_SHARE)


def _average_precision(probability: Floats, truth: Mask) -> float:
    order = np.argsort(-probability)
    last_of_ties = np.flatnonzero(np.diff(probability[order], append=-np.inf))
    hits = np.cumsum(truth[order])[last_of_ties]
    return float(np.diff(hits, prepend=0) @ (hits / (last_of_ties + 1)) / max(hits[-1], 1))
