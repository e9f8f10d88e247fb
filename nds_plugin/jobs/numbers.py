"""Numbers as people type and save them, with a decimal point or a decimal comma. Doubtful ones are never guessed."""

import re
from collections.abc import Iterable
from unicodedata import normalize

from nds_plugin.jobs.errors import AmbiguousNumberError, NdsError

_THOUSANDS_MARKS = {".": ", '\u2019", ",": ". '\u2019"}  # by decimal mark
DECIMAL_MARKS = "".join(_THOUSANDS_MARKS)


def parse_number(text: str, label: str, maximum: float, decimal_marks: str = DECIMAL_MARKS) -> float:
    """The number that `text` means, for a setting called `label` that goes up to `maximum`.

    '12,5' and '12.5' are alike. '1,200' and '1.200' are refused wherever they could be meant as thousands.
    """
    readings = _readings(text)
    values = sorted({readings[mark] for mark in decimal_marks if mark in readings}, key=abs)
    if not values:
        raise NdsError(f"{label} cannot be '{text.strip()[:40]}': write a plain number, like 120 or 12.5.")
    decimal = values[0]
    thousands = values[-1]
    is_plausible = maximum >= 1000 and ("," in text or thousands <= maximum or thousands % 100 == 0)
    if thousands != decimal and is_plausible:
        raise AmbiguousNumberError(
            "{label} '{text}' could be {decimal:g} or {thousands:.0f}: write {decimal:.4f} or {thousands:.0f}.",
            label=label,
            text=text.strip(),
            decimal=decimal,
            thousands=thousands,
        )
    return decimal


def decimal_marks_of(column: Iterable[str]) -> str:
    """The decimal mark that a column's clear cells show it to use; both marks, if they do not settle it."""
    shown = {mark for text in column if len(readings := _readings(text)) == 1 for mark in readings}
    return shown.pop() if len(shown) == 1 else DECIMAL_MARKS


def format_number(value: float, decimal_mark: str = ".") -> str:
    """Text that `parse_number` reads back, whichever mark it is given."""
    text = f"{value:.6f}".rstrip("0").rstrip(".")
    if len(set(_readings(text).values())) > 1:
        text += "0"
    return text.replace(".", decimal_mark)


def _readings(text: str) -> dict[str, float]:
    """By the decimal mark that each assumes."""
    text = normalize("NFKC", text).strip().replace("\u2212", "-")
    readings = {}
    for mark, groupers in _THOUSANDS_MARKS.items():
        whole = rf"\d*|[1-9]\d{{0,2}}(?:[{groupers}]\d{{3}})+"
        if re.fullmatch(rf"[+-]?(?=[{mark}]?\d)(?:{whole})(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?", text):
            readings[mark] = float(re.sub(f"[{groupers}]", "", text).replace(mark, "."))
    return readings
