"""What a key may hold, and the check that turns a user's value into a read-only array."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

AXES = {"T": "slot", "N": "device", "M": "cell", "H": "history row", "K": "entry"}
COUNT_NAMES = {"N": "devices", "M": "cells", "T": "slots"}  # the settings that give sizes
MAX_SIZE = {"T": 100_000, "N": 100_000, "M": 10_000, "H": 1_000, "K": 1_000}
MAX_ENTRIES = 50_000_000


@dataclass(frozen=True)
class Quantity:
    """A range wide enough for any real system, and narrow enough to catch a wrong unit."""

    low: float
    high: float
    advice: str = ""
    zero: bool = False
    whole: bool = False

    def or_zero(self) -> "Quantity":
        return Quantity(self.low, self.high, self.advice, zero=True, whole=self.whole)

    def admits(self, values: Floats) -> Bools:
        inside = (values >= self.low) & (values <= self.high)
        if self.whole:
            inside &= values == np.floor(values)
        return inside | (values == 0) if self.zero else inside

    def __str__(self) -> str:
        kind = f"{'0 or ' * self.zero}a {'whole ' * self.whole}number"
        return f"{kind} from {self.low:g} to {self.high:g}{f' ({self.advice})' * bool(self.advice)}"


CPU_HZ = Quantity(1e5, 1e15, "in hertz: 4 GHz is 4e9")
BAND_HZ = Quantity(500, 1e12, "in hertz: 5 MHz is 5e6")
BITS = Quantity(32, 1e13, "in bits: 3 Mbit is 3e6")
CYCLES = Quantity(1e4, 1e16, "in cycles: 1.2 gigacycles is 1.2e9")
SECONDS = Quantity(1e-6, 1e12, "in seconds")
DURATION = Quantity(0, np.inf, "in seconds")
WATTS = Quantity(1e-9, 1e4, "in watts, not dBm")
NOISE = Quantity(1e-30, 1e-3, "linear, not dBm")
GAIN = Quantity(1e-30, 1e3, "linear, not dB")
CAPACITANCE = Quantity(1e-40, 1e-15, "joules per cycle and hertz squared")
POSITIVE = Quantity(1e-12, 1e15)
SAMPLES = Quantity(0, 1e12)
COUNT = Quantity(0, 1e9, whole=True)


def read_numbers(name: str, value: Any) -> Floats:
    """A number or a rectangular nest of lists, as a new array."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
        return value.astype(float)
    entries = np.array(value, dtype=object)
    if entries.ndim > 3:
        raise InputError(f"{name} is nested {entries.ndim} lists deep; no key needs more than 3")
    odd = {k for k in set(map(type, entries.flat)) if k is bool or not issubclass(k, Real)}
    if odd:
        first = next(n for n, entry in enumerate(entries.flat) if type(entry) in odd)
        if isinstance(entries.flat[first], list | tuple | np.ndarray):
            raise InputError(f"{name} has rows of different lengths; make them equal")
        place = "".join(f"[{n + 1}]" for n in np.unravel_index(first, entries.shape))
        raise InputError(f"{name}{place} is {entries.flat[first]!r:.40}; write a plain number")
    try:
        return entries.astype(float)
    except OverflowError:
        raise InputError(f"{name} holds a number that is too large") from None


def check_sizes(sizes: Mapping[str, int]) -> None:
    for axis, size in sizes.items():
        if not 1 <= size <= MAX_SIZE[axis]:
            raise InputError(f"there are {size} {AXES[axis]}s; use 1 to {MAX_SIZE[axis]:,}")


def position(axes: str, index: tuple[Any, ...]) -> str:
    """Such as ' at slot 3, device 7'. Users count from 1."""
    parts = [f"{AXES[axis]} {n + 1}" for axis, n in zip(axes, index, strict=True)]
    return f" at {', '.join(parts)}" if parts else ""


def read_array(
    name: str,
    value: Any,
    quantity: Quantity,
    axes: str = "",
    sizes: Mapping[str, int] | None = None,
    spread: bool = True,
) -> Any:
    """Check a value. With `spread`, one number fills an array and one row fills every slot."""
    values = read_numbers(name, value)
    shape = tuple((sizes or {})[axis] for axis in axes)
    accepted = [shape]
    if spread:
        accepted += [(), shape[1:], (1, *shape[1:])] if axes in ("TN", "HN") else [()]
    # MATLAB writes a single row or column as a plain list, and a single entry as a number.
    if values.shape == tuple(n for n in shape if n != 1) or (values.size == 0 and 0 in shape):
        values = values.reshape(shape)
    if values.shape not in accepted:
        wanted = " × ".join(f"{n} {AXES[axis]}s" for axis, n in zip(axes, shape, strict=True))
        found = " × ".join(map(str, values.shape)) or "one number"
        raise InputError(f"{name} has the shape {found}, but needs {wanted or 'one number'}")
    admitted = quantity.admits(values)
    if not admitted.all():
        index = np.unravel_index(np.argmin(admitted), values.shape)
        where = position(axes[len(axes) - values.ndim :], index)
        raise InputError(f"{name}{where} is {values[index]:g}, but must be {quantity}")
    typed = values.astype(np.int64) if quantity.whole else values
    if not axes:
        return typed.item()
    return frozen(typed if typed.shape == shape else np.full(shape, typed))


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A copy that nobody can make writeable again, because its memory is a bytes object."""
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)
