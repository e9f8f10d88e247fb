"""Stand-ins for the costly parts of the paper's networks, which do the same sums in a cheaper order."""

from itertools import product
from typing import Any

import segmentation_models_pytorch as smp
import torch
from timm.layers.conv2d_same import Conv2dSame
from torch import Tensor, nn
from torch.nn.functional import conv2d, conv_transpose2d, pad

from nds_plugin.engine.models.paper import Recurrent, Steps
from nds_plugin.records.card import PaperArchitecture

CPU_BLOCK_PX = 192
GPU_BLOCK_PX = 1024
# Which of a kernel's three taps fall on one pixel of an image that is then doubled, for four outputs in a row.
_TAPS = torch.tensor([[0.0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0]])


def take_shortcuts(network: nn.Module, architecture: PaperArchitecture) -> None:
    """Swaps the stand-ins into `network`, whose batch norms must already be folded."""
    for name, module in list(network.named_modules()):
        if isinstance(module, Recurrent):
            network.set_submodule(name, _InBlocks(module))
        elif isinstance(module, Conv2dSame):
            network.set_submodule(name, _evenly_padded(module))
        elif hasattr(module, "se"):
            projection = "conv_pwl" if hasattr(module, "conv_pwl") else "conv_pw"
            module.set_submodule(projection, _Excited(module.get_submodule("se"), module.get_submodule(projection)))
            module.se = nn.Identity()
        elif isinstance(module, smp.Unet):
            blocks = module.decoder.blocks
            widths = (module.encoder.out_channels[-1], *architecture.decoder_channels)
            for number, block in enumerate(blocks):
                blocks[number] = _SubPixelBlock(block.conv1[0], widths[number], block.conv2)


def _evenly_padded(halving: nn.Conv2d) -> nn.Conv2d:
    """Padding more on the right, as TensorFlow does, copies the image. A kernel with a blank left edge need not."""
    size = halving.kernel_size[0]
    even = nn.Conv2d(
        halving.in_channels,
        halving.out_channels,
        size + 1,
        stride=2,
        padding=size // 2,
        groups=halving.groups,
        device="meta",
    )
    even.weight = nn.Parameter(pad(halving.weight, (1, 0, 1, 0)), requires_grad=False)
    even.bias = halving.bias
    return even


class _Excited(nn.Module):
    """EfficientNet weighs each channel of a wide image, then narrows it. The narrowing kernel can take the weights."""

    def __init__(self, squeeze: Any, projection: Any) -> None:
        super().__init__()
        self.gates = nn.Sequential(squeeze.conv_reduce, squeeze.act1, squeeze.conv_expand, squeeze.gate)
        self.weight = projection.weight
        self.bias = projection.bias

    def forward(self, images: Tensor) -> Tensor:
        pairs = zip(images[:, None], self.gates(images.mean((2, 3), keepdim=True)), strict=True)
        return torch.cat([conv2d(image, self.weight * gates, self.bias) for image, gates in pairs])


class _SubPixelBlock(nn.Module):
    """A decoder block. Doubling an image and convolving it is one transposed convolution, with 4 products for 9."""

    def __init__(self, first: nn.Conv2d, doubled_channels: int, second: nn.Module) -> None:
        super().__init__()
        doubled, beside = first.weight.tensor_split([doubled_channels], dim=1)
        self.doubled = nn.Buffer((_TAPS @ doubled @ _TAPS.T).transpose(0, 1))
        self.beside = nn.Buffer(beside.clone())
        self.bias = first.bias
        self.second = second

    def forward(self, below: Tensor, rows: int, columns: int, skip_connection: Tensor | None = None) -> Tensor:
        image = conv_transpose2d(below, self.doubled, self.bias, stride=2, padding=1)
        if skip_connection is not None:
            image += conv2d(skip_connection, self.beside, padding=1)
        answer: Tensor = self.second(image.relu_())
        return answer


class _InBlocks(nn.Module):
    """The ConvLSTMs see only a few pixels, but are the widest part at full size. A block of them fits the cache."""

    def __init__(self, recurrent: Recurrent) -> None:
        super().__init__()
        self.recurrent = recurrent

    def forward(self, steps: Steps) -> Steps:
        batch, _, rows, columns = steps[0].shape
        size = CPU_BLOCK_PX if steps[0].is_cpu else GPU_BLOCK_PX
        reach = len(steps) + len(self.recurrent.lstms)
        answers = steps[0].new_empty(len(steps), batch, self.recurrent.head.out_channels, rows, columns)
        for corner in product(range(0, rows, size), range(0, columns, size)):
            down, across = (slice(start, start + size) for start in corner)
            read_rows, read_columns = [slice(max(start - reach, 0), start + size + reach) for start in corner]
            kept_rows, kept_columns = [slice(min(start, reach), min(start, reach) + size) for start in corner]
            block = self.recurrent([step[..., read_rows, read_columns] for step in steps])
            answers[..., down, across] = torch.stack(block)[..., kept_rows, kept_columns]
        return list(answers)
