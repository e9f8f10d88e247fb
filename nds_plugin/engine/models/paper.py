"""Every network in the tables of Dadsetan et al. (AAAI 2021), from two parts: a U-Net and a stack of ConvLSTMs."""

from collections.abc import Callable
from itertools import pairwise

import segmentation_models_pytorch as smp
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from nds_plugin.engine.models.convlstm import ConvLSTM
from nds_plugin.records.card import PaperArchitecture

ENCODERS = {
    "efficientnet-b5": "tf_efficientnet_b5.aa_in1k",
    "efficientnet-b0": "efficientnet_b0.ra_in1k",
    "vgg16": "vgg16.tv_in1k",
}
RED = 0
GREEN = 1
INFRARED = 4
RGB = slice(0, 3)
INDICES = {"ndvi": (INFRARED, RED), "gndvi": (INFRARED, GREEN), "ndwi": (GREEN, INFRARED)}
TYPICAL_GREEN = 0.4  # of white
IMAGENET_MEAN = 0.45
IMAGENET_SPREAD = 0.225

type Steps = list[Tensor]  # one (batch, channels, rows, columns) for each flight, oldest first


class PaperNet(nn.Module):
    """Any network of the paper's tables. `pretrained` downloads ImageNet weights for its encoders."""

    def __init__(self, architecture: PaperArchitecture, pretrained: bool) -> None:
        super().__init__()
        self.inputs = architecture.inputs
        self.body = LAYOUTS[architecture.layout](_Parts(architecture, pretrained))

    def forward(self, colour: Tensor, valid: Tensor, days: Tensor) -> Tensor:
        """As `StressNet.forward`, with one horizon. Layouts without a sequence give only the last step."""
        bands = torch.cat([_input(name, colour) for name in self.inputs], dim=2) * valid.unsqueeze(2)
        logits = self.body([flight.contiguous(memory_format=torch.channels_last) for flight in bands.unbind(1)])
        return torch.stack(logits, dim=1)


def _input(name: str, colour: Tensor) -> Tensor:
    if name == "rgb":
        return ((TYPICAL_GREEN * colour[:, :, RGB].exp()).clamp(max=1) - IMAGENET_MEAN) / IMAGENET_SPREAD
    first, second = INDICES[name]
    return torch.tanh((colour[:, :, first, None] - colour[:, :, second, None]) / 2)  # (a - b) / (a + b), from logs


class _Parts:
    """Makes the parts that a layout is put together from."""

    def __init__(self, architecture: PaperArchitecture, pretrained: bool) -> None:
        self.architecture = architecture
        self.pretrained = pretrained
        self.flights = architecture.flights
        self.bands = sum(3 if name == "rgb" else 1 for name in architecture.inputs)

    def unet(self, bands: int, *, mixed: bool = False) -> nn.Module:
        """A U-Net with one output. `mixed` first brings the bands down to three, by a 1 x 1 convolution."""
        unet = smp.Unet(
            f"tu-{ENCODERS[self.architecture.encoder]}",
            encoder_weights="imagenet" if self.pretrained else None,
            in_channels=3 if mixed else bands,
            decoder_channels=self.architecture.decoder_channels,
        )
        return nn.Sequential(nn.Conv2d(bands, 3, 1), unet) if mixed else nn.Sequential(unet)

    def unets(self, count: int, bands: int) -> nn.ModuleList:
        """`count` U-Nets that share no weights."""
        return nn.ModuleList(self.unet(bands) for _ in range(count))

    def recurrent(self, bands: int, outputs: int = 1) -> Recurrent:
        """A stack of ConvLSTMs over `bands` channels."""
        return Recurrent((bands, *self.architecture.lstm_channels), outputs)


class Recurrent(nn.Module):
    """ConvLSTM and batch-norm layers, then a 3D convolution."""

    def __init__(self, channels: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.lstms = nn.ModuleList(ConvLSTM(narrow, wide, input_kernel=3) for narrow, wide in pairwise(channels))
        self.norms = nn.ModuleList(map(nn.BatchNorm2d, channels[1:]))
        # 3 x 3 x 3, done in 2D: the same sums, several times faster.
        self.head = nn.Conv2d(3 * channels[-1], outputs, 3, padding=1)

    def forward(self, steps: Steps) -> Steps:
        """Logits for each step, which also see the steps on either side."""
        for lstm, norm in zip(self.lstms, self.norms, strict=True):
            steps = list(norm(torch.cat(list(lstm(steps)))).chunk(len(steps)))
        kernels = torch.cat(self.head.weight.chunk(3, dim=1))
        terms = [conv2d(step, kernels, padding=1).chunk(3, dim=1) for step in steps]
        to_next, own, to_previous = zip(*terms, strict=True)
        bias = self.head.get_parameter("bias")[:, None, None]
        blank = torch.zeros_like(own[0])
        from_previous = (blank, *to_next[:-1])
        from_next = (*to_previous[1:], blank)
        return [sum(parts, bias) for parts in zip(own, from_previous, from_next, strict=True)]


class Stacked(nn.Module):
    """One U-Net over the bands of all its flights: of one flight, or the paper's nine channels."""

    def __init__(self, parts: _Parts, *, mixed: bool) -> None:
        super().__init__()
        self.unet = parts.unet(parts.bands * parts.flights, mixed=mixed)

    def forward(self, steps: Steps) -> Steps:
        """Logits for the last step only."""
        return [self.unet(torch.cat(steps, dim=1))]


class Proposed(nn.Module):
    """A one-channel map from each flight, then the ConvLSTMs."""

    def __init__(self, parts: _Parts, *, shared: bool) -> None:
        super().__init__()
        self.unets = parts.unets(1 if shared else parts.flights, parts.bands)
        self.recurrent = parts.recurrent(1)

    def forward(self, steps: Steps) -> Steps:
        """Logits for each step."""
        if len(self.unets) == 1 and self.training:  # batch norm must see the flights together
            maps = self.unets[0](torch.cat(steps)).chunk(len(steps))
        else:
            maps = [self.unets[step % len(self.unets)](flight) for step, flight in enumerate(steps)]
        return list(self.recurrent([logits.sigmoid() for logits in maps]))


class PreLstm(nn.Module):
    """The ConvLSTMs first; each result is joined to its flight, for that flight's U-Net."""

    def __init__(self, parts: _Parts, *, product: bool) -> None:
        super().__init__()
        self.product = product
        self.recurrent = parts.recurrent(parts.bands, parts.bands)
        self.unets = parts.unets(parts.flights, parts.bands if product else 2 * parts.bands)

    def forward(self, steps: Steps) -> Steps:
        """Logits for each step."""
        joined = (_join(flight, hint, self.product) for flight, hint in zip(steps, self.recurrent(steps), strict=True))
        return [unet(bands) for unet, bands in zip(self.unets, joined, strict=True)]


class Cascade(nn.Module):
    """Each U-Net's answer is joined to the next flight."""

    def __init__(self, parts: _Parts, *, product: bool) -> None:
        super().__init__()
        self.product = product
        joined_bands = parts.bands if product else parts.bands + 1
        self.unets = nn.ModuleList([parts.unet(parts.bands), *parts.unets(parts.flights - 1, joined_bands)])

    def forward(self, steps: Steps) -> Steps:
        """Logits for each step."""
        answers: Steps = []
        for unet, flight in zip(self.unets, steps, strict=True):
            answers.append(unet(_join(flight, answers[-1], self.product) if answers else flight))
        return answers


def _join(flight: Tensor, logits: Tensor, product: bool) -> Tensor:
    return flight * logits.sigmoid() if product else torch.cat([flight, logits.sigmoid()], dim=1)


LAYOUTS: dict[str, Callable[[_Parts], nn.Module]] = {
    "stacked": lambda parts: Stacked(parts, mixed=False),
    "stacked-1x1": lambda parts: Stacked(parts, mixed=True),
    "shared": lambda parts: Proposed(parts, shared=True),
    "unshared": lambda parts: Proposed(parts, shared=False),
    "only-lstm": lambda parts: parts.recurrent(parts.bands),
    "pre-lstm-concat": lambda parts: PreLstm(parts, product=False),
    "pre-lstm-product": lambda parts: PreLstm(parts, product=True),
    "cascade-concat": lambda parts: Cascade(parts, product=False),
    "cascade-product": lambda parts: Cascade(parts, product=True),
}
