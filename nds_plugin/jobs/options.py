"""Each number that a user can set, with its default, limits and help, for every interface."""

from collections.abc import Iterable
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


AHEAD = Option("Flights ahead", "How many flights ahead to forecast.", 1, 1, 2)
DEVICES = ("auto", "cpu", "cuda")

THRESHOLD = Option("Threshold", "Ground counts as stressed from this probability up.", 0.5, 0.05, 0.95)
BOOM = Option("Boom width", "Working width of the machine, in metres.", 24, 1, 60, " m")
SECTION = Option("Section width", "Width that the machine switches on and off as one, in metres.", 3, 0.5, 60, " m")
HEADING = Option(
    "Heading", "Driving direction, clockwise from true north; by default, along the field's long edge.", 0, 0, 360, "°"
)
CLASSES = Option("Rate classes", "1 is spot treatment, on or off; 2 to 7 grade stress by its probability.", 1, 1, 7)
MIN_AREA = Option("Smallest zone", "Smaller zones join the ground around them; in hectares.", 0.02, 0, 10, " ha")
MARGIN = Option("Margin", "Also treat this many metres round stress.", 0, 0, 50, " m")
SETBACK = Option("Setback", "Metres to keep clear of no-spray areas.", 10, 0, 500, " m")
CHECK_STRIPS = Option("Check strips", "Untreated strips through the stress, to see what treating gains.", 0, 0, 10)
WHOLE_BOOM_HELP = "Zones as wide as the boom. Two rates or more need them: most machines meter one rate across it."
AB_LINE_HELP = "The guidance line, whose position and direction the passes follow."
NO_SPRAY_HELP = "Waterways, wells and the like, as points, lines or polygons."

RATE = Option("Rate", "What to apply where the crop is stressed.", 0, 0.01, 20_000)
BASE_RATE = Option("Base rate", "What to apply everywhere else, unseen ground included.", 0, 0, 20_000)
NITROGEN = Option("Nitrogen", "Your own product's nitrogen, in percent by mass.", 0, 1, 100, " %")
DENSITY = Option("Density", "Your own product's density in kg/L, if it is a liquid.", 0, 0.5, 2, " kg/L")
MIN_RATE = Option("Machine minimum", "The lowest rate of product that the machine can meter.", 0, 0.01, 20_000)
MAX_RATE = Option("Machine maximum", "The highest rate of product that the machine can meter.", 0, 0.01, 20_000)

TANK = Option("Tank", "What one load holds, in L, kg, gal or lb as the rates are.", 0, 1, 100_000)
PRICE = Option("Product price", "Per L, kg, gal or lb, as the rates are.", 0, 0.01, 100_000)
FLAT_RATE = Option("Flat rate", "The rate of product to compare with; by default, the highest.", 0, 0.01, 20_000)
CROP_PRICE = Option("Crop price", "Per tonne, or per bushel where the rates are per acre.", 0, 0.01, 100_000)


def choice(label: str, value: str, choices: Iterable[str]) -> str:
    """The spelling in `choices` of a value typed in any letter case or spacing."""
    known = {"".join(choice.casefold().split()): choice for choice in choices}
    if found := known.get("".join(value.casefold().split())):
        return found
    raise NdsError(f"{label} cannot be '{value}': choose one of {', '.join(known.values())}.")
