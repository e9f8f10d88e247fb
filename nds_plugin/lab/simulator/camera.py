"""What a camera adds to the lit crop: texture, the sensor, colour processing and gaps."""

from io import BytesIO

import numpy as np
from PIL import Image

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.lab.simulator.canvas import GREEN, Canvas, step
from nds_plugin.lab.simulator.layout import Layout
from nds_plugin.lab.simulator.light import Light, shading


class Camera:
    """One season's imagery source. Its light, graininess and colour processing carry over from date to date."""

    def __init__(self, canvas: Canvas, layout: Layout) -> None:
        self.canvas = canvas
        self.layout = layout
        self.light = Light(canvas, layout)
        self.graininess = canvas.log_between(0.012, 0.16)
        self.contrast = canvas.log_between(0.8, 2.1 if canvas.bands == 3 else 1.5)  # photos are often stretched
        self.saturation = canvas.log_between(0.8, 1.35) if canvas.bands == 3 else 1
        self.jpeg_quality = round(canvas.between(80, 98)) if canvas.bands == 3 and canvas.chance(0.15) else None
        self.source_pixel_m = canvas.log_between(2, 10) if canvas.chance(0.1) else 0

    def photograph(self, colour: Floats) -> Floats:
        """Log colour to brightness from 0 to 1, both shaped (bands, rows, columns)."""
        canvas = self.canvas
        light = np.exp(colour + self.light.of_flight() + self._texture())
        if canvas.chance(0.2):
            light += canvas.between(0.03, 0.2) * step(canvas.rough_noise(canvas.between(80, 300)), 1.5)  # haze
        if canvas.chance(0.1):
            light += 0.5 * (canvas.grain() > 3.3)  # glints
        light = np.maximum(light - 0.09 * canvas.between(0, 1) ** 3 * np.exp(canvas.cast(0.3)), 0.02)  # black level
        grey = np.log(light).mean(axis=0)
        light = np.exp(grey + (np.log(light) - grey) * self.saturation)
        light *= self._gain(light)
        exposed = 0.38 * np.exp(canvas.cast(0.08)) * (light / 0.38) ** (self.contrast * canvas.log_between(0.8, 1.25))
        if canvas.chance(0.3):
            exposed = np.tanh(exposed)  # a tone curve's shoulder
        image = self._resample(exposed).clip(0, 1)
        if self.jpeg_quality:
            image = _compressed(image, self.jpeg_quality)
        return image.clip(min=2 / 255)

    def coverage(self) -> Mask:
        """Where the mosaic has pixels."""
        canvas = self.canvas
        if not canvas.chance(0.15):
            return np.ones((canvas.size, canvas.size), bool)
        return canvas.rough_noise(canvas.log_between(40, 300)) < canvas.between(0.8, 2.5)

    def _gain(self, light: Floats) -> float:
        """Most cameras expose for the field, so that sun on a shaded one burns out."""
        if not self.canvas.chance(0.6):
            return 1
        return self.canvas.between(0.3, 0.45) / float(np.median(light[GREEN][self.layout.inside]))

    def _texture(self) -> Floats:
        """Shadows between plants, and rows that beat against the pixels as moire."""
        canvas = self.canvas
        layout = self.layout
        amount = self.graininess * canvas.log_between(0.7, 1.4)
        texture = canvas.grain() * 0.8 + 0.3 * canvas.noise(4)
        texture += canvas.between(0.1, 0.8) * canvas.streaks(layout.row_angle, canvas.log_between(6, 80), 1.5)
        if canvas.chance(0.6):
            headland = np.maximum(*layout.headlands)
            texture += canvas.log_between(0.3, 2.5) * (
                self._moire(0) * (1 - headland) + self._moire(np.pi / 2) * headland
            )
        colour_noise = np.stack([canvas.grain() for _ in range(canvas.bands)]) * canvas.between(0.1, 0.5)
        soil_between_rows = canvas.colour(canvas.between(1, 2.2), 1, canvas.between(0.6, 1.2), 0.3, -0.2)
        hue = shading(canvas) if canvas.chance(0.6) else soil_between_rows
        blotch_m = canvas.log_between(3, 12)  # as compression leaves them
        blotches = np.stack([canvas.noise(blotch_m) for _ in range(canvas.bands)]) * canvas.log_between(0.002, 0.02)
        return np.asarray(amount * (texture * hue + colour_noise) + blotches)

    def _moire(self, turn: float) -> Floats:
        canvas = self.canvas
        _, across = canvas.axes(self.layout.row_angle + turn + canvas.between(-0.4, 0.4))
        phase = across * (2 * np.pi / canvas.log_between(2.5, 11)) + canvas.between(0.5, 4) * canvas.noise(90)
        return np.asarray(np.sin(phase) * np.clip(1 + 0.4 * canvas.noise(120), 0, None))

    def _resample(self, image: Floats) -> Floats:
        canvas = self.canvas
        if self.source_pixel_m <= canvas.pixel_m:
            return canvas.blur(image, canvas.between(0.5, 1.2)) if canvas.chance(0.3) else image
        coarse_px = int(canvas.width_m / self.source_pixel_m)
        coarse = (coarse_px, coarse_px)
        full = (canvas.size, canvas.size)
        bands = (Image.fromarray(band).resize(coarse, Image.Resampling.BOX) for band in image)
        return np.stack([np.asarray(band.resize(full, Image.Resampling.BILINEAR)) for band in bands])


def _compressed(image: Floats, quality: int) -> Floats:
    """Red, green and blue, after a round trip through JPEG."""
    file = BytesIO()
    Image.fromarray(np.dstack(list(255 * image + 0.5)).astype(np.uint8)).save(file, "JPEG", quality=quality)
    return np.moveaxis(np.asarray(Image.open(file), np.float32), -1, 0) / 255
