"""What `q` holds for the model: symbols, and arrays of them, that behave like NumPy's numbers.

A symbol has no truth value, so NumPy and Python cannot choose between two of them by mistake.
Each also carries its value for a few sample decisions, by which the result is checked.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..errors import CannotModelError
from . import operations
from .terms import Term, constant

# What NumPy's arithmetic means for arrays of flags.
ON_FLAGS = {
    np.add: np.logical_or,
    np.multiply: np.logical_and,
    np.bitwise_or: np.logical_or,
    np.bitwise_and: np.logical_and,
    np.bitwise_xor: np.logical_xor,
    np.invert: np.logical_not,
}


class Symbol(NDArrayOperatorsMixin):
    """One number of the model."""

    def __init__(self, term: Term, samples: Any) -> None:
        self.term, self.samples = term, np.asarray(samples)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return _ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        lifted = [symbol_array(each) if isinstance(each, Symbol) else each for each in arguments]
        if not any(isinstance(each, SymbolArray) for each in lifted):  # they are in a list
            return symbol_array(self).__array_function__(function, (), arguments, options)
        return function(*lifted, **options)

    def __getattr__(self, name: str) -> Any:
        if name not in ("sum", "mean", "max", "min", "clip", "astype", "item", "shape", "ndim"):
            raise AttributeError(f"a quantity of the model has no '{name}'")
        return getattr(symbol_array(self), name)

    def __bool__(self) -> NoReturn:
        raise CannotModelError(
            "it chooses or sorts by the value of a quantity, which a model does not know; "
            "use np.where, np.maximum or .max() on the arrays of q"
        )

    def __float__(self) -> NoReturn:
        raise CannotModelError(
            "it needs a quantity as a plain number, which a model does not know; use NumPy's "
            "functions, and leave out float() and int()"
        )

    __int__ = __index__ = __float__


class SymbolArray(np.ndarray):
    """An array of objects, so that indexing, reshaping and stacking are NumPy's own."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return _ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.where and len(arguments) == 3:
            return _for_each(np.where, arguments)
        return _wrapped(super().__array_function__(function, (np.ndarray,), arguments, options))

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Any:
        kind = np.dtype(dtype).kind
        if kind == "b":
            return self != 0
        if kind in "iu" and not all(symbol_of(each).term.is_integer for each in self.flat):
            return np.trunc(self)
        return self * 1.0


def symbol_array(values: Any) -> SymbolArray:
    return _objects(values).view(SymbolArray)


def symbol_of(value: Any) -> Symbol:
    if isinstance(value, np.ndarray):
        value = value.item()
    return value if isinstance(value, Symbol) else Symbol(constant(value), value)


def _objects(values: Any) -> Any:
    """A plain array of objects, on which NumPy does not call back."""
    return np.asarray(values, dtype=object)


def _wrapped(result: Any) -> Any:
    if isinstance(result, np.ndarray) and result.dtype == object:
        return result.view(SymbolArray) if result.ndim else result.item()
    return result


def _ufunc(ufunc: Any, method: str, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
    (out,) = options.pop("out", (None,))
    if method == "reduce":
        result = _reduced(ufunc, inputs[0], **options)
    elif options.get("where", True) is not True:
        raise CannotModelError(f"a solver cannot take {ufunc.__name__} with where=; use np.where")
    elif method == "accumulate":
        result = _accumulated(ufunc, inputs[0], options.get("axis", 0))
    elif method == "outer":
        first, second = map(_objects, inputs)
        result = _for_each(ufunc, [first.reshape(first.shape + (1,) * second.ndim), second])
    elif method != "__call__":
        raise CannotModelError(f"a solver cannot take {ufunc.__name__}.{method}")
    elif ufunc is np.matmul:
        result = _wrapped(np.matmul(*map(_objects, inputs)))
    else:
        result = _for_each(ufunc, inputs)
    if isinstance(out, SymbolArray):
        out[...] = result
        return out
    return result  # in `total += ...`, the name then stands for the symbols


def _for_each(function: Any, inputs: Sequence[Any]) -> Any:
    arrays = [_objects(each) for each in inputs]
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    result = np.empty(shape, object)
    arrays = [_shortened(array) if array.size < result.size else array for array in arrays]
    columns = [np.broadcast_to(array, shape).flat for array in arrays]
    for position, values in enumerate(zip(*columns, strict=True)):
        result.flat[position] = _applied(function, *map(symbol_of, values))
    return _wrapped(result)


def _shortened(array: Any) -> Any:
    """For an array that broadcasting repeats."""
    symbols = (symbol_of(each) for each in array.flat)
    shortened = [Symbol(operations.named(each.term), each.samples) for each in symbols]
    return _objects(shortened).reshape(array.shape)


def _applied(function: Any, *symbols: Symbol) -> Symbol:
    samples = function(*(each.samples for each in symbols))
    if all(each.samples.dtype == bool for each in symbols):
        function = ON_FLAGS.get(function, function)
    return Symbol(operations.apply(function, *(each.term for each in symbols)), samples)


def _reduced(
    ufunc: Any,
    values: Any,
    axis: Any = 0,
    keepdims: bool = False,
    where: Any = True,
    initial: Any = None,
    dtype: Any = None,
) -> Any:
    values = _objects(values)
    axes = tuple(range(values.ndim)) if axis is None else tuple(np.atleast_1d(axis).tolist())
    last = range(-len(axes), 0)
    is_taken = np.moveaxis(np.broadcast_to(np.asarray(where, bool), values.shape), axes, last)
    values = np.moveaxis(values, axes, last)
    result = np.empty(values.shape[: values.ndim - len(axes)], object)
    for index in np.ndindex(result.shape):
        taken = values[(*index, ...)][is_taken[(*index, ...)]].tolist()
        if isinstance(initial, int | float):
            taken.append(initial)
        result[index] = _combined(ufunc, [symbol_of(each) for each in taken or [ufunc.identity]])
    return _wrapped(np.expand_dims(result, axes) if keepdims else result)


def _combined(ufunc: Any, symbols: list[Symbol]) -> Symbol:
    rule: Callable[..., Term] | None = operations.REDUCTIONS.get(ufunc.__name__)
    if rule is None:
        return reduce(partial(_applied, ufunc), symbols)
    shape = np.broadcast_shapes(*{each.samples.shape for each in symbols})
    samples = ufunc.reduce([np.broadcast_to(each.samples, shape) for each in symbols])
    return Symbol(rule([each.term for each in symbols]), samples)


def _accumulated(ufunc: Any, values: Any, axis: int) -> Any:
    values = np.moveaxis(_objects(values), axis, 0)
    steps = [_reduced(ufunc, values[:1])]
    for position in range(1, len(values)):
        steps.append(_reduced(ufunc, [_objects(steps[-1])[()], values[position]]))
    return _wrapped(np.moveaxis(_objects(steps), 0, axis))
