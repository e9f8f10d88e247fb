"""A model file is one safetensors file of half-precision weights with the card in its metadata, never a pickle."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from nds_plugin.engine.models.network import StressNet
from nds_plugin.jobs.codec import encode
from nds_plugin.records.card import FORMAT_VERSION, Card, read_card, reading_model
lazy from nds_plugin.engine.models.paper import PaperNet  # timm takes seconds to import

_LESSON = "lesson."


@dataclass(frozen=True)
class Model:
    """A network with its card."""

    card: Card
    network: nn.Module  # called as `StressNet.forward` is
    lessons: Mapping[str, Tensor] = field(default_factory=dict)  # Teach's examples, under their stored names

    @classmethod
    def untrained(cls, card: Card, *, pretrained_encoder: bool = False) -> Model:
        """The network that `card` describes, with random weights or an ImageNet encoder."""
        if card.paper:
            return cls(card, PaperNet(card.paper, pretrained_encoder))
        return cls(card, StressNet(card.architecture, len(card.aheads)))

    @classmethod
    def blank(cls, card: Card) -> Model:
        """A model whose weights are about to be replaced. It leaves torch's random state as it was."""
        with torch.random.fork_rng(devices=[]):
            return cls.untrained(card)


def save_model(model: Model, path: Path) -> None:
    """Writes `model` to `path` in the current format."""
    tensors = model.network.state_dict() | {_LESSON + name: value for name, value in model.lessons.items()}
    stored = {name: _narrowed(value).contiguous() for name, value in tensors.items()}
    path.write_bytes(save(stored, metadata={"card": encode(replace(model.card, format_version=FORMAT_VERSION))}))


def load_model(path: Path) -> Model:
    """Reads a model of any earlier format, ready to answer. A damaged or foreign file raises `NdsError`."""
    card = read_card(path)
    with reading_model(path):
        try:
            tensors = load(path.read_bytes())  # not mapped, or Windows would hold the file open
        except SafetensorError as error:
            raise ValueError("not a whole safetensors file") from error
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError("weights are not finite")
        lessons = {name.removeprefix(_LESSON): tensors.pop(name) for name in list(tensors) if name.startswith(_LESSON)}
        network = Model.blank(card).network
        network.load_state_dict(tensors)
    return Model(card, network.eval(), lessons)


def _narrowed(value: Tensor) -> Tensor:
    """A batch norm's variance can be too large for half precision."""
    return value.half() if value.is_floating_point() and value.half().isfinite().all() else value
