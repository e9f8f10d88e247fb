"""How well a probability map matches a label. Scores are kept as counts, so that those of many fields pool."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from scipy import ndimage
from torchmetrics.classification import BinaryAveragePrecision, BinaryF1Score, BinaryJaccardIndex
from torchmetrics.functional.classification import binary_jaccard_index

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.jobs.options import THRESHOLD

HIT_SHARE = 0.25  # of a patch, for it to count as found or as real
THRESHOLDS = 201  # of the precision curve; an exact one would hold every pixel of an archive
# Each training process scores every test field itself, and merging does not clear a cached result.
_OPTIONS: dict[str, Any] = {"sync_on_compute": False, "compute_with_cache": False}


class Score:
    """The scores of all the maps that were added, taken together. Where nothing is labelled or flagged, IoU is 1."""

    def __init__(self) -> None:
        self.patches = 0  # labelled ones
        self.found = 0
        self.falsely_raised = 0
        self._iou = BinaryJaccardIndex(zero_division=1, **_OPTIONS)
        self._f1 = BinaryF1Score(zero_division=1, **_OPTIONS)
        self._precision = BinaryAveragePrecision(thresholds=THRESHOLDS, **_OPTIONS)

    @staticmethod
    def pooled(scores: Iterable[Score]) -> Score:
        """The score of the pixels and patches of one or more scores together."""
        remaining = iter(scores)
        total = deepcopy(next(remaining))
        for part in remaining:
            total.patches += part.patches
            total.found += part.found
            total.falsely_raised += part.falsely_raised
            total._iou.merge_state(part._iou)
            total._f1.merge_state(part._f1)
            total._precision.merge_state(part._precision)
        return total

    def add(self, probability: Floats, stressed: Mask, counted: Mask) -> None:
        """Counts one map within `counted`. Unseen ground is taken as not flagged."""
        probability = np.nan_to_num(probability).clip(0, 1)
        flagged = (probability >= THRESHOLD.default) & counted
        truth = stressed & counted
        found = _patches_hit(truth, flagged)
        self.patches += len(found)
        self.found += int(found.sum())
        self.falsely_raised += int((~_patches_hit(flagged, truth)).sum())
        if not counted.any():
            return
        target = torch.tensor(truth[counted], dtype=torch.uint8)
        self._iou.update(torch.tensor(flagged[counted]), target)
        self._f1.update(torch.tensor(flagged[counted]), target)
        self._precision.update(torch.tensor(probability[counted], dtype=torch.float32), target)

    @property
    def iou(self) -> float:
        """The area both flagged and labelled, over the area that is either."""
        return float(self._iou.compute())

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return float(self._f1.compute())

    @property
    def average_precision(self) -> float:
        """How well the probabilities rank the ground, whatever the threshold."""
        return abs(float(self._precision.compute()))  # with nothing labelled it is -0


def score(probability: Floats, stressed: Mask, counted: Mask) -> Score:
    """The score of one map."""
    result = Score()
    result.add(probability, stressed, counted)
    return result


def iou(first: Mask, second: Mask) -> float:
    """The intersection of two masks over their union, or 1 if both are empty."""
    return float(binary_jaccard_index(torch.tensor(first.ravel()), torch.tensor(second.ravel()), zero_division=1))


def _patches_hit(patches: Mask, other: Mask) -> Mask:
    """For each connected patch, whether enough of it lies in `other`."""
    numbered, _ = ndimage.label(patches, np.ones((3, 3)))
    patch_of_pixel = numbered[patches] - 1
    return np.asarray(np.bincount(patch_of_pixel, other[patches]) >= HIT_SHARE * np.bincount(patch_of_pixel))
