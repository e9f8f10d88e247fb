"""What a band is, going by the words and wavelengths in its name or its file's name."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import and_
from statistics import mean

from nds_plugin.jobs.bands import Band as Band

RGB = (Band.RED, Band.GREEN, Band.BLUE)
INDEX_WORDS = r"\b([gbe]?ndvi|ndre|ndwi|[mo]?savi|evi|vari|gli|exg|ngrdi|plant health)\b"
# Tried in this order, so that "red edge" and "infrared" are not taken for red.
_WORDS = {
    Band.INDEX: INDEX_WORDS,
    Band.SCENE_CLASSES: r"\bscl\b|scene classification",
    Band.RED_EDGE: r"red ?edge|\breg?\b",
    Band.NEAR_INFRARED: r"\bnir|infra ?red",
    Band.OTHER: r"coastal|aerosol|(deep|ultra) ?blue|\bgreen i\b|\byellow$|\bpan(chro\w*)?\b|thermal|\b[ls]wir",
    Band.RED: r"\bred\b|\br$",
    Band.GREEN: r"\bgreen\b|\bg(re)?$",
    Band.BLUE: r"\bblue\b|\bb$",
}
_SENTINEL_CODES = {2: Band.BLUE, 3: Band.GREEN, 4: Band.RED, 5: Band.RED_EDGE, 8: Band.NEAR_INFRARED}
_NANOMETRES = {
    Band.BLUE: (452, 515),
    Band.GREEN: (535, 590),
    Band.RED: (620, 690),
    Band.RED_EDGE: (695, 755),
    Band.NEAR_INFRARED: (760, 1000),
}
# Where most cameras have each band.
_USUAL_NM = {Band.BLUE: 480, Band.GREEN: 560, Band.RED: 665, Band.RED_EDGE: 717, Band.NEAR_INFRARED: 840}
_NUMBER = r"\d*\.?\d+"
_BAND_WITH_NUMBER = r"(blue|green|red|edge|nir) ?[4-9]\d\d(?: ?nm)?\b"
_RANGE = rf"({_NUMBER})(?:\s*(?:-|\u2013|to)\s*({_NUMBER}))?"
_UNIT = r"(?:nm|[u\u00b5\u03bc]m|nanomet\w+|micro\w+)\b"


def bands_in_names(names: Sequence[str], *, are_numbered: bool = True) -> list[Band | None]:
    """The band that each of a set of names stands for, if any.

    Words that all the names share are the project's or the camera's, such as RedEdge, and count only if nothing else
    does. With `are_numbered`, the names are of a file's bands in order, and a third called B3 is only counted.
    """
    words = [words_of(name) for name in names]
    telling = [name for name in words if _band_in(name, 0)]
    shared = reduce(and_, map(Counter, telling), Counter(word for name in words for word in name))
    has_sentinel_code = any("b8a" in name for name in words)
    positions = range(1, len(names) + 1) if are_numbered and not has_sentinel_code else [0] * len(names)
    own = [_band_in(_without(name, shared), position) for name, position in zip(words, positions, strict=True)]
    return own if any(own) else list(map(_band_in, words, positions, strict=True))


def other_words(name: str) -> tuple[str, ...]:
    """The words of a file's name that say nothing of its band, and so are the same for each band of a flight."""
    words = re.sub(_BAND_WITH_NUMBER, "", " ".join(words_of(name))).split()
    return tuple(word for word in words if not _band_in([word], 0) and not re.fullmatch(r"near|edge|\d+m", word))


def misfit(label: str, band: Band) -> float:
    """How far a wavelength in a band's `label` lies from the usual one, in nanometres; 0 if it has none."""
    numbers = [float(number) for number in re.findall(r"(?<![\d.])(?:\d{3}(?:\.\d+)?|0\.\d+)(?!\d)", label)]
    distances = [abs(number * (1000 if number < 1 else 1) - _USUAL_NM[band]) for number in numbers]
    nearest = min((distance for distance in distances if distance < 50), default=0)
    return nearest + ("b8a" in words_of(label))  # which is twice as coarse as Sentinel-2's other NIR


def words_of(name: str) -> list[str]:
    """The runs of letters and digits in `name`, in lower case."""
    return re.findall(r"[a-z\d]+", name.lower())


def wavelengths_in(description: str) -> list[str]:
    """Each wavelength or range of them that has a unit, such as '668 nm' or '(0.618 - 0.689) um'."""
    return [match[0] for match in re.finditer(rf"(?<![\w.]){_RANGE}[\s)\]]*{_UNIT}", description.lower())]


def band_at(wavelength: str) -> Band | None:
    """The band at a wavelength, or at the middle of a range, in nanometres or micrometres."""
    match = re.search(_RANGE, wavelength)
    if not match:
        return None
    ends = [float(number) * (1000 if float(number) < 20 else 1) for number in match.groups() if number]
    if max(ends) - min(ends) > 200:  # panchromatic
        return Band.OTHER
    return next((band for band, (low, high) in _NANOMETRES.items() if low <= mean(ends) <= high), Band.OTHER)


def _without(words: list[str], shared: Counter[str]) -> list[str]:
    """Of a word that a name has once more than the others, the last is kept."""
    return [word for place, word in enumerate(words) if words[:place].count(word) >= shared[word]]


def _band_in(words: list[str], position: int) -> Band | None:
    text = " ".join(re.findall(r"[a-z]+|\d+", " ".join(words)))
    for band, pattern in _WORDS.items():
        if re.search(pattern, text):
            return band
    code = re.search(r"\bb(\d\d?)a?\b", " ".join(words))
    return _SENTINEL_CODES.get(int(code[1]), Band.OTHER) if code and code[1] != str(position) else None
