"""The convolutional LSTM of Shi et al. (2015), without peepholes."""

from torch import Tensor, nn


class ConvLSTM(nn.Module):
    def __init__(self, in_channels: int, hidden_channels: int, input_kernel: int = 1) -> None:
        super().__init__()
        self.from_input = nn.Conv2d(in_channels, 4 * hidden_channels, input_kernel, padding=input_kernel // 2)
        self.from_hidden = nn.Conv2d(hidden_channels, 4 * hidden_channels, 3, padding=1, bias=False)

    def forward(self, steps: list[Tensor]) -> list[Tensor]:
        """The hidden state after each step; every tensor is (batch, channels, rows, columns)."""
        states: list[Tensor] = []
        memory = None
        for features in steps:
            memory = self._step(features, memory)
            states.append(memory[0])
        return states

    def _step(self, features: Tensor, memory: tuple[Tensor, Tensor] | None) -> tuple[Tensor, Tensor]:
        """The hidden state and the cell."""
        gates = self.from_input(features)
        if memory:
            gates += self.from_hidden(memory[0])
        # One pass over all four gates, as tanh(x) = 2 sigmoid(2x) - 1. On a CPU, tanh itself is far slower.
        gates[:, -self.from_hidden.in_channels :] *= 2
        admit, keep, emit, update = gates.sigmoid_().chunk(4, dim=1)
        cell = admit * (2 * update).sub_(1)
        if memory:
            cell.addcmul_(keep, memory[1])
        return emit * (2 * (2 * cell).sigmoid_()).sub_(1), cell
