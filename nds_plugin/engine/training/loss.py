"""Cross-entropy + Dice over the ground that each flight shows."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

DICE_SMOOTHING = 200  # pixels: keeps a batch with next to no stress from dominating


def stress_loss(logits: Tensor, stressed: Tensor, seen: Tensor) -> Tensor:
    """Shapes are (batch, flights, horizons, rows, columns), without horizons for `seen`.

    The paper's focal term is replaced by plain cross-entropy, which leaves probabilities fit to rank zones by.
    """
    counted = seen.unsqueeze(2).to(logits.dtype)
    truth, probability = stressed * counted, logits.sigmoid() * counted
    pixels = (0, 3, 4)
    entropy = binary_cross_entropy_with_logits(logits, truth, weight=counted, reduction="none").sum(pixels)
    overlap, total = (probability * truth).sum(pixels), (probability + truth).sum(pixels)
    dice = 1 - (2 * overlap + DICE_SMOOTHING) / (total + DICE_SMOOTHING)
    by_flight = (3 * entropy / counted.sum(pixels).clamp(min=1) + dice).mean(1)
    weights = by_flight.new_tensor(range(1, len(by_flight) + 1))  # answers from more flights matter more
    return (by_flight * weights).sum() / weights.sum()
