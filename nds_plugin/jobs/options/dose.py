"""The options that give the rates and the product."""

from nds_plugin.agronomy.causes import OTHER_NUTRIENTS
from nds_plugin.agronomy.units import UNITS
from nds_plugin.jobs.option import Form, Option

HIGHEST_RATE = 20_000

RATE = Option(
    name="rate",
    label="Rate",
    help=(
        "What to apply where the crop is stressed. With several classes, give the highest rate and a published rule"
        " fills the rest, or give one for each: the highest goes to the worst."
    ),
    form=Form.NUMBERS,
    default=(),
    minimum=0.01,
    maximum=HIGHEST_RATE,
)
AS_LISTED = Option(
    name="as-listed",
    label="Rates as listed",
    help="Gives the rates to the classes in the order listed, mildest first, even if worse ground then gets less.",
    form=Form.SWITCH,
    default=False,
    is_advanced=True,
)
UNIT = Option(
    name="unit",
    label="Unit",
    help="The unit of the rates, as product or as nitrogen.",
    form=Form.CHOICE,
    choices=tuple(UNITS),
)
BASE_RATE = Option(
    name="base-rate",
    label="Base rate",
    help="What to apply everywhere else, unseen ground included.",
    maximum=HIGHEST_RATE,
    unset="0",
)
MIN_RATE = Option(
    name="min-rate",
    label="Machine minimum",
    help="The lowest rate of product that the machine can meter.",
    minimum=0.01,
    maximum=HIGHEST_RATE,
    is_advanced=True,
)
MAX_RATE = Option(
    name="max-rate",
    label="Machine maximum",
    help="The highest rate of product that the machine can meter.",
    minimum=0.01,
    maximum=HIGHEST_RATE,
    is_advanced=True,
)

PRODUCT = Option(name="product", label="Product", help="UAN 28, UAN 32, Urea, or your own.", form=Form.TEXT, default="")
NITROGEN = Option(
    name="nitrogen",
    label="Nitrogen",
    help="Your own product's nitrogen, by mass.",
    minimum=1,
    maximum=100,
    unit="%",
    is_advanced=True,
)
DENSITY = Option(
    name="density",
    label="Density",
    help="Your own product's density, if it is a liquid.",
    minimum=0.5,
    maximum=2,
    unit="kg/L",
    is_advanced=True,
)
SOLID = Option(
    name="solid",
    label="Solid",
    help="Your own product is a solid, metered by weight.",
    form=Form.SWITCH,
    default=False,
    is_advanced=True,
)
NUTRIENT = Option(
    name="nutrient",
    label="Other nutrients",
    help="What your own product holds besides nitrogen.",
    form=Form.CHOICES,
    default=(),
    choices=OTHER_NUTRIENTS,
    is_advanced=True,
)
