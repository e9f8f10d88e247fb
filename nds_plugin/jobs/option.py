"""What an option is, and how the command line, Processing, the dock and a batch all make jobs from options."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, TypeVar

from nds_plugin.jobs.errors import AmbiguousNumberError, NdsError
from nds_plugin.jobs.numbers import parse_number

T = TypeVar("T")
_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_QUANTITIES = {"m": "length", "ha": "area"}  # which `Measures` converts


class Form(Enum):
    """What sort of value an option takes."""

    NUMBER = auto()
    WHOLE_NUMBER = auto()
    NUMBERS = auto()
    SWITCH = auto()
    TEXT = auto()
    CHOICE = auto()
    CHOICES = auto()
    FILE = auto()
    FOLDER = auto()
    LINE = auto()  # as WKT in WGS84, which each front end reads from its own files or layers
    SHAPES = auto()  # likewise


NUMERIC = (Form.NUMBER, Form.WHOLE_NUMBER, Form.NUMBERS)


@dataclass(frozen=True, kw_only=True)
class Option:
    """Something that a user can set. `min-area` is `--min-area` on the command line and `MIN_AREA` in Processing."""

    name: str
    label: str
    help: str
    form: Form = Form.NUMBER
    default: Any = None
    minimum: float = 0
    maximum: float = 0
    unit: str = ""
    choices: tuple[str, ...] = ()
    unset: str = ""  # what happens when it is left empty
    opposite: str = ""  # the name that turns a switch off, if it can also be left unset
    is_advanced: bool = False

    def setting(self) -> Any:
        """A dataclass field that this option sets."""
        return dataclasses.field(default=self.default, metadata={"option": self})

    def parse(self, given: Any) -> Any:
        """The value of what a user typed or a program passed. Nothing gives the default."""
        if given is None or given == [] or (isinstance(given, str) and not given.strip()):
            return self.default
        match self.form:
            case Form.NUMBER | Form.WHOLE_NUMBER:
                return self.checked(self._number(given))
            case Form.NUMBERS:
                return self.checked(tuple(map(self._one_of_several, _listed(given))))
            case Form.SWITCH:
                return _SWITCHES[choice(self.label, str(given), _SWITCHES)]
            case Form.CHOICES:
                return self.checked(tuple(_listed(given)))
            case Form.FILE | Form.FOLDER:
                return Path(given)
            case Form.TEXT | Form.CHOICE:
                return self.checked(str(given).strip())
        return given

    def checked(self, value: Any) -> Any:
        """`value`, if it is within the limits; a choice comes back in its own spelling."""
        if value is None:
            return None
        match self.form:
            case Form.NUMBER:
                return self._in_range(value)
            case Form.WHOLE_NUMBER:
                if self._in_range(value) % 1:
                    raise NdsError(f"{self.label} cannot be {value:g}: give a whole number.")
                return int(value)
            case Form.NUMBERS:
                return tuple(map(self._in_range, value))
            case Form.CHOICE:
                return choice(self.label, value, self.choices)
            case Form.CHOICES:
                return tuple(choice(self.label, item, self.choices) for item in value)
        return value

    def _number(self, given: str | float) -> float:
        return parse_number(given, self.label, self.maximum) if isinstance(given, str) else given

    def _one_of_several(self, given: str | float) -> float:
        if re.fullmatch(r"\s*[1-9]\d*,\d\d\s*", str(given)):
            raise AmbiguousNumberError(
                f"{self.label} '{given}' could be one number or two: write a decimal point, or ; between two."
            )
        return self._number(given)

    def _in_range(self, value: float) -> float:
        if self.minimum <= value <= self.maximum:
            return value
        spec = _QUANTITIES.get(self.unit, "g")
        template = "{label} cannot be {value:#}: give a number from {minimum:#} to {maximum:#}.".replace("#", spec)
        raise NdsError(template, label=self.label, value=value, minimum=self.minimum, maximum=self.maximum)


def choice(label: str, value: str, choices: Iterable[str]) -> str:
    """The spelling in `choices` of a value typed in any letter case or spacing."""
    known = {"".join(choice.casefold().split()): choice for choice in choices}
    if found := known.get("".join(value.casefold().split())):
        return found
    raise NdsError(f"{label} cannot be '{value}': choose one of {', '.join(known.values())}.")


def own_options(kind: Any) -> dict[str, Option]:
    """The options of a dataclass, by the names of its fields."""
    return {field.name: field.metadata["option"] for field in dataclasses.fields(kind) if "option" in field.metadata}


def options_of(kind: Any) -> Iterator[tuple[type, Option]]:
    """The options of a dataclass and of those within it, each with the class that has it."""
    for option in own_options(kind).values():
        yield kind, option
    for group in _groups(kind).values():
        yield from options_of(group)


def build(kind: type[T], given: Mapping[str, Any], **others: Any) -> T:
    """A job or its settings, from what was given for each option's name, and `others` for its remaining fields."""
    values = {name: option.parse(given.get(option.name)) for name, option in own_options(kind).items()}
    groups: dict[str, Any] = {name: build(group, given) for name, group in _groups(kind).items() if name not in others}
    return kind(**(values | groups | others))


def check_options(settings: object) -> None:
    """Checks each option of a frozen dataclass that is being made, and puts its choices in their own spelling."""
    for name, option in own_options(settings).items():
        object.__setattr__(settings, name, option.checked(getattr(settings, name)))


def _groups(kind: Any) -> dict[str, type]:
    fields = dataclasses.fields(kind)
    return {field.name: type(field.default) for field in fields if dataclasses.is_dataclass(field.default)}


def _listed(given: Any) -> list[Any]:
    if isinstance(given, str):
        return given.split(";")
    return list(given) if isinstance(given, list | tuple) else [given]
