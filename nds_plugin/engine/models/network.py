"""A U-Net shared by the flights, then a ConvLSTM across them (Dadsetan et al., AAAI 2021)."""

import torch
from torch import Tensor, nn

from nds_plugin.engine.models.convlstm import ConvLSTM
from nds_plugin.engine.models.correction import COLOUR_CLUES, Correction, colour_clues
from nds_plugin.engine.models.unet import Decoder, Encoder
from nds_plugin.records.card import Architecture

STRIDE = 32  # of the encoder: tile sizes are multiples of it
COLOUR_GAIN = 6  # brings the log colour of stress to about 1
GAP_SCALE_DAYS = 12


class StressNet(nn.Module):
    def __init__(self, architecture: Architecture, horizons: int) -> None:
        super().__init__()
        self.encoder = Encoder(8, architecture.encoder_channels)
        self.decoder = Decoder(architecture.encoder_channels, architecture.decoder_channels)
        self.lstm = ConvLSTM(architecture.decoder_channels[-1], architecture.lstm_channels)
        self.head = nn.Conv2d(architecture.lstm_channels + architecture.decoder_channels[-1], horizons, 1)
        nn.init.constant_(self.head.get_parameter("bias"), -3)  # stress is rare
        clues, taught = 1 + self.head.in_channels + COLOUR_CLUES, architecture.taught_channels
        self.correction = Correction(clues, taught) if taught else None

    def forward(self, colour: Tensor, valid: Tensor, days: Tensor) -> Tensor:
        """Logits after each flight, from that flight and the ones before it.

        `colour` is (batch, flights, 3, rows, columns), relative and 0 where unseen; `valid` is (batch, flights, rows,
        columns); `days` is (batch, flights), rising. The result is (batch, flights, horizons, rows, columns).
        """
        frames, evidence, logits = self._judge(colour, valid, days)
        if (
            self.correction
        ):  # marks are about the latest flight; every horizon moves alike, so forecasts keep their lead
            clues = _clues(frames, evidence, logits)
            logits[-1] += self.correction(clues)[:, None] * nn.functional.max_pool2d(frames[-1, :, 3:4], 2)
        full_size: Tensor = nn.functional.interpolate(logits.flatten(0, 1), scale_factor=2, mode="bilinear")
        return full_size.reshape(*logits.shape[:3], *valid.shape[2:]).transpose(0, 1)

    def clues(self, colour: Tensor, valid: Tensor, days: Tensor) -> Tensor:
        """What a `Correction` goes by: (batch, half the rows, half the columns, clues). The first is today's logit."""
        return _clues(*self._judge(colour, valid, days))

    def _judge(self, colour: Tensor, valid: Tensor, days: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The inputs; then, at half size, what the head is given last and all that it answers. Flights come first."""
        frames = _frames(colour, valid, days).transpose(0, 1)
        # Batch norm must learn from the flights together; one at a time takes a third of the memory.
        features = self._unet(frames.flatten(0, 1)).chunk(len(frames)) if self.training else map(self._unet, frames)
        steps, logits = list(features), []
        for state, step in zip(self.lstm(steps), steps, strict=True):
            logits.append(self.head(evidence := torch.cat([state, step], dim=1)))
        return frames, evidence, torch.stack(logits)

    def _unet(self, frames: Tensor) -> Tensor:
        features: Tensor = self.decoder(self.encoder(frames.contiguous(memory_format=torch.channels_last)))
        return features


def _clues(frames: Tensor, evidence: Tensor, logits: Tensor) -> Tensor:
    latest, previous = frames[-1], frames[-2:][0]
    colours = colour_clues(torch.cat([latest[:, :3], latest[:, 4:7], previous[:, :3]], dim=1), latest[:, 3:4])
    return torch.cat([logits[-1, :, :1], evidence, colours], dim=1).permute(0, 2, 3, 1)


def _frames(colour: Tensor, valid: Tensor, days: Tensor) -> Tensor:
    """Each flight's colour and mask, the mean colour of the flights before it, and the days since the last."""
    valid = valid.unsqueeze(2).to(colour.dtype)
    # asinh keeps deep shadow and bare soil from drowning faint stress. torch's own is ten times slower than this.
    colour = COLOUR_GAIN * colour
    colour = (colour + (colour.square() + 1).sqrt()).log()
    before = (colour.cumsum(1) - colour) / (valid.cumsum(1) - valid).clamp(min=1)
    gaps = days.diff(dim=1, prepend=days[:, :1]).to(colour.dtype) / GAP_SCALE_DAYS
    return torch.cat([colour, valid, before, gaps.clamp(max=2)[..., None, None, None] * valid], dim=2)
