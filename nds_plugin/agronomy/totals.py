"""What a prescription adds up to: product, loads and money."""

import math
from dataclasses import dataclass

from nds_plugin.agronomy.measures import US, Measures
from nds_plugin.agronomy.products import Product
from nds_plugin.agronomy.units import UNITS
from nds_plugin.jobs import options
from nds_plugin.jobs.option import check_options


@dataclass(frozen=True)
class Costs:
    """What is needed to count loads and money. Each is in the unit of the rates."""

    tank: float | None = options.TANK.setting()
    price: float | None = options.PRICE.setting()
    flat_rate: float | None = options.FLAT_RATE.setting()
    crop_price: float | None = options.CROP_PRICE.setting()

    def __post_init__(self) -> None:
        check_options(self)


@dataclass(frozen=True)
class RateArea:
    """The ground that gets one rate."""

    rate: float
    area_ha: float


@dataclass(frozen=True)
class Totals:
    """The area at each rate of one product."""

    areas: tuple[RateArea, ...]  # highest rate first
    unit: str
    product: Product
    no_spray_ha: float = 0

    @property
    def measures(self) -> Measures:
        """Acres if the rates are per acre, and hectares otherwise."""
        return UNITS[self.unit].measures

    @property
    def treated_ha(self) -> float:
        """The ground that gets any product."""
        return sum(part.area_ha for part in self.areas if part.rate)

    @property
    def amount(self) -> float:
        """The product in all: litres, kilograms, gallons or pounds, as the unit has it."""
        return sum(map(self._amount_on, self.areas))

    def rates_text(self, lowest: float = 0, highest: float = math.inf) -> str:
        """The range of the rates that are not 0, or of those of them from `lowest` to `highest`."""
        rates = [part.rate for part in self.areas if part.rate and lowest <= part.rate <= highest]
        ends = dict.fromkeys((min(rates, default=0), max(rates, default=0)))
        return " to ".join(self.product.describe(rate, UNITS[self.unit]) for rate in ends)

    def table(self) -> list[tuple[str, str, str]]:
        """A row for each rate: the rate, its area and its product."""
        return list(map(self._row, self.areas))

    def lines(self, costs: Costs) -> list[str]:
        """Sentences on the total, the saving, and whichever of the loads and money `costs` allows."""
        area = self.measures.area(self.treated_ha)
        lines = [f"{self._text(self.amount)} of {self.product.name or 'product'} on {area}.", self._saving(costs)]
        if costs.tank:
            loads = math.ceil(round(self.amount / costs.tank, 6))
            lines.append(f"Tank loads of {costs.tank:,g} {UNITS[self.unit].measure}: {loads}.")
        if costs.price:
            lines.append(f"The product costs {self.amount * costs.price:,.2f}.")
        if costs.price and costs.crop_price:
            treated = self.treated_ha / self.measures.hectares
            gain = self.amount * costs.price / costs.crop_price / treated
            per = "bu/ac" if self.measures == US else "t/ha"
            lines.append(f"It pays for itself if the treated ground yields {gain:,.2f} {per} more.")
        return lines

    def _row(self, part: RateArea) -> tuple[str, str, str]:
        rate = self.product.describe(part.rate, UNITS[self.unit])
        return rate, self.measures.area(part.area_ha), self._text(self._amount_on(part))

    def _saving(self, costs: Costs) -> str:
        flat_rate = costs.flat_rate or self.areas[0].rate
        sprayable_ha = sum(part.area_ha for part in self.areas) - self.no_spray_ha
        saving = self._amount_on(RateArea(flat_rate, sprayable_ha)) - self.amount
        way = "less" if saving >= 0 else "more"
        money = f", worth {abs(saving) * costs.price:,.2f}" if costs.price else ""
        return f"That is {self._text(abs(saving))} {way} than a flat {flat_rate:g} {self.unit}{money}."

    def _amount_on(self, part: RateArea) -> float:
        return part.rate * part.area_ha / self.measures.hectares

    def _text(self, amount: float) -> str:
        return f"{amount:,.0f} {UNITS[self.unit].measure}"
