"""The endless stream of simulated seasons that the default network learns from, and the crops cut from it."""

from collections.abc import Iterator
from itertools import count

import numpy as np
import torch
from torch.utils.data import IterableDataset, get_worker_info

from nds_plugin.jobs.bands import Band
from nds_plugin.lab.simulator.season import simulate
from nds_plugin.lab.training.samples import Sample, season_sample
from nds_plugin.records.card import Card

FIELD_PX = 256
HEALTHY_SHARE = 0.2
POOLED_PER_CROP = 40  # seasons of 4 MB, for each crop in a batch
INFRARED_SHARE = 0.35  # of seasons
CHANGED_CAMERA_SHARE = 0.25  # of their flights
# The bands that cameras with near infrared lack, each as often as it is listed.
LACKING = (
    *[()] * 3,
    *[(Band.BLUE,)] * 3,
    *[(Band.RED_EDGE,)] * 2,
    *[(Band.BLUE, Band.RED_EDGE)] * 2,
    (Band.RED, Band.RED_EDGE),
    (Band.RED, Band.GREEN, Band.BLUE),
    (Band.GREEN, Band.BLUE),
    (Band.RED, Band.BLUE, Band.RED_EDGE),
)
PHOTO_LACKS = (Band.RED_EDGE, Band.NEAR_INFRARED)


class SimulatedSeasons(IterableDataset[Sample]):
    """An endless stream of seasons, in half precision."""

    def __init__(self, card: Card, *, seed: int, first_step: int, rank: int) -> None:
        """`first_step` and `rank` keep a resumed run, and each GPU, from meeting the same seasons again."""
        self.card = card
        self.seed = seed
        self.first_step = first_step
        self.rank = rank

    def __iter__(self) -> Iterator[Sample]:
        worker = get_worker_info()
        first_season = (self.rank * 256 + (worker.id if worker else 0)) * 2**20
        rng = np.random.default_rng([self.seed, self.first_step, first_season])
        for number in count(first_season):
            sample = self._season(rng, number)
            yield sample._replace(colour=sample.colour.half(), stress=sample.stress.half())

    def _season(self, rng: np.random.Generator, number: int) -> Sample:
        with_infrared = self.card.takes_any_bands and rng.random() < INFRARED_SHARE
        season = simulate(
            [self.seed, self.first_step, number],
            size=FIELD_PX,
            pixel_m=self.card.pixel_m * float(np.exp(rng.uniform(-0.45, 0.25))),
            horizon_days=self.card.horizon_days,
            healthy=rng.random() < HEALTHY_SHARE,
            with_infrared=with_infrared,
        )
        if with_infrared:
            season = season.without(_draw_lacking(rng, len(season.days)))
        return season_sample(season, self.card)


class SeasonPool:
    """The latest seasons, on the device that learns. One costs far more to simulate than to learn, so it is reused."""

    def __init__(self, batch: int, crop_px: int, seed: int) -> None:
        self.batch = batch
        self.crop_px = crop_px
        self.rng = np.random.default_rng(seed)
        self.size = POOLED_PER_CROP * batch
        self.added = 0
        self.seasons: Sample | None = None

    def exchange(self, season: Sample) -> Sample:
        """Takes `season` in place of the oldest, and gives a batch of crops."""
        if self.seasons is None:
            self.seasons = Sample(*(part.new_empty(self.size, *part.shape) for part in season))
        for pooled, part in zip(self.seasons, season, strict=True):
            pooled[self.added % self.size] = part
        self.added += 1
        top, left = self.rng.integers(FIELD_PX - self.crop_px + 1, size=2)
        window = (..., slice(top, top + self.crop_px), slice(left, left + self.crop_px))
        picks = torch.randint(min(self.added, self.size), (self.batch,), device=season.days.device)
        windows = self.seasons.with_planes(lambda planes: planes[window])
        crops = Sample(*(part[picks] for part in windows)).flipped(self.rng)
        return crops._replace(colour=crops.colour.float(), stress=crops.stress.float())


def _draw_lacking(rng: np.random.Generator, flights: int) -> list[tuple[Band, ...]]:
    """The bands that each flight lacks. Most are flown with one camera; of the others, half are ordinary photos."""
    usual, other = (LACKING[pick] for pick in rng.integers(len(LACKING), size=2))
    if rng.random() < 0.5:
        other = PHOTO_LACKS
    return [other if rng.random() < CHANGED_CAMERA_SHARE else usual for _ in range(flights)]
