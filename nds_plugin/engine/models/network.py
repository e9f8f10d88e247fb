"""A U-Net shared by the flights, then a ConvLSTM across them (Dadsetan et al., AAAI 2021)."""

from collections import deque
from itertools import tee

import torch
from torch import Tensor, nn

from nds_plugin.engine.models.convlstm import ConvLSTM
from nds_plugin.engine.models.correction import COLOUR_FEATURES, Correction, colour_features
from nds_plugin.engine.models.frames import (
    ANY_BANDS_PLANES,
    COLOUR,
    EARLIER_COLOUR,
    RGB_PLANES,
    SUFFICIENCY,
    VALID,
    frames_of,
)
from nds_plugin.engine.models.unet import Decoder, Encoder
from nds_plugin.records.card import Architecture, Blend

STRIDE = 32  # of the encoder: tile sizes are multiples of it
DOUBTFUL_SHORTFALL = 0.1  # in log sufficiency: the index speaks for stress in paler crop, and against it in greener
INDEX_REACH = 0.15  # beyond this it says no more, or glare and deep shadow would overrule the network
TODAY = slice(0, 1)  # of the horizons


class StressNet(nn.Module):
    """The default network. It answers for `horizons` dates at once, the first of them the day of the flight."""

    def __init__(self, architecture: Architecture, horizons: int) -> None:
        super().__init__()
        self.architecture = architecture
        unet_channels = architecture.decoder_channels[-1]
        skip_channels = (architecture.stem_channels[-1], *architecture.encoder_channels)
        planes = ANY_BANDS_PLANES if architecture.any_bands else RGB_PLANES
        self.encoder = Encoder(planes, architecture.stem_channels, architecture.encoder_channels)
        self.decoder = Decoder(skip_channels, architecture.decoder_channels)
        self.lstm = ConvLSTM(unet_channels, architecture.lstm_channels)
        self.head = nn.Conv2d(architecture.lstm_channels + unet_channels, horizons, 1)
        nn.init.constant_(self.head.get_parameter("bias"), -3)  # stress is rare
        features = 1 + self.head.in_channels + COLOUR_FEATURES
        self.correction = Correction(features, architecture.taught_channels) if architecture.taught_channels else None

    def forward(self, colour: Tensor, valid: Tensor, days: Tensor) -> Tensor:
        """Logits after each flight, from that flight and the ones before it.

        `colour` is (batch, flights, 6, rows, columns), as `network_input` makes it; `valid` is (batch, flights, rows,
        columns); `days` is (batch, flights), rising. The result is (batch, flights, horizons, rows, columns).
        """
        head_input, logits = self._run(colour, valid, days)
        if self.correction:
            # Marks are about the latest flight. Every horizon moves alike, so forecasts keep their lead.
            shift = self.correction(self._features(colour, valid, days, head_input, logits)).unsqueeze(1)
            logits[-1] += shift * nn.functional.max_pool2d(valid[:, -1:].to(shift.dtype), 2)
        full_size: Tensor = nn.functional.interpolate(logits.flatten(0, 1), scale_factor=2, mode="bilinear")
        return full_size.unflatten(0, (len(logits), -1)).transpose(0, 1)  # type: ignore[no-untyped-call, no-any-return]

    def features(self, colour: Tensor, valid: Tensor, days: Tensor) -> Tensor:
        """A `Correction`'s input: (batch, half the rows, half the columns, features). The first is today's logit."""
        return self._features(colour, valid, days, *self._run(colour, valid, days))

    def paleness_weights(self) -> Tensor:
        """The weights that sum `features` to the latest flight's paleness, which is about 1 at a sufficiency of 0.9."""
        latest = torch.tensor([0.0, -1, 0] if self.architecture.any_bands else [0.0, 2, -2])
        own = torch.cat([latest, torch.zeros(COLOUR_FEATURES // 3 - len(latest))])
        return torch.cat([torch.zeros(1 + self.head.in_channels), own, 0 * own, own])

    def _run(self, colour: Tensor, valid: Tensor, days: Tensor) -> tuple[list[Tensor], Tensor]:
        """At half size, the head's last input and all its answers. Flights come before the batch."""
        frames = frames_of(colour, valid, days, any_bands=self.architecture.any_bands)
        if self.training:  # batch norm must learn from the flights together
            steps = iter(self._unet(torch.cat(list(frames))).chunk(days.shape[1]))
        else:  # one at a time takes a third of the memory
            steps = map(self._unet, frames)
        steps, remembered = tee(steps)
        by_flight = []
        for state, step in zip(self.lstm(remembered), steps, strict=True):
            head_input = [state, step]
            by_flight.append(self.head(torch.cat(head_input, dim=1)))
        logits = torch.stack(by_flight)
        if self.architecture.any_bands and not self.training:  # or the network would learn to cancel the blend
            logits = _blended(logits, colour, self.architecture.blend)
        return head_input, logits

    def _unet(self, frames: Tensor) -> Tensor:
        features: Tensor = self.decoder(self.encoder(frames))
        return features

    def _features(
        self, colour: Tensor, valid: Tensor, days: Tensor, head_input: list[Tensor], logits: Tensor
    ) -> Tensor:
        last_two = deque(frames_of(colour, valid, days, any_bands=self.architecture.any_bands), maxlen=2)
        previous = last_two[0]
        latest = last_two[-1]
        colours = torch.cat([latest[:, COLOUR], latest[:, EARLIER_COLOUR], previous[:, COLOUR]], dim=1)
        latest_logits = logits[-1]
        planes = [latest_logits[:, TODAY], *head_input, colour_features(colours, latest[:, VALID])]
        return torch.cat(planes, dim=1).movedim(1, -1)


def _blended(logits: Tensor, colour: Tensor, blend: Blend) -> Tensor:
    """`logits` are (flights, batch, horizons, rows, columns), at half size."""
    shortfall = -nn.functional.avg_pool2d(colour[:, :, SUFFICIENCY], 2).transpose(0, 1).unsqueeze(2)
    paleness = (shortfall - DOUBTFUL_SHORTFALL).clamp(-INDEX_REACH, INDEX_REACH)
    logits = logits + (blend.index_weight * paleness + blend.shift)
    aheads = torch.arange(logits.shape[2], device=logits.device)
    logits[0] += blend.lone_flight_lead * aheads[:, None, None]
    return logits
