"""Which bands are red, green, blue and alpha. Where the file does not settle it, the user is asked."""

import re
from itertools import product

import numpy as np
from rasterio.io import DatasetReader
from rasterio.windows import Window

from nds_plugin.jobs.errors import BandOrderError, NdsError

RGB = ("red", "green", "blue")
# Tried in this order, so that "red edge" and "infrared" are not taken for red.
_NAMES = {
    "index": r"\b(g?ndvi|ndre|ndwi|[mo]?savi|evi|vari)\b",
    "red edge": r"red ?edge|\breg?\b",
    "near infrared": r"\bnir|infra ?red",
    "other": r"coastal|aerosol|\bgreen i\b",
    "red": r"\bred\b|\br$",
    "green": r"\bgreen\b|\bg$",
    "blue": r"\bblue\b|\bb$",
}
_SENTINEL = {2: "blue", 3: "green", 4: "red", 5: "red edge", 8: "near infrared"}
_NANOMETRES = {
    "blue": (452, 515),
    "green": (535, 590),
    "red": (620, 690),
    "red edge": (695, 755),
    "near infrared": (760, 1000),
}


def find_rgb(dataset: DatasetReader, alpha: int | None, name: str) -> tuple[int, ...]:
    """Band numbers, counted from 1."""
    bands = [band for band in dataset.indexes if band != alpha]
    named = {band: colour for band in bands if (colour := named_colour(dataset, band))}
    tagged = {band: dataset.colorinterp[band - 1].name for band in bands}
    if len(bands) < 3:
        raise NdsError(f"{name} has too few bands for true colour, like an NDVI or grey layer: choose the RGB mosaic.")
    missing = {*RGB} - {*named.values()}
    if len(missing) > len(bands) - len(named):
        raise NdsError(f"{name} is {_kind(list(named.values()))}, not true colour: choose the RGB mosaic.")
    if rgb := _agreed_order(named, tagged):
        return rgb
    raise BandOrderError(
        f"{name} does not say clearly which of its {len(bands)} bands are red, green and blue:"
        " choose them (on the command line, --bands R,G,B)."
    )


def find_infrared(dataset: DatasetReader, name: str) -> int:
    for band in dataset.indexes:
        if named_colour(dataset, band) == "near infrared":
            return int(band)
    raise NdsError(f"{name} has no band named as near infrared, which this model needs: choose another model.")


def _agreed_order(named: dict[int, str], tagged: dict[int, str]) -> tuple[int, ...] | None:
    by_name, by_tag = _first_of_each(named), _first_of_each(tagged)
    # Writers tag the first three bands as red, green and blue whatever they hold, so those tags prove little.
    stock_tags = by_tag == (1, 2, 3)
    if by_name:
        return by_name if stock_tags or by_tag in (None, by_name) else None
    fit_names = all(tagged[band] == colour for band, colour in named.items() if {colour, tagged[band]} & {*RGB})
    all_known = all(band in named or tag not in ("undefined", "alpha") for band, tag in tagged.items())
    return by_tag if fit_names and (all_known or not stock_tags) else None


def find_alpha(dataset: DatasetReader) -> int | None:
    """The last band if it is an on-or-off mask, flagged or not; an infrared band is often flagged as alpha."""
    band = int(dataset.count)
    if band in (1, 3) or named_colour(dataset, band):
        return None
    rows, columns = (np.linspace(0, max(size - 32, 0), 6).astype(int) for size in dataset.shape)
    samples = [dataset.read(band, window=Window(left, top, 32, 32)) for top, left in product(rows, columns)]
    values = np.nan_to_num(np.concatenate(samples, axis=None))
    shown = values[values > 0]
    return band if not shown.size or (np.mean(shown == shown.max()) > 0.7 and shown.max() >= 1) else None


def named_colour(dataset: DatasetReader, band: int) -> str | None:
    """What a band's description or wavelength says it is; None if they are silent or disagree."""
    tags = {key.lower(): value for key, value in (dataset.tags(band) | dataset.tags(band, ns="IMAGERY")).items()}
    description = dataset.descriptions[band - 1] or tags.get("bandname") or ""
    wavelengths = [value for key, value in tags.items() if "wavelength" in key and "unit" not in key]
    wavelengths += re.findall(r"(\d{3}(?:\.\d+)?) ?(?:nm|nanomet)", description.lower())
    colours = {colour_in_name(description, band), *map(_colour_at, wavelengths)} - {None}
    if len(colours) > 1 and "other" not in colours:
        return None
    return "other" if "other" in colours else next(iter(colours), None)


def colour_in_name(text: str, position: int = 0) -> str | None:
    """`position` is the band's number in its file: a third band called B3 is only counted, not named."""
    words = " ".join(re.findall(r"[a-z]+|\d+", text.lower()))
    if colour := next((colour for colour, pattern in _NAMES.items() if re.search(pattern, words)), None):
        return colour
    code = re.search(r"(?<![a-z\d])b(\d\d?)a?(?![a-z\d])", text.lower())
    return _SENTINEL.get(int(code[1]), "other") if code and code[1] != str(position) else None


def _colour_at(wavelength: str) -> str | None:
    number = re.search(r"\d*\.?\d+", wavelength)
    if not number:
        return None
    nanometres = float(number[0]) * (1000 if float(number[0]) < 20 else 1)
    return next((colour for colour, (low, high) in _NANOMETRES.items() if low <= nanometres <= high), "other")


def _first_of_each(colours: dict[int, str]) -> tuple[int, ...] | None:
    first = {colour: band for band, colour in reversed(colours.items())}
    return tuple(first[colour] for colour in RGB) if first.keys() >= {*RGB} else None


def _kind(colours: list[str]) -> str:
    if "index" in colours:
        return "a vegetation index"
    listed = ", ".join(colours)
    if "red edge" in colours:
        return f"a multispectral set ({listed}) as from a Mavic 3M or Sequoia"
    return f"colour-infrared ({listed})" if "near infrared" in colours else f"a set of {listed} bands"
