"""Which axes of a variant's own arrays run over slots, devices and cells.

A shape alone cannot tell, since there may be as many slots as devices. So the user's functions
are run once on instances of several sizes, and each axis is watched.
"""

from collections.abc import Callable, Mapping
from typing import Any

from ..errors import InputError
from ..quantities import COUNT_NAMES

Shapes = Mapping[str, tuple[int, ...]]

PROBE_SIZES = {"T": 7, "N": 11, "M": 3}
OTHER = "."
# An axis that grows with the horizon and is not the slots. A causal method never sees its array.
GROWS_WITH_SLOTS = "?"


def lettered(sizes: Mapping[str, int]) -> dict[str, int]:
    """An instance's sizes under the letters of their axes."""
    return {axis: sizes[name] for axis, name in COUNT_NAMES.items() if name in sizes}


def probed_axes(shapes_at: Callable[[dict[str, int]], Shapes], letters: Any) -> dict[str, str]:
    """A letter for each axis of each array. `shapes_at` takes the generator's sizes.

    It is empty if the user's code cannot run at those sizes.
    """
    sizes = {COUNT_NAMES[axis]: PROBE_SIZES[axis] for axis in letters}
    try:
        first = shapes_at(sizes)
        doubled = {
            axis: shapes_at(sizes | {COUNT_NAMES[axis]: 2 * PROBE_SIZES[axis]}) for axis in letters
        }
    except InputError:
        return {}
    axes = {}
    for name, shape in first.items():
        others = {axis: shapes.get(name) for axis, shapes in doubled.items()}
        if all(other is not None and len(other) == len(shape) for other in others.values()):
            axes[name] = "".join(_letter(shape, others, n) for n in range(len(shape)))
    return axes


def _letter(shape: tuple[int, ...], doubled: Mapping[str, Any], position: int) -> str:
    for axis, other in doubled.items():
        if (shape[position], other[position]) == (PROBE_SIZES[axis], 2 * PROBE_SIZES[axis]):
            return axis
    is_growing = "T" in doubled and doubled["T"][position] != shape[position]
    return GROWS_WITH_SLOTS if is_growing else OTHER


def axes_for(shape: tuple[int, ...], probed: str | None, sizes: Mapping[str, int]) -> str:
    """The probed axes if they fit this shape, and else a guess from the lengths.

    In a guess the slots come first, so that a doubt never shows a later slot.
    """
    if probed is not None and len(probed) == len(shape):
        return probed
    axes = ""
    for length in shape:
        fitting = (axis for axis in "TNM" if sizes.get(axis) == length and axis not in axes)
        axes += next(fitting, OTHER)
    return axes
