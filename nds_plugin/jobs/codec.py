"""Frozen dataclasses to JSON and back, guided by their type hints."""

import json
from dataclasses import is_dataclass
from datetime import date
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")
_type_hints = cache(get_type_hints)


def encode(value: object, indent: int | None = None) -> str:
    """JSON, in which dataclasses are objects, and paths and dates are text."""
    return json.dumps(value, default=lambda item: vars(item) if is_dataclass(item) else str(item), indent=indent)


def decode(kind: type[T], data: Any) -> T:
    """Rebuilds a value of `kind` from parsed JSON."""
    return cast(T, _decode(kind, data))


def _decode(kind: Any, data: Any) -> Any:
    origin = get_origin(kind)
    if origin is dict:  # of plain values
        return dict(data)
    if origin is UnionType:
        (present,) = (option for option in get_args(kind) if option is not NoneType)
        return None if data is None else _decode(present, data)
    if origin is tuple:
        return tuple(_decode(get_args(kind)[0], item) for item in data)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = _type_hints(kind)
        return kind(**{name: _decode(hints[name], value) for name, value in data.items()})
    return date.fromisoformat(data) if kind is date else kind(data)
