"""Giving a command the options of a job, as `jobs.options` declares them."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.numbers import format_number
from nds_plugin.jobs.option import NUMERIC, Form, Option, options_of
lazy from nds_plugin.engine.geo.vectors import read_features, read_lines

type Given = Mapping[str, Any]  # by the option's name, as `jobs.option.build` takes them
type Command = Callable[..., None]

_PANELS = {"ZoneSettings": "Zones", "Rates": "Dose", "Product": "Product", "Names": "Names", "Costs": "Totals"}
_METAVARS = {Form.CHOICE: "NAME", Form.CHOICES: "NAME", Form.SHAPES: "FILE", Form.LINE: "FILE", Form.FOLDER: "FOLDER"}
_TYPES = {
    Form.SWITCH: bool | None,
    Form.NUMBERS: list[str] | None,
    Form.CHOICES: list[str] | None,
    Form.SHAPES: list[Path] | None,
    Form.LINE: Path | None,
    Form.FILE: Path | None,
    Form.FOLDER: Path | None,
}


def with_options(*sources: type | Option) -> Callable[[Command], Command]:
    """Adds these options, and those of these dataclasses. The command gets their values as `given`.

    Numbers arrive as text, so that every interface reads them by the same rule.
    """
    panels: dict[Option, str | None] = {}
    for source in sources:
        if isinstance(source, Option):
            panels[source] = None
        else:
            panels |= {option: _PANELS.get(owner.__name__) for owner, option in options_of(source)}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_given(**arguments: Any) -> None:
            given = {option.name: _with_shapes(option, arguments.pop(_identifier(option))) for option in panels}
            command(given=given, **arguments)

        own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "given"]
        parameters = [*own, *map(_parameter, panels, panels.values(), strict=True)]
        vars(with_given)["__signature__"] = inspect.Signature(parameters)
        with_given.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_given

    return decorate


def _identifier(option: Option) -> str:
    return option.name.replace("-", "_")


def _parameter(option: Option, panel: str | None) -> inspect.Parameter:
    flags = f"--{option.name}/--{option.opposite}" if option.opposite else f"--{option.name}"
    declared = typer.Option(
        flags,
        help=_help(option),
        metavar="NUMBER" if option.form in NUMERIC else _METAVARS.get(option.form),
        show_default=_shown_default(option),
        rich_help_panel=panel,
    )
    annotation = Annotated[_TYPES.get(option.form, str | None), declared]  # type: ignore[valid-type]
    return inspect.Parameter(_identifier(option), inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _help(option: Option) -> str:
    sentences = [option.help]
    if option.unit:
        sentences.append(f"In {option.unit}.")
    if option.choices:
        sentences.append(f"One of {', '.join(option.choices)}.")
    if option.form in (Form.NUMBERS, Form.CHOICES, Form.SHAPES):
        sentences.append("Repeat it for more.")
    return " ".join(sentences)


def _shown_default(option: Option) -> str | bool:
    if option.form in NUMERIC and isinstance(option.default, int | float):
        return format_number(option.default)
    return option.unset.lower() or (option.form == Form.CHOICE and option.default) or False


def _with_shapes(option: Option, value: Any) -> Any:
    if value and option.form == Form.SHAPES:
        return tuple(shape for path in value for shape in _read_shapes(path))
    if value and option.form == Form.LINE:
        return _read_line(value)
    return value


def _read_shapes(path: Path) -> list[str]:
    if shapes := [shape.wkt for shape in read_features(path).to_crs(4326).geometries]:
        return shapes
    raise NdsError(f"{path.name} holds no shapes: choose another file.")


def _read_line(path: Path) -> str:
    lines = read_lines(path).to_crs(4326).geometries
    if len(lines) != 1:
        raise NdsError(f"{path.name} must hold exactly one line: save this field's AB line as its own file.")
    return str(lines[0].wkt)
