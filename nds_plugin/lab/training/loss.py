"""Losses over the ground whose truth is known. Shapes are (batch, flights, horizons, rows, columns)."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torchvision.ops import sigmoid_focal_loss

DICE_SMOOTHING = 100  # pixels: keeps a crop with next to no stress from dominating
_PIXELS = (0, 3, 4)  # the axes of the batch, rows and columns
_CROP = (3, 4)
_LAST_STEP = slice(-1, None)


def stress_loss(logits: Tensor, stress: Tensor, weight: Tensor) -> Tensor:
    """Cross-entropy + Dice of squares. Both are least at the graded truth, where the paper's loss seeks 0 or 1."""
    logits = logits.float()
    weight = weight.float()
    probability = logits.sigmoid()
    entropy = binary_cross_entropy_with_logits(logits, stress, weight=weight, reduction="none").sum(_PIXELS)
    # Dice is taken crop by crop, or one wide patch would drown every small one in its batch.
    overlap = (weight * (probability * stress)).sum(_CROP)
    total = (weight * (probability**2 + stress**2)).sum(_CROP)
    dice = 1 - (2 * overlap + DICE_SMOOTHING) / (total + DICE_SMOOTHING)
    by_answer = 3 * entropy / weight.sum(_PIXELS).clamp(min=1) + dice.mean(0)
    flights = torch.arange(1, len(by_answer) + 1, device=logits.device)  # answers from more flights matter more
    loss_weight = flights[:, None] * weight.amax(_PIXELS)
    return (by_answer * loss_weight).sum() / loss_weight.sum().clamp(min=1e-6)


def paper_loss(logits: Tensor, stress: Tensor, weight: Tensor) -> Tensor:
    """Focal + Dice of every step against the last step's target, averaged over the steps."""
    logits = logits.float()
    known = weight[:, _LAST_STEP] > 0
    truth = (stress[:, _LAST_STEP] * known).expand_as(logits)
    probability = logits.sigmoid() * known
    focal = (sigmoid_focal_loss(logits, truth) * known).sum(_PIXELS) / known.sum().clamp(min=1)
    dice = 1 - (2 * (probability * truth).sum(_PIXELS) + 1) / ((probability + truth).sum(_PIXELS) + 1)
    return torch.mean(focal + dice)
