"""Canopy and soil reflectance from PROSAIL (Jacquemoud et al., 2009), as the bands of a camera record it.

PROSAIL's spectra are stored, so that only making them again needs the `spectra` extra:

    python -m nds_plugin.lab.simulator.spectra
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
lazy import prosail

from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.imagery.colour import GAMMA
from nds_plugin.lab.simulator.canvas import Canvas

SPECTRA_FILE = Path(__file__).with_name("spectra.npz")
WAVELENGTHS_NM = np.arange(400, 951, 10)
LOSSES = np.linspace(-0.25, 1.5, 8)  # the log of healthy chlorophyll over the leaf's own
CANOPIES = 64
# The centre and the width at half height of red, green, blue, red edge and near infrared, in nanometres. These are
# round figures for each kind of camera, and every season moves them a little.
PHOTO_BANDS = ((620, 70), (535, 90), (465, 80), (720, 40), (830, 80))
SURVEY_BANDS = (
    ((668, 14), (560, 27), (475, 32), (717, 12), (842, 57)),  # narrow, as MicaSense's
    ((660, 40), (550, 40), (470, 40), (735, 10), (790, 40)),  # as the Sequoia's
    ((650, 32), (560, 32), (450, 32), (730, 32), (860, 52)),  # as DJI's
    ((665, 30), (560, 35), (490, 65), (705, 15), (842, 115)),  # as Sentinel-2's
    ((630, 80), (545, 90), (485, 60), (705, 16), (820, 80)),  # broad, as PlanetScope's
    PHOTO_BANDS,
)


@dataclass(frozen=True)
class Palette:
    """Log colour against a healthy canopy's, on a photo's tone scale. Each is shaped (bands, 1, 1)."""

    slope: Floats  # for each unit of chlorophyll loss
    bend: Floats  # for its square: severe shortage turns redder
    soil: Floats

    def paling(self, loss: Floats) -> Floats:
        """(bands, rows, columns), for leaves that have lost that much chlorophyll."""
        loss = loss.clip(float(LOSSES[0]), float(LOSSES[-1]))
        return np.asarray(loss * (self.slope + self.bend * loss))


def draw_palette(canvas: Canvas) -> Palette:
    """A random canopy and soil, through a random camera with some haze or flare."""
    canopies, (dry, wet) = _stored()
    response = _draw_response(canvas)
    veil = canvas.log_between(0.003, 0.025) * (WAVELENGTHS_NM / 550) ** -canvas.between(0, 2.5)

    def recorded(spectra: Floats) -> Floats:
        return np.asarray(np.log((spectra + veil) @ response.T) / GAMMA)

    by_loss = recorded(canopies[canvas.rng.integers(len(canopies))])
    bend, slope, healthy = np.polyfit(LOSSES, by_loss, 2)
    if canvas.bands == 3:
        bend *= canvas.between(0, 1)  # in real photos, even severe shortage can keep its hue
    soil = recorded((wet + canvas.between(0.1, 0.8) * (dry - wet)) * canvas.between(0.6, 1.1)) - healthy
    return Palette(*(canvas.colour(*values) for values in (slope, bend, soil)))


def _draw_response(canvas: Canvas) -> Floats:
    """(bands, wavelengths): each band's sensitivity, which sums to 1."""
    is_photo = canvas.bands == 3 and canvas.chance(0.8)
    centres, widths = np.transpose(PHOTO_BANDS if is_photo else canvas.rng.choice(SURVEY_BANDS))
    centres = centres + canvas.rng.normal(0, 0.1, len(centres)) * widths
    spreads = widths * canvas.rng.uniform(0.85, 1.15, len(widths)) / 2.355
    response = np.exp(-0.5 * ((WAVELENGTHS_NM - centres[:, None]) / spreads[:, None]) ** 2)
    return np.asarray(response / response.sum(axis=1, keepdims=True))


@cache
def _stored() -> tuple[Floats, Floats]:
    with np.load(SPECTRA_FILE) as stored:
        return stored["canopies"].astype(np.float32), stored["soils"].astype(np.float32)


def canopy_spectra(number: int) -> Floats:
    """(losses, wavelengths): what PROSAIL gives for closed canopy `number`, as its leaves lose chlorophyll."""
    rng = np.random.default_rng(number)
    chlorophyll = rng.uniform(42, 65)
    carotenoids = chlorophyll * rng.uniform(0.16, 0.25)
    carotenoid_loss = rng.uniform(0.4, 1)  # they fade more slowly, which is why the leaf turns yellow
    canopy = {
        "n": rng.uniform(1.3, 1.8),
        "cbrown": 0,
        "cw": 0.015,
        "cm": rng.uniform(0.003, 0.007),
        "lidfa": rng.uniform(35, 65),
        "hspot": 0.1,
        "tts": rng.uniform(20, 50),
        "tto": rng.uniform(0, 15),
        "psi": rng.uniform(0, 180),
        "rsoil": 1,
        "psoil": 0.3,
    }
    leaf_area = rng.uniform(3.5, 5.5)
    leaf_area_loss = rng.uniform(0, 0.35)
    spectra = [
        prosail.run_prosail(
            cab=chlorophyll * np.exp(-loss),
            car=carotenoids * np.exp(-carotenoid_loss * loss),
            lai=leaf_area * np.exp(-leaf_area_loss * loss),
            prospect_version="D",
            **canopy,
        )
        for loss in LOSSES
    ]
    return np.array(spectra)[:, WAVELENGTHS_NM - 400]


def store_spectra() -> None:
    """Replaces the stored spectra with what PROSAIL gives."""
    canopies = np.array([canopy_spectra(number) for number in range(CANOPIES)], np.float16)
    soils = np.array([prosail.spectral_lib.soil.rsoil1, prosail.spectral_lib.soil.rsoil2], np.float16)
    np.savez_compressed(SPECTRA_FILE, canopies=canopies, soils=soils[:, WAVELENGTHS_NM - 400])


if __name__ == "__main__":
    store_spectra()
