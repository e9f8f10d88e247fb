"""Which bands are red, green, blue and alpha. Where the file does not settle it, the user is asked."""

from collections.abc import Mapping
from itertools import product

import numpy as np
from rasterio.io import DatasetReader
from rasterio.windows import Window

from nds_plugin.engine.imagery.band_names import RGB, Band, band_at, bands_in_names, wavelengths_in
from nds_plugin.jobs.errors import BandOrderError, NdsError

SAMPLE_PX = 32
SAMPLES_ACROSS = 6


def find_rgb(dataset: DatasetReader, alpha: int | None, name: str) -> tuple[int, ...]:
    """The numbers, counted from 1, of the red, green and blue bands. Raises if there are none, or it is unclear."""
    numbers = [number for number in dataset.indexes if number != alpha]
    named = named_bands(dataset)
    tagged = {number: dataset.colorinterp[number - 1].name for number in numbers}
    if len(numbers) < 3:
        raise NdsError(f"{name} has too few bands for true colour, like an NDVI or grey layer: choose the RGB mosaic.")
    missing = {*RGB} - {*named.values()}
    if len(missing) > len(numbers) - len(named):
        raise NdsError(f"{name} is {_kind(list(named.values()))}, not true colour: choose the RGB mosaic.")
    if rgb := _agreed_order(named, tagged):
        return rgb
    raise BandOrderError(
        f"{name} does not say clearly which of its {len(numbers)} bands are red, green and blue:"
        " choose them (on the command line, --bands R,G,B)."
    )


def find_infrared(dataset: DatasetReader, name: str) -> int:
    """The number of the first band that is named as near infrared."""
    for number, band in named_bands(dataset).items():
        if band == Band.NEAR_INFRARED:
            return number
    raise NdsError(f"{name} has no band named as near infrared, which this model needs: choose another model.")


def find_alpha(dataset: DatasetReader) -> int | None:
    """The last band if it is an on-or-off mask, flagged or not; an infrared band is often flagged as alpha."""
    last = int(dataset.count)
    if last in (1, 3) or last in named_bands(dataset):
        return None
    rows, columns = (np.linspace(0, max(size - SAMPLE_PX, 0), SAMPLES_ACROSS).astype(int) for size in dataset.shape)
    windows = [Window(left, top, SAMPLE_PX, SAMPLE_PX) for top, left in product(rows, columns)]
    values = np.nan_to_num(np.concatenate([dataset.read(last, window=window) for window in windows], axis=None))
    shown = values[values > 0]
    if not shown.size:
        return last
    is_on_or_off = np.mean(shown == shown.max()) > 0.7 and shown.max() >= 1
    return last if is_on_or_off else None


def named_bands(dataset: DatasetReader) -> dict[int, Band]:
    """What descriptions and wavelengths say each band is, by its number. Where they disagree, it is left out."""
    tags = {number: _tags(dataset, number) for number in dataset.indexes}
    descriptions = [dataset.descriptions[number - 1] or tags[number].get("bandname", "") for number in tags]
    named = {}
    for number, description, by_name in zip(tags, descriptions, bands_in_names(descriptions), strict=True):
        stated = [value for key, value in tags[number].items() if "wavelength" in key and "unit" not in key]
        by_wavelength = map(band_at, [*stated, *wavelengths_in(description)])
        readings = {band for band in (by_name, *by_wavelength) if band}
        if Band.OTHER in readings:
            named[number] = Band.OTHER
        elif len(readings) == 1:
            named[number] = readings.pop()
    return named


def _tags(dataset: DatasetReader, number: int) -> dict[str, str]:
    return {key.lower(): value for key, value in (dataset.tags(number) | dataset.tags(number, ns="IMAGERY")).items()}


def _agreed_order(named: dict[int, Band], tagged: dict[int, str]) -> tuple[int, ...] | None:
    by_name = _first_of_each(named)
    by_tag = _first_of_each(tagged)
    # Writers tag the first three bands as red, green and blue whatever they hold, so those tags prove little.
    has_stock_tags = by_tag == (1, 2, 3)
    if by_name:
        return by_name if has_stock_tags or by_tag in (None, by_name) else None
    tags_fit_names = all(tagged[number] == band for number, band in named.items() if {band, tagged[number]} & {*RGB})
    are_all_known = all(number in named or tag not in ("undefined", "alpha") for number, tag in tagged.items())
    return by_tag if tags_fit_names and (are_all_known or not has_stock_tags) else None


def _first_of_each(bands: Mapping[int, str]) -> tuple[int, ...] | None:
    first = {band: number for number, band in sorted(bands.items(), reverse=True)}
    return tuple(first[band] for band in RGB) if first.keys() >= {*RGB} else None


def _kind(bands: list[Band]) -> str:
    if Band.INDEX in bands:
        return "a vegetation index"
    listed = ", ".join(bands)
    if Band.RED_EDGE in bands:
        return f"a multispectral set ({listed}) as from a Mavic 3M or Sequoia"
    return f"colour-infrared ({listed})" if Band.NEAR_INFRARED in bands else f"a set of {listed} bands"
