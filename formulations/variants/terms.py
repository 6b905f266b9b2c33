"""Terms: linear combinations of atoms, with the range of values that each can take."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pyomo.repn import generate_standard_repn

from ..modelling import infinite_for_none, limits_of
from ..quantities import Floats
from .atoms import Atom, Given


@dataclass(frozen=True, eq=False)
class Term:
    """constant + Σ weight × atom. A weight that is not finite marks an option with no value."""

    constant: float
    weights: dict[Atom, float]

    @cached_property
    def bounds(self) -> tuple[float, float]:
        low = high = self.constant
        grouped: dict[int, list[float]] = {}
        sizes = {}
        for atom, weight in self.weights.items():
            if atom.group is not None:
                grouped.setdefault(id(atom.group), []).append(weight)
                sizes[id(atom.group)] = len(atom.group)
            else:
                ends = weight * atom.low, weight * atom.high
                low, high = low + min(ends), high + max(ends)
        for group, weights in grouped.items():
            values = [weight for weight in weights if math.isfinite(weight)]
            if len(weights) < sizes[group]:
                values.append(0.0)
            low, high = low + min(values, default=0), high + max(values, default=0)
        return low, high

    @property
    def low(self) -> float:
        return self.bounds[0]

    @property
    def high(self) -> float:
        return self.bounds[1]

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.high - self.low)

    @property
    def moves_in_integers(self) -> bool:
        """Whether its values differ from the constant by integers."""
        return all(atom.is_integer and weight % 1 == 0 for atom, weight in self.weights.items())

    @property
    def is_integer(self) -> bool:
        return self.constant % 1 == 0 and self.moves_in_integers

    @property
    def is_binary(self) -> bool:
        return self.is_integer and self.low >= 0 and self.high <= 1

    @property
    def may_be_undefined(self) -> bool:
        is_finite = math.isfinite(self.constant + sum(self.weights.values()))
        return not is_finite or any(atom.may_be_undefined for atom in self.weights)

    def scaled(self, factor: float) -> "Term":
        weights = ((atom, factor * weight) for atom, weight in self.weights.items())
        return Term(factor * self.constant, {atom: w for atom, w in weights if w != 0})

    def table(self, group: list[Atom]) -> Floats:
        """Its value for each option of the group, to which all its atoms belong."""
        return self.constant + np.array([self.weights.get(atom, 0.0) for atom in group])


def constant(value: float) -> Term:
    return Term(float(value), {})


def single(atom: Atom) -> Term:
    return Term(0.0, {atom: 1.0})


def total(terms: Iterable[Term]) -> Term:
    offset, weights = 0.0, dict[Atom, float]()
    for term in terms:
        offset += term.constant
        for atom, weight in term.weights.items():
            weights[atom] = weights.get(atom, 0.0) + weight
    return Term(offset, {atom: weight for atom, weight in weights.items() if weight != 0})


def one_of(variables: Sequence[Any]) -> list[Atom]:
    """A group of options. The model must make exactly one of these expressions 1, and the rest 0.

    Any function of quantities that depend on one group alone stays linear, as a table.
    """
    group: list[Atom] = []
    group += [Given(each, low=0, high=1, is_integer=True, group=group) for each in variables]
    return group


def tabled(group: list[Atom], values: Any) -> Term:
    """The term that has these values for the options of a group."""
    pairs = zip(group, np.asarray(values, float).tolist(), strict=True)
    return Term(0.0, {atom: value for atom, value in pairs if value != 0})


def common_group(terms: Iterable[Term]) -> list[Atom] | None:
    """The group that holds every atom of these terms, if there is one."""
    group = None
    for term in terms:
        for atom in term.weights:
            if atom.group is None or (group is not None and atom.group is not group):
                return None
            group = atom.group
    return group


def term_of(expression: Any) -> Term:
    """A term for a number or a Pyomo expression that the model holds exactly."""
    if isinstance(expression, Term):
        return expression
    parts = generate_standard_repn(expression, quadratic=False)
    weights: dict[Atom, float] = {}
    for variable, weight in zip(parts.linear_vars, parts.linear_coefs, strict=True):
        low, high = limits_of(variable)
        weights[Given(variable, low=low, high=high, is_integer=variable.is_integer())] = weight
    if parts.nonlinear_expr is not None:
        from pyomo.contrib.fbbt.fbbt import compute_bounds_on_expr  # slow to load

        low, high = infinite_for_none(*compute_bounds_on_expr(parts.nonlinear_expr))
        weights[Given(parts.nonlinear_expr, low=low, high=high)] = 1.0
    return total([Term(float(parts.constant), weights)])
