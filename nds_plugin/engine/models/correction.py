"""What Teach adds to a network: a small layer that shifts its logits, pixel by pixel, from clues about that pixel.

The network beneath stays as it is, so teaching takes seconds and cannot wear it down.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

COLOUR_CLUES = 27
NEAR_PX, FAR_PX = 3, 21  # at half size: a patch, and the ground round it
REACH = 4  # overturning a sure answer takes a large shift


class Correction(nn.Module):
    def __init__(self, clues: int, channels: int) -> None:
        super().__init__()
        self.mean, self.spread = nn.Buffer(torch.zeros(clues)), nn.Buffer(torch.ones(clues))
        self.hidden, self.out = nn.Linear(clues, channels), nn.Linear(channels, 1)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, clues: Tensor) -> Tensor:
        """From (..., clues) to (...)."""
        shift: Tensor = self.out(self.hidden((clues - self.mean) / self.spread).relu())
        return REACH * shift[..., 0]


def colour_clues(colours: Tensor, valid: Tensor) -> Tensor:
    """Nine planes of colour, at half size: near each pixel, and that against the pixel itself and its surroundings."""
    own = avg_pool2d(torch.cat([colours * valid, valid], dim=1), 2)
    own, near, far = (
        sums[:, :-1] / sums[:, -1:].clamp(min=0.01) for sums in (own, _blur(own, NEAR_PX), _blur(own, FAR_PX))
    )
    return torch.cat([near, near - far, own - near], dim=1)


def _blur(planes: Tensor, size: int) -> Tensor:
    return avg_pool2d(avg_pool2d(planes, (size, 1), 1, (size // 2, 0)), (1, size), 1, (0, size // 2))
