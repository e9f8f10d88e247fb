"""The kinds of array that the engine passes around."""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Integers = NDArray[np.integer[Any]]
_Array = TypeVar("_Array", bound=NDArray[Any])


def exactly(count: int, flights: _Array, axis: int = 0) -> _Array:
    """The latest `count` flights along `axis`, after flights that show nothing if there are too few."""
    blank = [(max(0, count - size) * (number == axis), 0) for number, size in enumerate(flights.shape)]
    return cast(_Array, np.pad(flights, blank).take(range(-count, 0), axis))
