"""The convolutional LSTM of Shi et al. (2015), without peepholes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from torch import Tensor, nn


class _Memory(NamedTuple):
    hidden: Tensor
    cell: Tensor


class ConvLSTM(nn.Module):
    """One layer. Its channels are the input, forget and output gates and then the candidate."""

    def __init__(self, in_channels: int, hidden_channels: int, input_kernel: int = 1) -> None:
        super().__init__()
        self.from_input = nn.Conv2d(in_channels, 4 * hidden_channels, input_kernel, padding=input_kernel // 2)
        self.from_hidden = nn.Conv2d(hidden_channels, 4 * hidden_channels, 3, padding=1, bias=False)

    def forward(self, steps: Iterable[Tensor]) -> Iterator[Tensor]:
        """The hidden state after each step; every tensor is (batch, channels, rows, columns)."""
        memory = None
        for features in steps:
            memory = self._step(features, memory)
            yield memory.hidden

    def _step(self, features: Tensor, memory: _Memory | None) -> _Memory:
        gates = self.from_input(features)
        if memory:
            gates += self.from_hidden(memory.hidden)
        # One pass over the gates and the candidate, as tanh(x) = 2 sigmoid(2x) - 1. On a CPU, tanh is far slower.
        candidate_channels = slice(3 * self.from_hidden.in_channels, None)
        gates[:, candidate_channels] *= 2
        input_gate, forget_gate, output_gate, candidate = gates.sigmoid_().chunk(4, dim=1)
        cell = input_gate * (2 * candidate).sub_(1)
        if memory:
            cell.addcmul_(forget_gate, memory.cell)
        return _Memory(hidden=output_gate * (2 * (2 * cell).sigmoid_()).sub_(1), cell=cell)
