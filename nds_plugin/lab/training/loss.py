"""Losses over the ground whose truth is known. Shapes are (batch, flights, horizons, rows, columns)."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torchvision.ops import sigmoid_focal_loss

DICE_SMOOTHING = 200  # pixels: keeps a batch with next to no stress from dominating
_PIXELS = (0, 3, 4)


def stress_loss(logits: Tensor, stress: Tensor, weight: Tensor) -> Tensor:
    """Cross-entropy + Dice of squares. Both are least at the graded truth, where the paper's loss seeks 0 or 1."""
    logits, weight = logits.float(), weight.float()
    probability = logits.sigmoid()
    entropy = binary_cross_entropy_with_logits(logits, stress, weight=weight, reduction="none").sum(_PIXELS)
    overlap, total = ((weight * part).sum(_PIXELS) for part in (probability * stress, probability**2 + stress**2))
    dice = 1 - (2 * overlap + DICE_SMOOTHING) / (total + DICE_SMOOTHING)
    by_answer = 3 * entropy / weight.sum(_PIXELS).clamp(min=1) + dice
    flights = torch.arange(1, len(by_answer) + 1, device=logits.device)  # answers from more flights matter more
    say = flights[:, None] * weight.amax(_PIXELS)
    return (by_answer * say).sum() / say.sum().clamp(min=1e-6)


def paper_loss(logits: Tensor, stress: Tensor, weight: Tensor) -> Tensor:
    """Focal + Dice of every step against the last step's target, averaged over the steps."""
    logits, known = logits.float(), weight[:, -1:] > 0
    truth, probability = (stress[:, -1:] * known).expand_as(logits), logits.sigmoid() * known
    focal = (sigmoid_focal_loss(logits, truth) * known).sum(_PIXELS) / known.sum().clamp(min=1)
    dice = 1 - (2 * (probability * truth).sum(_PIXELS) + 1) / ((probability + truth).sum(_PIXELS) + 1)
    return torch.mean(focal + dice)
