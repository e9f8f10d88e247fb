"""The options by which loads and money are counted."""

from nds_plugin.jobs.option import Form, Option
from nds_plugin.jobs.options.dose import HIGHEST_RATE

TANK = Option(
    name="tank",
    label="Tank",
    help="What one load holds, in L, kg, gal or lb as the rates are.",
    minimum=1,
    maximum=100_000,
    is_advanced=True,
)
PRICE = Option(
    name="price",
    label="Product price",
    help="Per L, kg, gal or lb, as the rates are.",
    minimum=0.01,
    maximum=100_000,
    is_advanced=True,
)
FLAT_RATE = Option(
    name="flat-rate",
    label="Flat rate",
    help="The rate of product to compare with.",
    minimum=0.01,
    maximum=HIGHEST_RATE,
    unset="The highest",
    is_advanced=True,
)
CROP_PRICE = Option(
    name="crop-price",
    label="Crop price",
    help="Per tonne, or per bushel where the rates are per acre.",
    minimum=0.01,
    maximum=100_000,
    is_advanced=True,
)
PASS_COST = Option(
    name="pass-cost",
    label="Cost of the pass",
    help="For driving the whole field: per hectare, or per acre where the rates are.",
    maximum=100_000,
    is_advanced=True,
)
YIELD_GAIN = Option(
    name="yield-gain",
    label="Expected gain",
    help="How much more you expect from all ground that gets product: t/ha, or bu/ac where the rates are per acre.",
    maximum=1000,
    is_advanced=True,
)
CURRENCY = Option(
    name="currency",
    label="Currency",
    help="The symbol to write before money.",
    form=Form.TEXT,
    default="",
    is_advanced=True,
)
