"""The parts of a model that a term is a linear combination of, and how each is written in Pyomo.

A solver pushes a quantity down if it is minimised or limited from above, and up in the opposite
cases. An atom adds only the constraints that hold it against the pushes that it really gets. So
a maximum that is only pushed down needs no binary variables.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyomo.environ as pyo

DOWN, UP = 1, -1


@dataclass(eq=False, kw_only=True)
class Atom:
    low: float
    high: float
    is_integer: bool = False
    may_be_undefined: bool = False  # such as the logarithm of something that can be 0
    group: list["Atom"] | None = None  # binary variables, of which exactly one is 1

    def expression(self, writer: "Writer") -> Any:
        """Called once. By default an atom is a new variable."""
        return writer.variable(self.low, self.high)

    def hold(self, writer: "Writer", push: int) -> None:
        """Keep a solver from pushing the atom beyond its true value. Called once for each push."""


@dataclass(eq=False)
class Given(Atom):
    """A variable or an expression of the base's model, which holds it exactly."""

    component: Any

    def expression(self, writer: "Writer") -> Any:
        return self.component


@dataclass(eq=False)
class AtLeast(Given):
    """A variable that the base's model holds only from below."""

    truth: Any

    def hold(self, writer: "Writer", push: int) -> None:
        if push == UP:
            writer.require(self.component <= writer.write(self.truth, UP))


@dataclass(eq=False)
class Named(Atom):
    """A long sum as one variable, so that it is not written out wherever it is used."""

    term: Any
    _is_tied: bool = field(default=False, init=False)

    def hold(self, writer: "Writer", push: int) -> None:
        written = writer.write(self.term, push)
        if not self._is_tied:
            self._is_tied = True
            writer.require(writer.of(self) == written)


@dataclass(eq=False)
class Formula(Atom):
    """A smooth function. A slope is 1 if it rises with that argument, -1 if it falls, else 0."""

    function: Callable[..., Any]
    arguments: Sequence[Any]
    slopes: Sequence[int]

    def expression(self, writer: "Writer") -> Any:
        return self.function(*(writer.write(argument) for argument in self.arguments))

    def hold(self, writer: "Writer", push: int) -> None:
        for argument, slope in zip(self.arguments, self.slopes, strict=True):
            writer.write(argument, *([slope * push] if slope else [DOWN, UP]))


@dataclass(eq=False)
class Largest(Atom):
    terms: Sequence[Any]

    def hold(self, writer: "Writer", push: int) -> None:
        largest, written = writer.of(self), [writer.write(term, push) for term in self.terms]
        if push == DOWN:
            for each in written:
                writer.require(largest >= each)
            return
        choices = [writer.binary() for _ in written]
        writer.require(sum(choices) == 1)
        for term, each, is_largest in zip(self.terms, written, choices, strict=True):
            room = self.high - term.low
            if math.isfinite(room):
                writer.require(largest <= each + room * (1 - is_largest))
            else:
                writer.require(is_largest * (largest - each) <= 0)


@dataclass(eq=False)
class IsPositive(Atom):
    """1 if a term that takes only integer values is at least 1, and else 0."""

    term: Any

    def expression(self, writer: "Writer") -> Any:
        return writer.binary()

    def hold(self, writer: "Writer", push: int) -> None:
        flag, written = writer.of(self), writer.write(self.term, push)
        if push == DOWN:
            writer.require(written <= self.term.high * flag)
        else:
            writer.require(written >= self.term.low + (1 - self.term.low) * flag)


@dataclass(eq=False)
class Switched(Atom):
    """The product of a term that is 0 or 1 and a bounded one, without leaving a linear model."""

    flag: Any
    term: Any

    def hold(self, writer: "Writer", push: int) -> None:
        product, flag = writer.of(self), writer.write(self.flag, DOWN, UP)
        written, low, high = writer.write(self.term, push), self.term.low, self.term.high
        if push == DOWN:
            writer.require(product >= written - high * (1 - flag))
            writer.require(product >= low * flag)
        else:
            writer.require(product <= written - low * (1 - flag))
            writer.require(product <= high * flag)


class Writer:
    """Turns terms into Pyomo expressions, and adds what their atoms need to the model."""

    def __init__(self, model: Any) -> None:
        self.model = model
        model.auxiliary = pyo.VarList(doc="maxima, products and sums in the variant's formulas")
        model.auxiliary_binary = pyo.VarList(domain=pyo.Binary, doc="cases in those formulas")
        model.definitions = pyo.ConstraintList(doc="they hold the auxiliary variables")
        self._expressions: dict[Atom, Any] = {}
        self._held: set[tuple[Atom, int]] = set()

    def write(self, term: Any, *pushes: int) -> Any:
        """The term as an expression, which a solver cannot falsify by these pushes."""
        parts = []
        for atom, weight in term.weights.items():
            if not math.isfinite(weight):  # an option for which the formula has no value
                self.require(self.of(atom) <= 0)
                continue
            parts.append(weight * self.of(atom))
            for push in pushes:
                own_push = push if weight > 0 else -push
                if (atom, own_push) not in self._held:
                    self._held.add((atom, own_push))
                    atom.hold(self, own_push)
        return pyo.quicksum(parts, start=term.constant)

    def of(self, atom: Atom) -> Any:
        if atom not in self._expressions:
            self._expressions[atom] = atom.expression(self)
        return self._expressions[atom]

    def variable(self, low: float, high: float) -> Any:
        variable = self.model.auxiliary.add()
        variable.bounds = low, high
        return variable

    def binary(self) -> Any:
        return self.model.auxiliary_binary.add()

    def require(self, relation: Any) -> None:
        self.model.definitions.add(relation)
