"""A user's machine: its widths, and what it can meter and carry."""

from dataclasses import dataclass, replace

from nds_plugin.agronomy.units import Unit
from nds_plugin.jobs import options


@dataclass(frozen=True)
class Limits:
    """The lowest and highest rate, and the size of the tank."""

    min_rate: float | None = None
    max_rate: float | None = None
    tank: float | None = None

    def scaled(self, rates_by: float, tank_by: float) -> "Limits":
        """The same limits in other units."""
        return Limits(_times(self.min_rate, rates_by), _times(self.max_rate, rates_by), _times(self.tank, tank_by))


@dataclass(frozen=True)
class Machine:
    """Its limits are kept in metric units, so they hold whichever unit a rate is given in."""

    name: str = ""
    boom_m: float = options.BOOM.default
    section_m: float = options.SECTION.default
    liquid: Limits = Limits()
    solid: Limits = Limits()

    def limits_in(self, unit: Unit) -> Limits:
        """Its limits for a product that is metered in `unit`."""
        metric = self.liquid if unit.is_volume else self.solid
        return metric.scaled(1 / unit.metric, 1 / unit.size)

    def with_limits(self, limits: Limits, unit: Unit) -> "Machine":
        """The machine, with `limits` that are given in `unit`."""
        metric = limits.scaled(unit.metric, unit.size)
        return replace(self, liquid=metric) if unit.is_volume else replace(self, solid=metric)


def _times(value: float | None, factor: float) -> float | None:
    """Rounded, so that a limit comes back from metric as it was typed."""
    return None if value is None else float(f"{value * factor:.10g}")
