"""What a prescription adds up to: product, loads and money."""

import math
from dataclasses import dataclass

from nds_plugin.agronomy.units import UNITS, Product
from nds_plugin.jobs import options
from nds_plugin.jobs.rates import describe, doubt_about


@dataclass(frozen=True)
class Costs:
    tank: float | None = None
    price: float | None = None
    flat_rate: float | None = None
    crop_price: float | None = None

    def __post_init__(self) -> None:
        options.TANK.check(self.tank)
        options.PRICE.check(self.price)
        options.FLAT_RATE.check(self.flat_rate)
        options.CROP_PRICE.check(self.crop_price)


@dataclass(frozen=True)
class RateArea:
    rate: float
    area_ha: float


@dataclass(frozen=True)
class Totals:
    areas: tuple[RateArea, ...]  # highest rate first
    unit: str
    product: Product
    no_spray_ha: float = 0

    @property
    def treated_ha(self) -> float:
        return sum(part.area_ha for part in self.areas if part.rate)

    @property
    def amount(self) -> float:
        """In litres, kilograms, gallons or pounds, as the unit has it."""
        return sum(part.rate * part.area_ha for part in self.areas) / UNITS[self.unit].hectares

    @property
    def doubt(self) -> str | None:
        return doubt_about(self.areas[0].rate, UNITS[self.unit], self.product)

    def table(self) -> list[tuple[str, str, str]]:
        """Rate, area and product."""
        unit = UNITS[self.unit]
        sizes = [(part.rate, part.area_ha / unit.hectares) for part in self.areas]
        return [
            (describe(rate, unit, self.product), f"{size:,.2f} {unit.area}", f"{rate * size:,.0f} {unit.measure}")
            for rate, size in sizes
        ]

    def lines(self, costs: Costs) -> list[str]:
        unit, flat_rate = UNITS[self.unit], costs.flat_rate or self.areas[0].rate
        treated = self.treated_ha / unit.hectares
        sprayable = (sum(part.area_ha for part in self.areas) - self.no_spray_ha) / unit.hectares
        saving = flat_rate * sprayable - self.amount
        lines = [
            f"{self.amount:,.0f} {unit.measure} of {self.product.name or 'product'} on {treated:,.2f} {unit.area}."
        ]
        money = f", worth {abs(saving) * costs.price:,.2f}" if costs.price else ""
        difference = f"{abs(saving):,.0f} {unit.measure} {'less' if saving >= 0 else 'more'}"
        lines.append(f"That is {difference} than a flat {flat_rate:g} {unit.name}{money}.")
        if costs.tank:
            lines.append(
                f"Tank loads of {costs.tank:,g} {unit.measure}: {math.ceil(round(self.amount / costs.tank, 6))}."
            )
        if costs.price:
            lines.append(f"The product costs {self.amount * costs.price:,.2f}.")
        if costs.price and costs.crop_price:
            gain, per = self.amount * costs.price / costs.crop_price / treated, "bu/ac" if unit.area == "ac" else "t/ha"
            lines.append(f"It pays for itself if the treated ground yields {gain:,.2f} {per} more.")
        return lines
