"""A frame is what the U-Net is shown of one flight. Inputs are shaped as `StressNet.forward` takes them."""

from collections.abc import Iterator

import torch
from torch import Tensor

COLOUR_GAIN = 6  # brings the log colour of stress to about 1
CONTRAST_GAIN = 12  # and its difference between two bands
GAP_SCALE_DAYS = 12
INPUT_PLANES = 6
BANDS = slice(0, 5)
GREEN = 1
SUFFICIENCY = 5

RGB_PLANES = 8
ANY_BANDS_PLANES = 16
# Both kinds of frame begin with these.
COLOUR = slice(0, 3)
VALID = slice(3, 4)
EARLIER_COLOUR = slice(4, 7)
GAP = slice(7, 8)
# Only a frame of any bands has these.
OTHER_BANDS = slice(8, 11)
BANDS_THERE = slice(11, 16)


def frames_of(colour: Tensor, valid: Tensor, days: Tensor, *, any_bands: bool) -> Iterator[Tensor]:
    """Each flight's colour and mask, the mean colour of the flights before it, and the days since the last.

    They are made one at a time, since those of a square mile take 50 MB each.
    """
    batch, _, _, rows, columns = colour.shape
    gaps = (days.diff(dim=1, prepend=days[:, :1]) / GAP_SCALE_DAYS).clamp(max=2)
    earlier = colour.new_zeros(batch, VALID.stop, rows, columns)  # the sums of the colour and the mask

    def frame_of(bands: Tensor, shown: Tensor, gap: Tensor) -> Tensor:
        # Filled in place, as making and joining sixteen planes takes half as long as the network itself.
        frame = colour.new_empty(batch, ANY_BANDS_PLANES if any_bands else RGB_PLANES, rows, columns)
        frame[:, VALID] = shown.unsqueeze(1)
        torch.div(earlier[:, COLOUR], earlier[:, VALID].clamp(min=1), out=frame[:, EARLIER_COLOUR])
        torch.mul(gap[:, None, None, None], frame[:, VALID], out=frame[:, GAP])
        if any_bands:
            _fill_with_any_bands(frame, bands)
        else:
            frame[:, COLOUR] = _softened(COLOUR_GAIN * bands[:, COLOUR])
        earlier.add_(frame[:, : VALID.stop])
        return frame.contiguous(memory_format=torch.channels_last)

    return map(frame_of, colour.unbind(1), valid.unbind(1), gaps.unbind(1), strict=True)


def _fill_with_any_bands(frame: Tensor, bands: Tensor) -> None:
    """Brightness, sufficiency and redness stand for colour; then come the other bands, and which there are.

    Each band is given against green, so that a change of light looks the same whichever of them are missing.
    """
    is_there = ~bands[:, BANDS].sum(dim=(-2, -1), keepdim=True).isnan()
    red, green, blue, red_edge, infrared, sufficiency = bands.unbind(1)
    brightness = torch.where(is_there[:, GREEN], green, red_edge)
    torch.mul(brightness, COLOUR_GAIN / CONTRAST_GAIN, out=frame[:, 0])
    frame[:, 1] = sufficiency
    for number, band in ((2, red), (8, blue), (9, red_edge), (10, infrared)):
        torch.sub(band, brightness, out=frame[:, number])
    for group in (COLOUR, OTHER_BANDS):
        for plane in frame[:, group].unbind(1):
            plane.copy_(_softened(plane.nan_to_num_().mul_(CONTRAST_GAIN)))
    torch.mul(is_there.to(frame.dtype), frame[:, VALID], out=frame[:, BANDS_THERE])


def _softened(planes: Tensor) -> Tensor:
    """asinh keeps deep shadow and bare soil from drowning faint stress. torch's own is ten times slower than this."""
    return planes.square().add_(1).sqrt_().add_(planes).log_()
