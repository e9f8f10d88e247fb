"""How much of a patch scouts have judged."""

from collections import defaultdict
from collections.abc import Iterable

JUDGED_SHARE = 0.5
WORTH_A_VISIT_M2 = 10_000
LEAST_SHARE = 0.02  # any less is a neighbour's mark that overhangs it
NEARLY_ALL = 0.9


def is_judged(area_m2: float, marked_m2: float) -> bool:
    """Whether most of a patch is marked, and the rest is not worth a visit of its own."""
    return marked_m2 >= JUDGED_SHARE * area_m2 and area_m2 - marked_m2 < WORTH_A_VISIT_M2


def verdicts_text(verdicts: Iterable[tuple[str, float]]) -> str:
    """From the wording of each mark and its share of a patch: 'nitrogen', or '31% nitrogen; 8% water'."""
    shares: dict[str, float] = defaultdict(float)
    for text, share in verdicts:
        shares[text] += share
    ranked = sorted((text for text in shares if shares[text] >= LEAST_SHARE), key=lambda text: -shares[text])
    if len(ranked) == 1 and shares[ranked[0]] >= NEARLY_ALL:
        return ranked[0]
    return "; ".join(f"{shares[text]:.0%} {text}" for text in ranked)
