"""NumPy's functions on terms. Each is exact, or raises CannotModelError."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..errors import CannotModelError
from ..modelling import limits_of
from .atoms import AtLeast, Formula, IsPositive, Largest, Named, Switched
from .terms import Term, common_group, constant, single, tabled, total

LONG_SUM = 8  # atoms
ONE = constant(1)


def apply(function: Any, *terms: Term) -> Term:
    """The term for a NumPy ufunc, or `np.where`, of these terms."""
    name = function.__name__
    if not any(term.weights for term in terms):
        return constant(function(*(np.float64(term.constant) for term in terms)))
    if (group := common_group(terms)) is not None:
        return tabled(group, function(*(term.table(group) for term in terms)))
    if name not in _RULES:
        raise CannotModelError(f"a solver cannot take {name} of a sum or a share")
    return _RULES[name](*terms)


def at_least(variable: Any, truth: Term) -> Term:
    """A variable that the model holds from below. `truth` holds it from above, if need be."""
    low, high = limits_of(variable)
    return single(AtLeast(variable, truth, low=low, high=high, is_integer=variable.is_integer()))


def named(term: Term, longest: int = LONG_SUM) -> Term:
    """A sum of more atoms than `longest` as one variable, whose bounds a solver then knows."""
    if len(term.weights) <= longest or term.may_be_undefined or common_group([term]):
        return term
    return single(Named(term, low=term.low, high=term.high, is_integer=term.is_integer))


def negative(term: Term) -> Term:
    return term.scaled(-1)


def subtract(a: Term, b: Term) -> Term:
    return total([a, negative(b)])


def multiply(a: Term, b: Term) -> Term:
    if a is b:
        return power(a, constant(2))
    for factor, other in ((a, b), (b, a)):
        if not factor.weights:
            if not math.isfinite(factor.constant):
                raise CannotModelError("a quantity is multiplied by a number that is not finite")
            return other.scaled(factor.constant)
    ends = [x * y if x and y else 0.0 for x in a.bounds for y in b.bounds]
    about: Any = {"low": min(ends), "high": max(ends), "is_integer": a.is_integer and b.is_integer}
    is_undefined = a.may_be_undefined or b.may_be_undefined
    for flag, other in ((a, b), (b, a)):
        if flag.is_binary and other.is_bounded and not is_undefined:
            about |= {"low": min(other.low, 0), "high": max(other.high, 0)}
            return single(Switched(flag, other, **about))
    slopes = _sign(b), _sign(a)
    return single(Formula(operator.mul, (a, b), slopes, **about, may_be_undefined=is_undefined))


def divide(a: Term, b: Term) -> Term:
    return multiply(a, apply(np.power, b, constant(-1)))


def power(base: Term, exponent: Term) -> Term:
    if exponent.weights:
        if base.low <= 0:
            raise CannotModelError("a power with a quantity as its exponent needs a base above 0")
        return apply(np.exp, apply(np.multiply, exponent, apply(np.log, base)))
    p, (low, high) = exponent.constant, base.bounds
    if p in (0, 1):
        return base if p else ONE
    if p < 0:
        _require_defined(base)
    if p < 1:  # steep near 0, so a solver needs to know how near the base can come
        base = named(base, 1)
    is_undefined = base.may_be_undefined or (low < 0 and p % 1 != 0) or (p < 0 and low <= 0 <= high)
    if p % 1 != 0:
        low, high = max(low, 0), max(high, 0)
    ends = np.power(np.array([low, high], float) + 0.0, p).tolist()
    slope = int(np.sign(p)) if low >= 0 else 0
    if low < 0 <= high:
        ends += [0.0] if p > 0 else [-math.inf, math.inf]
    about: Any = {"low": min(ends), "high": max(ends), "may_be_undefined": is_undefined}
    about["is_integer"] = base.is_integer and p > 0 and p % 1 == 0
    return single(Formula(lambda x: x**p, [base], [slope], **about))


def log(term: Term) -> Term:
    low, high = np.log(np.maximum(term.bounds, 0)).tolist()
    is_undefined = term.may_be_undefined or term.low <= 0
    return single(
        Formula(pyo.log, [named(term, 1)], [1], low=low, high=high, may_be_undefined=is_undefined)
    )


def _rising(in_numpy: Any, in_pyomo: Any) -> Callable[[Term], Term]:
    """The rule for a function that rises, and is defined everywhere."""

    def rule(term: Term) -> Term:
        _require_defined(term)
        low, high = in_numpy(term.bounds).tolist()
        return single(Formula(in_pyomo, [term], [1], low=low, high=high))

    return rule


def largest(terms: Sequence[Term]) -> Term:
    terms = [term for term in terms if term.constant != -math.inf] or terms
    if len(terms) == 1 or not any(term.weights for term in terms) or common_group(terms):
        result = terms[0]
        for term in terms[1:]:
            result = apply(np.maximum, result, term)
        return result
    _require_defined(*terms)
    surest = max(terms, key=lambda term: term.low)
    rivals = [term for term in terms if term is surest or term.high > surest.low]
    if len(rivals) == 1:
        return surest
    high, is_integer = max(term.high for term in rivals), all(term.is_integer for term in rivals)
    return single(Largest(rivals, low=surest.low, high=high, is_integer=is_integer))


def smallest(terms: Sequence[Term]) -> Term:
    return negative(largest([negative(term) for term in terms]))


def greater(a: Term, b: Term) -> Term:
    """1 where a > b. Solvers cannot tell > from ≥, so the difference must move in whole steps."""
    _require_defined(a, b)
    difference = subtract(a, b)
    if not (difference.moves_in_integers and difference.is_bounded):
        raise CannotModelError(
            "a solver cannot decide exactly whether a sum or a share of real numbers is above a "
            "threshold; use np.maximum(amount - threshold, 0), or a constraint"
        )
    steps = Term(float(math.ceil(difference.constant)), difference.weights)
    if steps.low >= 1 or steps.high <= 0:
        return constant(steps.low >= 1)
    return single(IsPositive(steps, low=0, high=1, is_integer=True))


def _differ(a: Term, b: Term) -> Term:
    return total([greater(a, b), greater(b, a)])


def truth_of(term: Term) -> Term:
    """1 where the term is not 0."""
    return term if term.is_binary else apply(np.not_equal, term, constant(0))


def _either(*terms: Term) -> Term:
    return largest([truth_of(term) for term in terms])


def _both(*terms: Term) -> Term:
    return smallest([truth_of(term) for term in terms])


def _where(condition: Term, a: Term, b: Term) -> Term:
    if not condition.weights:
        return a if condition.constant else b
    _require_defined(condition, a, b)
    return total([b, apply(np.multiply, truth_of(condition), subtract(a, b))])


def _sign(term: Term) -> int:
    return 1 if term.low >= 0 else -1 if term.high <= 0 else 0


def _require_defined(*terms: Term) -> None:
    """NumPy can turn an infinite value back into a finite one, and a solver cannot follow that."""
    if any(term.may_be_undefined for term in terms):
        raise CannotModelError(
            "a value here may be infinite or undefined, as after a division by a quantity that "
            "can be 0; add a small number to keep it finite"
        )


# For a reduction along an axis, such as `sum` or `max`.
REDUCTIONS: dict[str, Callable[[Sequence[Term]], Term]] = {
    "add": total,
    "maximum": largest,
    "minimum": smallest,
    "logical_or": lambda terms: _either(*terms),
    "logical_and": lambda terms: _both(*terms),
}
_exp = _rising(np.exp, pyo.exp)
_RULES: dict[str, Callable[..., Term]] = {
    "add": lambda a, b: total([a, b]),
    "subtract": subtract,
    "multiply": multiply,
    "divide": divide,
    "negative": negative,
    "positive": lambda a: a,
    "conjugate": lambda a: a,
    "power": power,
    "float_power": power,
    "square": lambda a: power(a, constant(2)),
    "sqrt": lambda a: power(a, constant(0.5)),
    "reciprocal": lambda a: power(a, constant(-1)),
    "absolute": lambda a: largest([a, negative(a), constant(0)] if a.low < 0 else [a]),
    "maximum": lambda a, b: largest([a, b]),
    "minimum": lambda a, b: smallest([a, b]),
    "clip": lambda a, low, high: smallest([largest([a, low]), high]),
    "exp": _exp,
    "exp2": lambda a: _exp(a.scaled(math.log(2))),
    "expm1": lambda a: subtract(_exp(a), ONE),
    "tanh": _rising(np.tanh, pyo.tanh),
    "log": log,
    "log2": lambda a: log(a).scaled(1 / math.log(2)),
    "log10": lambda a: log(a).scaled(1 / math.log(10)),
    "log1p": lambda a: log(total([a, ONE])),
    "greater": greater,
    "less": lambda a, b: greater(b, a),
    "greater_equal": lambda a, b: subtract(ONE, greater(b, a)),
    "less_equal": lambda a, b: subtract(ONE, greater(a, b)),
    "not_equal": _differ,
    "equal": lambda a, b: subtract(ONE, _differ(a, b)),
    "logical_or": _either,
    "logical_and": _both,
    "logical_not": lambda a: subtract(ONE, truth_of(a)),
    "logical_xor": lambda a, b: _differ(truth_of(a), truth_of(b)),
    "where": _where,
}
_RULES["fabs"] = _RULES["absolute"]
