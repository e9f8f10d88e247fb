"""A U-Net shared by the flights, then a ConvLSTM across them (Dadsetan et al., AAAI 2021)."""

import segmentation_models_pytorch as smp
import torch
from torch import Tensor, nn

from nds_plugin.engine.models.convlstm import ConvLSTM
from nds_plugin.jobs.card import Architecture

STRIDE = 32  # of the encoder: tile sizes are multiples of it
COLOUR_GAIN = 6  # brings the log colour of stress to about 1
GAP_SCALE_DAYS = 12


class StressNet(nn.Module):
    def __init__(self, architecture: Architecture, horizons: int) -> None:
        super().__init__()
        # A ResNet has no global pooling, so a pixel's answer does not depend on which tile holds it.
        unet = smp.Unet(
            "tu-resnet10t",
            encoder_weights=None,
            in_channels=8,
            decoder_channels=(*architecture.decoder_channels, 1),
            channels=architecture.encoder_channels,
            stem_width=12,
        )
        del unet.decoder.blocks[-1]  # It has no skip connection, so full resolution would cost much and add nothing.
        self.encoder, self.decoder = unet.encoder, unet.decoder
        self.lstm = ConvLSTM(architecture.decoder_channels[-1], architecture.lstm_channels)
        self.head = nn.Conv2d(architecture.lstm_channels + architecture.decoder_channels[-1], horizons, 1)
        nn.init.constant_(self.head.get_parameter("bias"), -3)  # stress is rare

    def forward(self, colour: Tensor, seen: Tensor, days: Tensor) -> Tensor:
        """Logits after each flight, from that flight and the ones before it.

        `colour` is (batch, flights, 3, rows, columns), relative and 0 where unseen; `seen` is (batch, flights, rows,
        columns); `days` is (batch, flights), rising. The result is (batch, flights, horizons, rows, columns).
        """
        batch, flights = days.shape
        frames = _frames(colour, seen, days).transpose(0, 1).flatten(0, 1)
        features = self.decoder(self.encoder(frames.contiguous(memory_format=torch.channels_last)))
        states = torch.cat(self.lstm(list(features.split(batch))))
        logits = self.head(torch.cat([states, features], dim=1))
        full_size: Tensor = nn.functional.interpolate(logits, scale_factor=2, mode="bilinear")
        return full_size.reshape(flights, batch, *full_size.shape[1:]).transpose(0, 1)


def _frames(colour: Tensor, seen: Tensor, days: Tensor) -> Tensor:
    """Each flight's colour and mask, the mean colour of the flights before it, and the days since the last."""
    seen = seen.unsqueeze(2).to(colour.dtype)
    colour = torch.asinh(COLOUR_GAIN * colour)  # keeps deep shadow and bare soil from drowning faint stress
    before = (colour.cumsum(1) - colour) / (seen.cumsum(1) - seen).clamp(min=1)
    gaps = days.diff(dim=1, prepend=days[:, :1]).to(colour.dtype) / GAP_SCALE_DAYS
    return torch.cat([colour, seen, before, gaps.clamp(max=2)[..., None, None, None] * seen], dim=2)
