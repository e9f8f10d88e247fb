"""The kinds of array that the engine passes around."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Mask = NDArray[np.bool_]
type Integers = NDArray[np.integer[Any]]


def exactly[Array: NDArray[Any]](count: int, flights: Array, axis: int = 0) -> Array:
    """The latest `count` flights along `axis`, after flights that show nothing if there are too few."""
    blank = [(max(0, count - size) * (number == axis), 0) for number, size in enumerate(flights.shape)]
    return cast(Array, np.pad(flights, blank).take(range(-count, 0), axis))


def read_only[Array: NDArray[Any]](array: Array) -> Array:
    """The same array, locked, since a cache will hand it to one job after another."""
    array.flags.writeable = False
    return array
