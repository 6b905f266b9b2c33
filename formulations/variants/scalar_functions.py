"""Lets the functions of Python, `math` and Pyomo take symbols inside a user's formula."""

import builtins
import math
from functools import partial
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
import pyomo.environ as pyo

from .symbols import Symbol, symbol_array

EXTREMES = {"max": np.maximum, "min": np.minimum}
LIKE_NUMPY = ("log", "log2", "log10", "log1p", "exp", "sqrt", "tanh", "fabs")


def with_scalar_functions(function: Any) -> Any:
    """A copy of a user's function that finds our versions under the names in its file."""
    if not isinstance(function, FunctionType):
        return function
    ours: dict[int, Any] = {}
    for module in (math, pyo):
        own = {
            name: partial(_like_numpy, module, name) for name in LIKE_NUMPY if name in dir(module)
        }
        if module is pyo:
            own["quicksum"] = partial(sum)
        ours |= {id(getattr(module, name)): version for name, version in own.items()}
        ours[id(module)] = SimpleNamespace(**vars(module) | own)
    names: dict[str, Any] = {name: partial(_extreme, name) for name in EXTREMES}
    names |= {name: ours.get(id(value), value) for name, value in function.__globals__.items()}
    copy = FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _like_numpy(module: Any, name: str, value: Any, *more: Any) -> Any:
    if isinstance(value, Symbol) and not more:
        return getattr(np, name)(value)
    return getattr(module, name)(value, *more)


def _extreme(name: str, *arguments: Any, **options: Any) -> Any:
    values = list(arguments[0]) if len(arguments) == 1 else list(arguments)
    if "key" in options or not any(isinstance(value, Symbol) for value in values):
        return getattr(builtins, name)(values, **options)
    return EXTREMES[name].reduce(symbol_array(values))
