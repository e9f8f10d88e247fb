"""The columns of scouts' notes: what people call them, and how they fill them in."""

import datetime
import re
from contextlib import suppress
from unicodedata import normalize

from nds_plugin.agronomy.causes import is_treatable, nutrients_in, plain_cause
from nds_plugin.jobs.dates import date_in_text
from nds_plugin.jobs.errors import AmbiguousDateError, NdsError

type Cells = dict[str, str]

_DAY_0 = datetime.date(1899, 12, 30)
_NAMES = {
    "patch": r"patch(es)?( ?(number|no|nr|id|#))?",
    "verdict": "verdict",
    "stress": "stress",
    "cause": "cause",
    "note": r"notes?|comments?|remarks?|description|observations?",
    "photo": r"(photo|picture|image)s?( ?\d)?",
    "tissue": r"tissue( (result|test))?|lab result",
    "scouted": r"date|scouted|date scouted",
    "field": r"field( name)?",
    "map": "map",
    "about": "about",
    "position": "position",
    "latitude": "lat(itude)?",
    "longitude": "lon(g|gitude)?",
}
_YES = ("1", "1.0", "1,0", "1.00", "1,00", "true", "yes", "y", "stress", "confirmed", "stress confirmed")
_NO = ("0", "0.0", "0,0", "0.00", "0,00", "false", "no", "not stress", "no stress", "ruled out")
_OPEN = ("", "?", "unsure", "not sure", "maybe", "unknown", "pending", "not visited")
_LAB_WORDS = {"lab", "leaf", "tissue", "sample", "ppm", "spad", "ph", "no3", "na", "cl", "al", "%"}


def standard_name(heading: str) -> str:
    """Our name for a column such as 'Verdict (yes or no)'. Any other keeps its own."""
    heading = " ".join(normalize("NFKC", heading).split())
    words = " ".join(re.sub(r"\(.*\)|[_.:?*\"-]", " ", heading.casefold()).split())
    return next((name for name, pattern in _NAMES.items() if re.fullmatch(pattern, words)), heading)


def is_ours(name: str) -> bool:
    """Whether it is a standard name."""
    return name in _NAMES


def is_lab_column(name: str) -> bool:
    """Whether it is named like a figure of a tissue test."""
    words = re.findall(r"[^\W_]+|%", name.casefold())
    return any(word in _LAB_WORDS or (word != "other" and nutrients_in(word)) for word in words)


def plain_text(value: object) -> str:
    """A cell as text, or nothing for any of the ways in which programs save an empty one."""
    text = f"{value:g}" if isinstance(value, float) else str(value).strip()
    return text if plain_cause(text) and text != "NaT" else ""


def is_verdict(text: str) -> bool:
    """Whether it plainly says yes or no."""
    return plain_cause(text) in (*_YES, *_NO)


def read_verdicts(rows: list[Cells], source: str) -> list[bool | None]:
    """Of a form's rows. A cause that fertiliser cannot cure rules the ground out, whatever the verdict would be."""
    written = [plain_cause(row.get("verdict")).rstrip(".!") for row in rows]
    noes = (*_NO, "n") if "y" in written else _NO  # by itself, N could be nitrogen
    for text in written:
        if text not in (*_YES, *noes, *_OPEN):
            raise NdsError(
                f"The verdict '{text[:30]}' in {source} is unclear: write yes or no, and what you found under cause."
            )
    curable = [is_treatable(plain_cause(row.get("cause"))) for row in rows]
    return [
        None if text in _OPEN and is_curable else text in _YES
        for text, is_curable in zip(written, curable, strict=True)
    ]


def plain_day(text: str) -> str:
    """Like 2026-07-14, or as it was written if it has no reading or two."""
    if re.fullmatch(r"[45]\d{4}", text):  # a spreadsheet's count of days
        return str(_DAY_0 + datetime.timedelta(int(text)))
    with suppress(AmbiguousDateError):
        return str(date_in_text(text) or text)
    return text
