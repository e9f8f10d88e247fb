"""The orders in which known cameras and providers write bands that they do not name."""

import re
from pathlib import PurePath

import numpy as np
from rasterio.io import DatasetReader

from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.imagery.band_names import RGB, words_of
from nds_plugin.engine.imagery.samples import imagery_values
from nds_plugin.jobs.bands import Band

type Order = tuple[Band, ...]

_LETTERS = {"B": Band.BLUE, "G": Band.GREEN, "R": Band.RED, "E": Band.RED_EDGE, "N": Band.NEAR_INFRARED}
_PLANET = {4: "BGRN", 8: "-B-G-REN"}
_PLANET_NAME = re.compile(r"\banalytic(ms)?\b")
_CIR_NAME = re.compile(r"\b(cir|nrg|colou?r infrared)\b")
_NAIP_NAME = re.compile(r"\bnaip|\brgb(n|i|nir|ir)\b|^m \d{7} [ns][ew]\b")
MOST_BLUE_OVER_GREEN = 1.35  # haze over an uncorrected satellite scene stays below it
FEWEST_SAMPLES = 100


def conventional_order(dataset: DatasetReader, numbers: list[int]) -> Order:
    """The order of the bands `numbers`, if the file is of a kind that always has the same one. Otherwise empty."""
    name = " ".join(words_of(PurePath(dataset.name).stem))
    if _PLANET_NAME.search(name) and len(numbers) in _PLANET and dataset.dtypes[0] != "uint8":
        return _spelt(_PLANET[len(numbers)])
    has_stock_tags = [tag.name for tag in dataset.colorinterp[:3]] == list(RGB)
    if len(numbers) == 4 and has_stock_tags and dataset.dtypes[0] == "uint8":
        values = imagery_values(dataset, numbers)
        if _ends_in_infrared(values) and (_NAIP_NAME.search(name) or _starts_with_red(values)):
            return _spelt("RGBN")
    return ()


def is_colour_infrared(dataset: DatasetReader, numbers: list[int]) -> bool:
    """Whether a picture of three bands is both named so, and looks so."""
    is_named = len(numbers) == 3 and _CIR_NAME.search(" ".join(words_of(PurePath(dataset.name).stem)))
    return bool(is_named and likely_order(dataset, numbers) == _spelt("NRG"))


def likely_order(dataset: DatasetReader, numbers: list[int]) -> Order:
    """The likeliest order of the bands `numbers`, going by a crop's spectrum, to offer and never to assume."""
    values = imagery_values(dataset, numbers)
    if values.shape[1] < FEWEST_SAMPLES:
        return ()
    typical = np.median(values, axis=1)
    visible = "RGB" if len(numbers) >= 3 and _starts_with_red(values) else "BGR"
    match len(numbers):
        case 3:
            return _likely_of_three(typical, visible)
        case 4:
            return _spelt(f"{visible}N" if typical[2] < 1.15 * max(typical[:2]) else "GREN")
        case 5:
            return _spelt(visible + ("EN" if typical[3] < typical[4] else "NE"))
        case 6:  # MicaSense's Altum ends with heat, and its RedEdge-P has a panchromatic band among the others
            return _spelt("BG-REN" if typical[3] < typical[2] else "BGREN-")
        case 8:
            return _spelt(_PLANET[8])
        case 10:
            return _spelt("-B-G-R-E-N")
    return ()


def _likely_of_three(typical: Floats, visible: str) -> Order:
    first, second, third = typical
    if first > 1.2 * second and third > 0.95 * second and first > third:
        return _spelt("NRG")
    return _spelt("RGN" if third > MOST_BLUE_OVER_GREEN * second else visible)


def _starts_with_red(values: Floats) -> bool:
    """Soil, stress and haze all make red vary more than blue, as it did in each of 60 real flights."""
    first, _, third = np.log(values[:3]).std(axis=1)
    return bool(first > third)


def _ends_in_infrared(values: Floats) -> bool:
    """The greenest ground is far brighter in infrared than in red or blue."""
    if values.shape[1] < FEWEST_SAMPLES:
        return False
    greenness = values[1] / values[:3].sum(axis=0)
    first, _, third, last = np.median(values[:, greenness >= np.quantile(greenness, 0.75)], axis=1)
    return bool(last > 1.1 * max(first, third))


def _spelt(letters: str) -> Order:
    return tuple(_LETTERS.get(letter, Band.OTHER) for letter in letters)
