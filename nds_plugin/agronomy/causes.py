"""Why a crop is yellow, and whether fertiliser can help."""

import re
from unicodedata import normalize

NITROGEN = "nitrogen"
UNNAMED_NUTRIENT = "other nutrient"
ANOTHER_VARIETY = "another variety"  # paler by nature, and so not treated
_OTHER_NAMES = {
    NITROGEN: ("n", "nitrate"),
    "sulphur": ("s", "sulfur"),
    "phosphorus": ("p", "phosphorous", "phosphate"),
    "potassium": ("k", "potash"),
    "magnesium": ("mg",),
    "calcium": ("ca",),
    "zinc": ("zn",),
    "manganese": ("mn",),
    "iron": ("fe",),
    "boron": ("b",),
    "copper": ("cu",),
    "molybdenum": ("mo",),
}
OTHER_NUTRIENTS = tuple(name for name in _OTHER_NAMES if name != NITROGEN)
# Those that the dock offers. A scout may write any other.
CAUSES = (
    NITROGEN,
    "sulphur",
    UNNAMED_NUTRIENT,
    "water",
    "disease",
    "compaction",
    "weeds",
    "poor stand",
    "pests",
    ANOTHER_VARIETY,
)

_NUTRIENTS = {word: name for name, others in _OTHER_NAMES.items() for word in (name, *others)}
_SHORTAGE_WORDS = {"deficiency", "deficient", "def", "shortage", "short", "lack", "low", "stress", "of", "and", "in"}
_ANY_NUTRIENT_WORDS = {"nutrient", "nutrients"}
_BLANKS = {"", "-", "none", "null", "nan", "n/a", "na", "#n/a"}  # as spreadsheets and phones save an empty cell


def plain_cause(written: object) -> str:
    """A cause in lower case, or nothing if none was given."""
    cause = " ".join(normalize("NFKC", str(written)).casefold().split())
    return "" if cause in _BLANKS else cause


def is_treatable(cause: str) -> bool:
    """Whether a plain cause is blank or names nothing but nutrients. 'Nitrogen or water' and 'N?' are not."""
    words = set(_words(cause)) - _SHORTAGE_WORDS
    unnamed = {"other", *_ANY_NUTRIENT_WORDS} if words & _ANY_NUTRIENT_WORDS else set()
    return not cause or bool(words and words <= _NUTRIENTS.keys() | unnamed)


def is_seasonal(is_confirmed: bool, cause: str) -> bool:
    """Whether a mark lapses with its season. A shortage or a variety is one crop's, while wet ground stays wet."""
    return is_confirmed or ANOTHER_VARIETY in cause


def verdict_text(is_confirmed: bool, cause: str) -> str:
    """What a scout's verdict and plain cause come to, such as 'Confirmed: nitrogen' or 'Not for fertiliser: weeds'."""
    words = ("Confirmed" if is_confirmed else "Ruled out") if is_treatable(cause) else "Not for fertiliser"
    return f"{words}: {cause_text(cause)}" if cause else words


def cause_text(cause: str) -> str:
    """A plain cause as it is shown: 'n' and 'nitrate' are both 'nitrogen'."""
    return _NUTRIENTS.get(cause, cause)


def nutrients_in(cause: str) -> set[str]:
    """The nutrients that a treatable cause names."""
    words = _words(cause)
    named = {_NUTRIENTS[word] for word in words if word in _NUTRIENTS}
    return named | {UNNAMED_NUTRIENT} if "other" in words else named


def _words(cause: str) -> list[str]:
    return re.findall(r"[^\s,;./+&()_-]+", cause)
