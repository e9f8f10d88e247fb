"""What each band of one file holds. Where the file does not settle it, the user is asked."""

import re
from collections.abc import Collection, Mapping
from pathlib import PurePath

import numpy as np
from rasterio.io import DatasetReader

from nds_plugin.engine.imagery.band_names import RGB, band_at, bands_in_names, misfit, wavelengths_in
from nds_plugin.engine.imagery.cameras import conventional_order, likely_order
from nds_plugin.engine.imagery.indices import SPECTRUM, index_for
from nds_plugin.engine.imagery.samples import spot_values
from nds_plugin.jobs.bands import Band, typed
from nds_plugin.jobs.errors import BandOrderError, NdsError

type Numbers = dict[Band, int]  # of the bands that are used, counted from 1

INFRARED = (Band.RED_EDGE, Band.NEAR_INFRARED)
_BY_TAG = {"rededge": Band.RED_EDGE, "nir": Band.NEAR_INFRARED}
_UNUSED_TAGS = ("pan", "coastal", "yellow", "swir", "mwir", "lwir", "tir")


def find_bands(dataset: DatasetReader, alpha: int | None, name: str, rgb: tuple[int, ...] | None = None) -> Numbers:
    """The usable bands of a file that has several. Raises if it is unclear which they are.

    `rgb` are the user's numbers for red, green and blue. Any infrared that the file names is used as well.
    """
    numbers = [number for number in dataset.indexes if number != alpha]
    named = named_bands(dataset)
    by_name = _best_of_each(named, _labels(dataset))
    infrared = {band: by_name[band] for band in INFRARED if band in by_name}
    is_false_colour = bool(rgb and {*rgb} & {*infrared.values()} and shows_nitrogen(by_name))  # as QGIS may show it
    if rgb and not is_false_colour:
        if not set(rgb) <= set(dataset.indexes):
            raise NdsError(f"{name} has only {dataset.count} bands: choose red, green and blue among them.")
        return dict(zip(RGB, rgb, strict=True)) | {band: at for band, at in infrared.items() if at not in rgb}
    tagged = {number: dataset.colorinterp[number - 1].name for number in numbers}
    if agreed := _agreed_order(named, by_name, tagged):
        return dict(zip(RGB, agreed, strict=True)) | infrared
    by_tag = _first_of_each(tagged)
    if by_tag is None:  # no writer tags only some of the colours by default
        named = {number: Band(tag) for number, tag in tagged.items() if tag in RGB} | named
        by_name = _best_of_each(named, _labels(dataset))
    are_enough_named = len(named) >= len(numbers) or by_name.keys() >= {Band.RED, Band.GREEN, Band.NEAR_INFRARED}
    if are_enough_named and by_tag in (None, (1, 2, 3)):
        return by_name
    if not named and (order := conventional_order(dataset, numbers)):
        return numbers_of(order)
    raise unclear_bands(name, likely_order(dataset, numbers), len(numbers))


def unclear_bands(name: str, guess: tuple[Band, ...], count: int) -> BandOrderError:
    """The question about the `count` bands of the flight `name`, with the likeliest answer if there is one."""
    example = f"--bands {typed(guess)}, if that is their order" if guess else "--bands blue,green,red,-,nir or the like"
    return BandOrderError(f"{name} does not say clearly which of its {count} bands is which: name them ({example}).")


def numbers_of(order: tuple[Band, ...]) -> Numbers:
    """The usable bands of a file whose bands are, from the first, those of `order`."""
    return {band: number for number, band in enumerate(order, 1) if band in SPECTRUM}


def shows_nitrogen(bands: Collection[Band]) -> bool:
    """Whether these bands give an index, and also tell crop from soil."""
    return index_for(bands) is not None and (Band.NEAR_INFRARED in bands or Band.RED in bands)


def find_alpha(dataset: DatasetReader) -> int | None:
    """The last band if it is an on-or-off mask, flagged or not; an infrared band is often flagged as alpha."""
    last = int(dataset.count)
    if last in (1, 3) or last in named_bands(dataset):
        return None
    values = np.nan_to_num(spot_values(dataset, [last]))
    shown = values[values > 0]
    if not shown.size:
        return last
    is_on_or_off = np.mean(shown == shown.max()) > 0.7 and shown.max() >= 1
    return last if is_on_or_off else None


def named_bands(dataset: DatasetReader) -> dict[int, Band]:
    """What descriptions and wavelengths say each band is, by its number. Where they disagree, it is left out."""
    descriptions = [_description(dataset, number) for number in dataset.indexes]
    named = {}
    for number, description, by_name in zip(dataset.indexes, descriptions, bands_in_names(descriptions), strict=True):
        by_wavelength = map(band_at, [*_stated_wavelengths(dataset, number), *wavelengths_in(description)])
        tag = dataset.colorinterp[number - 1].name
        by_tag = Band.OTHER if tag in _UNUSED_TAGS and dataset.count > 4 else _BY_TAG.get(tag)
        readings = {band for band in (by_name, by_tag, *by_wavelength) if band}
        if Band.OTHER in readings:
            named[number] = Band.OTHER
        elif len(readings) == 1:
            named[number] = readings.pop()
    return named


def _description(dataset: DatasetReader, number: int) -> str:
    return dataset.descriptions[number - 1] or _tags(dataset, number).get("bandname") or _file_behind(dataset, number)


def _file_behind(dataset: DatasetReader, number: int) -> str:
    """A virtual raster of one file a band names its bands only by those files."""
    if dataset.driver != "VRT":
        return ""
    firsts = [dataset.tags(band, ns="vrt_sources").get("source_0", "") for band in dataset.indexes]
    files = [match[1] for source in firsts if (match := re.search(r">([^<]+)</SourceFilename>", source))]
    return PurePath(files[number - 1]).stem if len({*files}) == dataset.count else ""


def _tags(dataset: DatasetReader, number: int) -> dict[str, str]:
    return {key.lower(): value for key, value in (dataset.tags(number) | dataset.tags(number, ns="IMAGERY")).items()}


def _stated_wavelengths(dataset: DatasetReader, number: int) -> list[str]:
    tags = _tags(dataset, number).items()
    return [value for key, value in tags if "wavelength" in key and not re.search("unit|fwhm", key)]


def _labels(dataset: DatasetReader) -> dict[int, str]:
    return {
        number: " ".join([_description(dataset, number), *_stated_wavelengths(dataset, number)])
        for number in dataset.indexes
    }


def _best_of_each(named: dict[int, Band], labels: dict[int, str]) -> Numbers:
    """A camera of ten bands has two of most colours, and three of red edge."""
    return {
        band: min(numbers, key=lambda number: misfit(labels[number], band))
        for band in SPECTRUM
        if (numbers := [number for number in named if named[number] == band])
    }


def _agreed_order(named: dict[int, Band], best: Numbers, tagged: dict[int, str]) -> tuple[int, ...] | None:
    by_tag = _first_of_each(tagged)
    # Writers tag the first three bands as red, green and blue whatever they hold, so those tags prove little.
    has_stock_tags = by_tag == (1, 2, 3)
    if best.keys() >= {*RGB}:
        by_name = tuple(best[band] for band in RGB)
        return by_name if has_stock_tags or by_tag in (None, by_name) else None
    tags_fit_names = all(tagged[number] == band for number, band in named.items() if {band, tagged[number]} & {*RGB})
    are_all_known = all(number in named or tag not in ("undefined", "alpha") for number, tag in tagged.items())
    return by_tag if tags_fit_names and (are_all_known or not has_stock_tags) else None


def _first_of_each(bands: Mapping[int, str]) -> tuple[int, ...] | None:
    first = {band: number for number, band in sorted(bands.items(), reverse=True)}
    return tuple(first[band] for band in RGB) if first.keys() >= {*RGB} else None
