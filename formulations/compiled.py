"""How inner loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Any:
    """Division by zero gives infinity, as in NumPy. Keep a kernel and its callees in one file:
    numba's cache misses an edit to a callee elsewhere."""
    try:
        return numba.njit(cache=True, error_model="numpy")(function)
    except RuntimeError:  # neither the install nor the user's cache folder can be written to
        return numba.njit(error_model="numpy")(function)
