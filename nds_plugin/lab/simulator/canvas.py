"""A square of ground, and the random patterns that everything on it is drawn with."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image
from scipy import ndimage

from nds_plugin.engine.geo.arrays import Floats

RED = 0
GREEN = 1
BLUE = 2


@dataclass(frozen=True)
class Canvas:
    """A square of `size` pixels, with the generator that every random choice about it comes from."""

    rng: np.random.Generator
    size: int
    pixel_m: float
    bands: int = 3  # red, green and blue; or five, with red edge and near infrared

    @property
    def width_m(self) -> float:
        """The side of the square."""
        return self.size * self.pixel_m

    @cached_property
    def axis_m(self) -> Floats:
        """Metres from the centre, for each row or column."""
        return (np.arange(self.size, dtype=np.float32) - self.size / 2) * self.pixel_m

    def between(self, low: float, high: float) -> float:
        """A uniform random number."""
        return float(self.rng.uniform(low, high))

    def log_between(self, low: float, high: float) -> float:
        """A random number whose logarithm is uniform."""
        return float(low * (high / low) ** self.rng.random())

    def chance(self, probability: float) -> bool:
        """True with the given probability."""
        return bool(self.rng.random() < probability)

    def count(self, low: int, high: int) -> range:
        """A range to loop over, from `low` to `high` times."""
        return range(self.rng.integers(low, high + 1))

    def blank(self) -> Floats:
        """A plane of zeros."""
        return np.zeros((self.size, self.size), np.float32)

    def axes(self, angle: float) -> tuple[Floats, Floats]:
        """Metres from the centre along a direction and across it."""
        x = self.axis_m[None, :]
        y = self.axis_m[:, None]
        cos = float(np.cos(angle))
        sin = float(np.sin(angle))
        return x * cos + y * sin, y * cos - x * sin

    def grain(self) -> Floats:
        """White noise of unit spread."""
        return self.rng.standard_normal((self.size, self.size), np.float32)

    def noise(self, scale_m: float) -> Floats:
        """Smooth noise of about unit spread, with features `scale_m` across."""
        knots = min(self.size, int(self.width_m / scale_m) + 2)
        coarse = Image.fromarray(self.rng.standard_normal((knots, knots), np.float32))
        return np.asarray(coarse.resize((self.size, self.size), Image.Resampling.BICUBIC), np.float32) * 1.15

    def rough_noise(self, scale_m: float) -> Floats:
        """Like `noise`, with two finer octaves for ragged edges."""
        return np.asarray(
            0.85 * self.noise(scale_m) + 0.45 * self.noise(scale_m / 2.7) + 0.25 * self.noise(scale_m / 7)
        )

    def streaks(self, angle: float, length_m: float, width_m: float) -> Floats:
        """Noise of about unit spread, drawn out along a direction as machinery leaves it."""
        along = self.pixel_m / length_m
        across = self.pixel_m / max(width_m, self.pixel_m)
        reach = 1.5 * self.size
        coarse = self.rng.standard_normal((int(reach * across) + 3, int(reach * along) + 3), np.float32)
        cos = np.cos(angle)
        sin = np.sin(angle)
        half = self.size / 2
        to_coarse = (
            *(along * cos, along * sin, 1 + along * (reach / 2 - half * (cos + sin))),
            *(-across * sin, across * cos, 1 + across * (reach / 2 - half * (cos - sin))),
        )
        shape = (self.size, self.size)
        drawn = Image.fromarray(coarse).transform(shape, Image.Transform.AFFINE, to_coarse, Image.Resampling.BILINEAR)
        return np.asarray(drawn, np.float32) * 1.5

    def wiggle(self, along_m: Floats, step_m: float, spread_m: float) -> Floats:
        """The sideways offset of a line that changes course every `step_m`."""
        knots = np.arange(-self.width_m, self.width_m + step_m, step_m)
        offsets = np.interp(along_m, knots, self.rng.normal(0, spread_m, len(knots)))
        return np.asarray(offsets, np.float32)

    def blur(self, image: Floats, sigma_m: float) -> Floats:
        """A Gaussian blur over the last two axes."""
        return np.asarray(ndimage.gaussian_filter(image, sigma_m / self.pixel_m, truncate=2.5, axes=(-2, -1)))

    def cast(self, spread: float) -> Floats:
        """A random shift of log colour, shaped (bands, 1, 1)."""
        return self.colour(*self.rng.normal(0, spread, 5))

    def colour(self, red: float, green: float, blue: float, red_edge: float, infrared: float) -> Floats:
        """A colour shaped (bands, 1, 1), to go with an image."""
        return np.array([red, green, blue, red_edge, infrared][: self.bands], np.float32)[:, None, None]


def step(distance: Floats, softness: float) -> Floats:
    """0 where `distance` is well below zero and 1 where it is well above."""
    return np.clip(0.5 + distance / (2 * softness), 0, 1)
