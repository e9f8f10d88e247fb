"""What a model file says about itself. Reading it does not load torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open

from nds_plugin.jobs.codec import decode
from nds_plugin.jobs.errors import NdsError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Architecture:
    encoder_channels: tuple[int, ...] = (24, 40, 64, 96)
    decoder_channels: tuple[int, ...] = (64, 40, 24, 16)
    lstm_channels: int = 16


@dataclass(frozen=True)
class Card:
    name: str
    trained_on: str
    command: str
    architecture: Architecture = Architecture()
    pixel_m: float = 2.0
    horizon_days: tuple[int, ...] = (0, 10, 20)  # what now, one flight ahead and two ahead stand for
    normalisation: str = "log colour minus the field's median, per flight"
    format_version: int = FORMAT_VERSION


@contextmanager
def reading_model(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError, AttributeError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise NdsError(f"{path.name} is missing, damaged or not a crop stress model: choose another model.") from error


def read_card(path: Path) -> Card:
    with reading_model(path), safe_open(path, "numpy") as file:
        stored = json.loads(file.metadata()["card"])
        if stored["format_version"] > FORMAT_VERSION:
            raise NdsError(f"{path.name} was made by a newer release: update the plugin to use it.")
        return decode(Card, stored)
