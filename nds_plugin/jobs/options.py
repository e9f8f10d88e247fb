"""Each number that a user can set, with its default, limits and help, for every interface."""

from dataclasses import dataclass

from nds_plugin.jobs.errors import NdsError


@dataclass(frozen=True)
class Option:
    label: str
    help: str
    default: float
    minimum: float
    maximum: float
    suffix: str = ""

    def check(self, value: float | None) -> None:
        if value is not None and not self.minimum <= value <= self.maximum:
            limits = f"from {self.minimum:g} to {self.maximum:g}{self.suffix}"
            raise NdsError(f"{self.label} cannot be {value:g}: give a number {limits}.")


THRESHOLD = Option("Threshold", "Ground counts as stressed from this probability up.", 0.5, 0.05, 0.95)
BOOM = Option("Boom width", "Working width of the machine, in metres.", 24, 1, 60, " m")
SECTION = Option("Section width", "Width that the machine switches on and off as one, in metres.", 3, 0.5, 60, " m")
HEADING = Option(
    "Heading", "Driving direction, clockwise from true north; by default, along the field's long edge.", 0, 0, 360, "°"
)
MIN_AREA = Option("Smallest zone", "Smaller zones join the ground around them; in hectares.", 0.02, 0, 10, " ha")
RATE = Option("Rate on stress", "Product to apply where the crop is stressed.", 0, 0.01, 20_000)
BASE_RATE = Option("Base rate", "Product to apply everywhere else, unseen ground included.", 0, 0, 20_000)
AHEAD = Option("Flights ahead", "How many flights ahead to forecast.", 1, 1, 2)
WHOLE_BOOM_HELP = "Zones as wide as the boom. A base rate needs them, as most machines meter one rate across it."

HECTARES_PER_ACRE = 0.40468564224
UNITS = ("L/ha", "kg/ha", "gal/ac", "lb/ac")
DEVICES = ("auto", "cpu", "cuda")
FORMATS = ("shapefile",)


def choice(label: str, value: str, choices: tuple[str, ...]) -> str:
    """The spelling in `choices` of a value typed in any letter case."""
    for known in choices:
        if known.casefold() == value.strip().casefold():
            return known
    raise NdsError(f"{label} cannot be '{value}': choose one of {', '.join(choices)}.")
