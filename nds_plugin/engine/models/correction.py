"""What Teach adds to a network: a small layer that shifts its logits, pixel by pixel, from that pixel's features.

The network beneath stays as it is, so teaching takes seconds and cannot wear it down.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

COLOUR_FEATURES = 27
NEAR_PX = 3  # at half size: a patch
FAR_PX = 21  # and the ground round it
REACH = 4  # overturning a sure answer takes a large shift
LIFT = 16  # keeps a sum above zero, where the hidden layer passes it unchanged


class Correction(nn.Module):
    """A perceptron with one hidden layer, on standardised features. Until it is fitted, it shifts nothing."""

    def __init__(self, features: int, channels: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(features))
        self.spread = nn.Buffer(torch.ones(features))
        self.hidden = nn.Linear(features, channels)
        self.out = nn.Linear(channels, 1)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    @classmethod
    def linear(cls, weights: Tensor, shift: float) -> Correction:
        """The correction that adds `shift` and the weighted sum of the features."""
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            correction = cls(len(weights), channels=1)
            correction.hidden.weight[0] = weights
            correction.hidden.bias[0] = LIFT
            correction.out.weight[0] = 1 / REACH
            correction.out.bias[0] = (shift - LIFT) / REACH
        return correction

    def forward(self, features: Tensor) -> Tensor:
        """The shift of each logit: from (..., features) to (...)."""
        shift: Tensor = self.out(self.hidden((features - self.mean) / self.spread).relu())
        return REACH * shift.squeeze(-1)


def colour_features(colours: Tensor, valid: Tensor) -> Tensor:
    """Nine planes of colour, at half size: near each pixel, and that against the pixel itself and its surroundings."""
    halved = avg_pool2d(torch.cat([colours * valid, valid], dim=1), 2)
    own = _mean_over_valid(halved)
    near = _mean_over_valid(_blur(halved, NEAR_PX))
    far = _mean_over_valid(_blur(halved, FAR_PX))
    return torch.cat([near, near - far, own - near], dim=1)


def _mean_over_valid(planes: Tensor) -> Tensor:
    """The last plane is the share of valid pixels that went into the others."""
    sums, valid_share = planes.tensor_split([-1], dim=1)
    return sums / valid_share.clamp(min=0.01)


def _blur(planes: Tensor, size: int) -> Tensor:
    down = avg_pool2d(planes, (size, 1), stride=1, padding=(size // 2, 0))
    return avg_pool2d(down, (1, size), stride=1, padding=(0, size // 2))
