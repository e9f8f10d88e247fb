"""A model file is one safetensors file of half-precision weights with the card in its metadata, never a pickle."""

from dataclasses import dataclass
from pathlib import Path

from safetensors.torch import load_file, save

from nds_plugin.engine.models.card import Card, read_card, reading_model
from nds_plugin.engine.models.network import StressNet
from nds_plugin.jobs.codec import encode


@dataclass(frozen=True)
class Model:
    card: Card
    network: StressNet

    @classmethod
    def untrained(cls, card: Card) -> "Model":
        return cls(card, StressNet(card.architecture, len(card.horizon_days)))


def save_model(model: Model, path: Path) -> None:
    state = model.network.state_dict()
    stored = {
        name: (value.half() if value.is_floating_point() else value).contiguous() for name, value in state.items()
    }
    path.write_bytes(save(stored, metadata={"card": encode(model.card)}))


def load_model(path: Path) -> Model:
    card = read_card(path)
    with reading_model(path):
        model, weights = Model.untrained(card), load_file(path)
        if not all(weight.isfinite().all() for weight in weights.values()):
            raise ValueError("weights are not finite")
        model.network.load_state_dict(weights)
    model.network.eval()
    return model
