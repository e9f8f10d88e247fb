"""Muon (Jordan et al., 2024) for convolutions, with AdamW for the rest.

torch's own Muon takes only matrices and works in bfloat16, which many CPUs lack.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.AdamW):
    """Steps along the orthogonalised momentum, scaled to the size of an AdamW step so that one learning rate serves."""

    def __init__(self, network: nn.Module, learning_rate: float, *, weight_decay: float) -> None:
        self.kernels = [weight for weight in network.parameters() if weight.ndim == 4 and min(weight.shape[:2]) > 4]
        # Not fused, which would skip unscaling the kernels.
        super().__init__(network.parameters(), learning_rate, weight_decay=0)
        self.decay = weight_decay
        for kernel in self.kernels:  # AdamW expects a step in any state that it loads
            self.state[kernel] = {"velocity": torch.zeros_like(kernel), "step": torch.zeros(())}

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates every weight once, and returns the closure's loss."""
        loss = closure() if closure else None
        learning_rate = self.param_groups[0]["lr"]
        with torch.no_grad():
            for kernel in self.kernels:
                gradient = kernel.grad
                kernel.grad = None  # so that AdamW passes over it
                if gradient is not None:
                    velocity = self.state[kernel]["velocity"]
                    direction = gradient.lerp(velocity.lerp_(gradient, 1 - MOMENTUM), MOMENTUM).flatten(1)
                    update = _orthogonalise(direction) * 0.2 * max(direction.shape) ** 0.5
                    kernel.mul_(1 - learning_rate * self.decay).sub_(update.view(kernel.shape), alpha=learning_rate)
        super().step()
        return loss


@contextmanager
def without_denormals() -> Iterator[None]:
    """Rounds the tiniest numbers to zero meanwhile, as weights that decay to them slow a CPU many times over."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _orthogonalise(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T.contiguous()
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=a)
    return matrix
