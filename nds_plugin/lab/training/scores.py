"""How well a probability map matches a label. Scores are kept as counts, so that those of many fields pool."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from nds_plugin.engine.geo.arrays import Floats, Integers, Mask
from nds_plugin.jobs.options import THRESHOLD

HIT_SHARE = 0.25  # of a patch, for it to count as found or as real
LEVELS = 4096


@dataclass(frozen=True)
class Score:
    stressed: Integers  # pixels at each level of probability, highest first
    healthy: Integers
    patches: int
    found: int
    falsely_raised: int

    @classmethod
    def pooled(cls, scores: Iterable["Score"]) -> "Score":
        totals: list[Any] = [sum(counts) for counts in zip(*(vars(score).values() for score in scores), strict=True)]
        return cls(*totals)

    @property
    def iou(self) -> float:
        flagged = round(LEVELS * (1 - THRESHOLD.default))
        union = self.stressed.sum() + self.healthy[:flagged].sum()
        return float(self.stressed[:flagged].sum() / union) if union else 1

    @property
    def f1(self) -> float:
        return 2 * self.iou / (1 + self.iou)

    @property
    def average_precision(self) -> float:
        precision = self.stressed.cumsum() / np.maximum((self.stressed + self.healthy).cumsum(), 1)
        return float(precision @ self.stressed / max(self.stressed.sum(), 1))


def score(probability: Floats, stressed: Mask, counted: Mask) -> Score:
    """Unseen ground counts as not flagged."""
    probability = np.nan_to_num(probability)
    flagged, truth = (probability >= THRESHOLD.default) & counted, stressed & counted
    labelled_hits, flagged_hits = _patches_hit(truth, flagged), _patches_hit(flagged, truth)
    levels = LEVELS - 1 - (probability * LEVELS).astype(int).clip(0, LEVELS - 1)
    counts = (np.bincount(levels[where], minlength=LEVELS) for where in (truth, counted & ~truth))
    return Score(next(counts), next(counts), len(labelled_hits), int(labelled_hits.sum()), int((~flagged_hits).sum()))


def iou(first: Mask, second: Mask) -> float:
    union = np.count_nonzero(first | second)
    return float(np.count_nonzero(first & second) / union) if union else 1


def _patches_hit(patches: Mask, other: Mask) -> Mask:
    numbers = ndimage.label(patches, np.ones((3, 3)))[0][patches]
    return np.asarray(np.bincount(numbers, other[patches])[1:] >= HIT_SHARE * np.bincount(numbers)[1:])
