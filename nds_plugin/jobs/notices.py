"""What a job has to say besides its result. A notice is a kind and its values, so any front end can word it."""

from dataclasses import dataclass, field
from enum import Enum

from nds_plugin.agronomy.measures import METRIC, Measures

Values = dict[str, str | float]  # areas in hectares, lengths in metres


class NoticeKind(Enum):
    """The base of each set of notices. A member's value is its wording, as `Measures.fill` takes it."""

    def __call__(self, **values: str | float) -> "Notice":
        """A notice of this kind."""
        return Notice(self.name, self.value, values)


@dataclass(frozen=True)
class Notice:
    """It holds its own wording, so a stored one outlasts its kind."""

    kind: str
    template: str
    values: Values = field(default_factory=dict)

    def is_a(self, *kinds: NoticeKind) -> bool:
        """Whether it is of any of `kinds`."""
        return any(self.kind == kind.name for kind in kinds)

    def text(self, measures: Measures = METRIC) -> str:
        """The sentence, in the user's units."""
        return measures.fill(self.template, self.values)

    def __str__(self) -> str:
        return self.text()


class DeviceNotice(NoticeKind):
    """About what ran the model."""

    DRIVER_TOO_OLD = "The CPU did the work, as the NVIDIA driver is too old or does not answer: update it."
    GPU_FAILED = "The CPU did the work, as the graphics card failed ({reason})."
