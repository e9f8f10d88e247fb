"""The convolutional LSTM of Shi et al. (2015), without peepholes."""

import torch
from torch import Tensor, nn


class ConvLSTM(nn.Module):
    def __init__(self, in_channels: int, hidden_channels: int, input_kernel: int = 1) -> None:
        super().__init__()
        self.from_input = nn.Conv2d(in_channels, 4 * hidden_channels, input_kernel, padding=input_kernel // 2)
        self.from_hidden = nn.Conv2d(hidden_channels, 4 * hidden_channels, 3, padding=1, bias=False)

    def forward(self, steps: list[Tensor]) -> list[Tensor]:
        """The hidden state after each step; every tensor is (batch, channels, rows, columns)."""
        states: list[Tensor] = []
        cell: Tensor | float = 0
        for features in steps:
            gates = self.from_input(features)
            if states:
                gates = gates + self.from_hidden(states[-1])
            admit, keep, emit, update = gates.chunk(4, dim=1)
            cell = keep.sigmoid() * cell + admit.sigmoid() * update.tanh()
            states.append(emit.sigmoid() * torch.tanh(cell))
        return states
