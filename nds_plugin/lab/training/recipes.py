"""Ways to train: ours, and every row of the paper's tables. Importing this loads no torch."""

from dataclasses import dataclass, replace

from nds_plugin.records.card import NEW_ARCHITECTURE, ONE_GAIN, Card, PaperArchitecture


@dataclass(frozen=True)
class Recipe:
    """A network and how to train it. With no `paper`, it is the default network."""

    paper: PaperArchitecture | None = None
    ahead: int = 0  # the one horizon of a paper's network
    pretrained: bool = False
    frozen: bool = False  # the encoder, if it is pretrained
    crops: str = "random"  # or "wise", which hold some stress, or "rescale", which is the whole field
    pixel_m: float = 2
    crop_px: int = 160
    batch: int = 4
    learning_rate: float = 5e-3
    steps: int | None = 3500  # None is the paper's 200 epochs
    simulated_fields: int = 386  # for a paper's network; ours has an endless stream
    simulated_px: int = 768

    def card(self, name: str) -> Card:
        """The card of the untrained model."""
        card = Card(name, trained_on="", command="", pixel_m=self.pixel_m)
        if not self.paper:
            return replace(card, architecture=NEW_ARCHITECTURE)
        horizon = card.horizon_days[self.ahead]
        return replace(card, paper=self.paper, aheads=(self.ahead,), horizon_days=(horizon,), normalisation=ONE_GAIN)

    def reduced(self) -> Recipe:
        """The recipe made small enough to train in about a minute on one core."""
        small = replace(self, pixel_m=4, crop_px=64, steps=200, simulated_fields=200, simulated_px=128)
        if not self.paper:
            return small
        encoder = self.paper.encoder.replace("b5", "b0")
        paper = replace(self.paper, encoder=encoder, decoder_channels=(48, 32, 24, 16, 8), lstm_channels=(8, 8))
        return replace(small, paper=paper, batch=4, learning_rate=2e-3)


@dataclass(frozen=True)
class Row:
    """A row of one of the paper's tables, with the F1 and IoU that it prints."""

    preset: str
    f1: float
    iou: float


def _paper(layout: str, *, flights: int = 3, ahead: int = 0) -> Recipe:
    network = PaperArchitecture(layout, flights=flights)
    return Recipe(
        paper=network,
        ahead=ahead,
        pretrained=True,
        frozen=True,
        crops="wise",
        pixel_m=1,
        crop_px=512,
        batch=2,
        learning_rate=1e-4,
        steps=None,
    )


def _one_flight(encoder: str, crops: str, *, pretrained: bool = True, inputs: tuple[str, ...] = ("rgb",)) -> Recipe:
    network = PaperArchitecture("stacked-1x1" if len(inputs) == 2 else "stacked", encoder, inputs, flights=1)
    return replace(_paper("stacked"), paper=network, pretrained=pretrained, frozen=False, crops=crops)


_INDEX_INPUTS = ("ndvi", "rgb+ndvi", "rgb+gndvi", "rgb+ndwi", "ndvi+gndvi+ndwi")
_SEQUENCES = ("only-lstm", "pre-lstm-concat", "pre-lstm-product", "cascade-concat", "cascade-product")
PRESETS = {
    "default": Recipe(),
    **{
        f"{name}-{crops}{'' if pretrained else '-scratch'}": _one_flight(encoder, crops, pretrained=pretrained)
        for pretrained in (True, False)
        for name, encoder in (("vgg16", "vgg16"), ("efficientnet", "efficientnet-b5"))
        for crops in ("rescale", "random", "wise")
    },
    **{name: _one_flight("efficientnet-b5", "wise", inputs=tuple(name.split("+"))) for name in _INDEX_INPUTS},
    "9-channel": _paper("stacked"),
    "9-channel-1x1": _paper("stacked-1x1"),
    **{layout: _paper(layout) for layout in _SEQUENCES},
    **{
        f"{name}-ahead-{ahead}" if ahead else name: _paper(layout, flights=flights, ahead=ahead)
        for ahead in range(3)
        for name, layout, flights in (("single", "stacked", 1), ("unshared", "unshared", 3), ("paper", "shared", 3))
    },
}

PAPER_TABLES = {
    "Table 1: encoder, pretraining and crops, from one flight": (
        Row("vgg16-rescale", 0.33, 0.25),
        Row("vgg16-random", 0.36, 0.30),
        Row("vgg16-wise", 0.38, 0.30),
        Row("efficientnet-rescale", 0.39, 0.26),
        Row("efficientnet-random", 0.40, 0.33),
        Row("efficientnet-wise", 0.43, 0.34),
        Row("vgg16-rescale-scratch", 0.28, 0.19),
        Row("vgg16-random-scratch", 0.30, 0.26),
        Row("vgg16-wise-scratch", 0.30, 0.28),
        Row("efficientnet-rescale-scratch", 0.31, 0.21),
        Row("efficientnet-random-scratch", 0.33, 0.29),
        Row("efficientnet-wise-scratch", 0.36, 0.29),
    ),
    "Table 2: vegetation indices, from one flight": (
        Row("efficientnet-wise", 0.43, 0.34),
        Row("ndvi", 0.25, 0.15),
        Row("rgb+ndvi", 0.36, 0.29),
        Row("rgb+gndvi", 0.34, 0.29),
        Row("rgb+ndwi", 0.33, 0.26),
        Row("ndvi+gndvi+ndwi", 0.32, 0.24),
    ),
    "Table 3: detection and prediction": (
        Row("single", 0.43, 0.30),
        Row("9-channel", 0.23, 0.15),
        Row("9-channel-1x1", 0.48, 0.34),
        Row("unshared", 0.58, 0.53),
        Row("paper", 0.62, 0.57),
        Row("only-lstm", 0.48, 0.43),
        Row("pre-lstm-concat", 0.42, 0.29),
        Row("pre-lstm-product", 0.42, 0.29),
        Row("cascade-concat", 0.43, 0.30),
        Row("cascade-product", 0.38, 0.25),
        Row("single-ahead-1", 0.38, 0.26),
        Row("unshared-ahead-1", 0.55, 0.52),
        Row("paper-ahead-1", 0.57, 0.53),
        Row("single-ahead-2", 0.27, 0.18),
        Row("unshared-ahead-2", 0.48, 0.44),
        Row("paper-ahead-2", 0.46, 0.43),
    ),
}
