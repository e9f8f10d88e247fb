"""Makes the two resources that come from the simulator: the sample field and Teach's replay buffer.

    python -m nds_plugin.lab.freeze resources

They are stored so that a change to the simulator changes neither until this is run again.
"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from nds_plugin.engine import sample
from nds_plugin.engine.geo.arrays import Integers
from nds_plugin.engine.teaching import replay
from nds_plugin.lab.simulator.season import Season, simulate
from nds_plugin.lab.training.season_files import flight_dates, photos

SAMPLE_SEED = 12
SAMPLE_PX = 1000
REPLAY_SEASONS = 64
REPLAY_PIXEL_M = 2.0
REPLAY_FLIGHTS = (1, 2, 3, 3, 3, 3)  # in turn, from season to season
REPLAY_QUALITY = 95  # it need not be exact, as the network's own answer on it is the target


def freeze_sample(folder: Path) -> None:
    """Replaces the sample field in `folder`: a lossless picture of each flight, and the label."""
    season = simulate(SAMPLE_SEED, size=SAMPLE_PX, pixel_m=sample.SAMPLE_PIXEL_M)
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in folder.glob("*.webp"):  # the dates may differ
        earlier.unlink()
    for date, picture in zip(flight_dates(season), _rgba(season), strict=True):
        Image.fromarray(picture).save(folder / f"{date}.webp", lossless=True)
    label = np.where(season.field, season.stressed_today, np.uint8(sample.OUTSIDE))
    Image.fromarray(label).save(folder / sample.STORED_LABEL)


def freeze_replay_buffer(folder: Path, seasons: int = REPLAY_SEASONS) -> None:
    """Replaces the replay buffer in `folder`: one picture with a row of flights for each season, and their days."""
    size = replay.SEASON_PX
    sheet = Image.new("RGBA", (max(REPLAY_FLIGHTS) * size, seasons * size))
    days = []
    for row in range(seasons):
        flights = REPLAY_FLIGHTS[row % len(REPLAY_FLIGHTS)]
        season = simulate([row, 0, 0, 3], size=size, pixel_m=REPLAY_PIXEL_M, flights=flights)
        days.append(season.days)
        for column, picture in enumerate(_rgba(season)):
            sheet.paste(Image.fromarray(picture), (column * size, row * size))
    folder.mkdir(parents=True, exist_ok=True)
    sheet.save(folder / replay.PICTURES_FILE, quality=REPLAY_QUALITY)
    (folder / replay.DAYS_FILE).write_text(json.dumps(days) + "\n", encoding="utf-8")


def _rgba(season: Season) -> list[Integers]:
    """Each flight as (rows, columns, 4) bytes."""
    pairs = zip(photos(season), season.valid, strict=True)
    return [np.dstack([*photo, np.uint8(255) * valid]) for photo, valid in pairs]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    resources = Path(sys.argv[1])
    freeze_sample(resources / sample.SAMPLE_FOLDER.name)
    freeze_replay_buffer(resources / replay.REPLAY_FOLDER.name)
