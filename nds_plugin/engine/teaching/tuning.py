"""Fitting a correction to lessons, while rehearsing simulated seasons on which it must change nothing."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from nds_plugin.engine.models.correction import Correction
from nds_plugin.engine.models.network import StressNet
from nds_plugin.engine.teaching.lessons import Lesson, clues_of, under
from nds_plugin.engine.teaching.replay import replay_seasons
from nds_plugin.records.card import Card

CHANNELS = 32
STEPS, BATCH, RATE, WEIGHT_DECAY = 600, 256, 0.01, 0.3
REHEARSAL_SAY, UNMARKED_SAY = 3, 0.3  # against the marks' 1
SURE = 0.95  # a confirmed mark's target, so that probabilities stay graded
JITTER = 0.3  # of each clue's spread, since ten marks are easily learned by heart


def rehearsal(network: StressNet, card: Card) -> Tensor:
    """Clues from simulated seasons of one to three flights, with flagged ground well represented."""
    pixels = []
    for colour, valid, days in replay_seasons(card.normalisation):
        pixels.append(under(clues_of(network, colour, valid, days), valid[-1], every=3))
    clues = torch.cat(pixels)
    return clues[torch.multinomial(clues[:, 0].sigmoid() + 0.1, STEPS * BATCH, True, generator=_seeded())]


def fit_correction(lessons: Sequence[Lesson], rehearsed: Tensor) -> Correction:
    """Unmarked ground is not taken for healthy: it is only held, lightly, to the answer that the network gives."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        correction = Correction(rehearsed.shape[1], CHANNELS)
    correction.mean.copy_(rehearsed.mean(0))
    correction.spread.copy_(rehearsed.std(0).clamp(min=0.1))
    if not lessons:
        return correction
    marked, verdicts, unmarked = (
        torch.cat(parts) for parts in zip(*(vars(lesson).values() for lesson in lessons), strict=True)
    )
    optimiser, dice = torch.optim.AdamW(correction.parameters(), RATE, weight_decay=WEIGHT_DECAY), _seeded()

    def drift(clues: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(clues[:, 0] + correction(clues), clues[:, 0].sigmoid())

    for step, known in enumerate(torch.split(rehearsed, BATCH)):
        optimiser.param_groups[0]["lr"] = RATE * (1 - step / STEPS)
        marks, pixels, others = (
            torch.randint(size, (BATCH,), generator=dice) for size in (*marked.shape[:2], len(unmarked))
        )
        clues = marked[marks, pixels]
        shift = correction(clues + JITTER * correction.spread * torch.randn(clues.shape, generator=dice))
        loss = binary_cross_entropy_with_logits(clues[:, 0] + shift, SURE * verdicts[marks])
        (loss + REHEARSAL_SAY * drift(known) + UNMARKED_SAY * drift(unmarked[others])).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        optimiser.zero_grad()
    return correction


def flags(correction: Correction, clues: Tensor) -> Tensor:
    with torch.no_grad():
        return torch.ge(clues[..., 0] + correction(clues), 0)


def _seeded() -> torch.Generator:
    return torch.Generator().manual_seed(0)
