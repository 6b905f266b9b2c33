"""The model against the evaluator: at fixed decisions, and at its own optimum."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyomo.environ as pyo

from ...formulations.base import Decision
from ...formulations.families import build_model
from ...formulations.modelling import active_objective
from ..backends import run_solver
from ..backends.reading import UndefinedError
from ..backends.search import UnboundedError
from ..budget import Budget
from ..gaps import beats_bound
from ..general.landscape import Landscape
from ..general.repair import repaired
from .evaluators import said_by
from .findings import Counterexample, Disagreement

SOLVER_GAP = 1e-6
# A solver's optimum uses the tolerance of every constraint at once, so it gets more room.
OPTIMUM_TOLERANCE = 1e-3
_TOO_TIGHT = (
    "The model leaves out or overcharges a decision, so its bound may be false. Look for a bound "
    "or a big-M that is too small, an extra constraint, a wrong sign or a shifted index."
)
_TOO_LOOSE = (
    "The model allows or undercharges too much. Look for a missing constraint or term, a wrong "
    "sign or a shifted index."
)


@dataclass(frozen=True)
class Verdict:
    """The least cost in the model lies from `low` to `high`. None is an end that is not known."""

    low: float | None = None
    high: float | None = None
    is_infeasible: bool = False


class ModelCheck:
    def __init__(self, landscape: Landscape) -> None:
        self.landscape, self.family = landscape, landscape.family
        self.instance, self.model = landscape.instance, build_model(landscape.instance)
        self.sense = int(active_objective(self.model).sense)
        self.resolution = 0.0  # of the latest solve

    def compare_at(self, decision: Decision, budget: Budget) -> bool:
        """False if nothing could be compared."""
        score: Any = self.family.score(self.instance, decision)
        if score.cost is None:  # a model cannot hold an infinite cost, and needs no rule for it
            return False
        verdict = self._fixed(decision, budget)
        cause = "The model and the evaluator disagree about this decision."
        if score.allowed and self._is_too_tight(verdict, score.cost):
            other = self.family.representative(self.instance, decision)
            other_score: Any = self.family.score(self.instance, other)
            other_verdict = self._fixed(other, budget)
            if self._is_too_tight(other_verdict, other_score.cost):
                raise self._disagreement(cause, decision, verdict, _TOO_TIGHT)
            decision, score, verdict = other, other_score, other_verdict
        if verdict.high is not None and (
            not score.allowed or beats_bound(verdict.high, score.cost, self.resolution)
        ):
            raise self._disagreement(cause, decision, verdict, _TOO_LOOSE)
        return verdict.is_infeasible or verdict.high is not None

    def compare_optima(self, best: Decision, budget: Budget) -> bool:
        """`best` is from enumeration or search. True if the model was solved to its end."""
        verdict = self._solved(budget)
        score: Any = self.family.score(self.instance, best)
        if score.allowed and self._is_too_tight(verdict, score.cost):
            cause = "This decision is better than the model's optimum."
            raise self._disagreement(cause, best, verdict, _TOO_TIGHT)
        if verdict.high == -math.inf:
            raise self._disagreement("The model is unbounded.", best, verdict, _TOO_LOOSE)
        if verdict.high is not None:
            found = self.model.origin.read_decision(self.model)
            moved = self._moved_entry(found)
            found = repaired(self.instance, found, best)
            score = self.family.score(self.instance, found)
            room = max(OPTIMUM_TOLERANCE * abs(verdict.high), 100 * self.resolution)
            if not score.allowed or score.cost > verdict.high + room:
                cause = "The evaluator does not confirm the model's best decision."
                raise self._disagreement(cause, found, verdict, moved or _TOO_LOOSE)
        return not budget.stopped_by

    def _is_too_tight(self, verdict: Verdict, cost: float) -> bool:
        if verdict.low is None:
            return verdict.is_infeasible
        return beats_bound(cost, verdict.low, self.resolution)

    def _fixed(self, decision: Decision, budget: Budget) -> Verdict:
        values = self.family.model_values(self.model, decision)
        if not all(_admits(entry, value) for entry, value in values):
            return Verdict(is_infeasible=True)
        with _fixing(self.model, values), budget.share(0.5, SOLVER_GAP) as part:
            return self._solved(part)

    def _solved(self, budget: Budget) -> Verdict:
        try:
            end = run_solver(self.model, budget)
        except UndefinedError:
            return Verdict(is_infeasible=True)
        except UnboundedError:
            return Verdict(high=-math.inf)
        if budget.interrupted:
            raise KeyboardInterrupt
        if end.infeasible:
            return Verdict(is_infeasible=True)
        self.resolution = end.resolution
        low = None if end.bound is None else self.sense * end.bound
        high = None if end.objective is None else self.sense * end.objective
        return Verdict(low, high)

    def _moved_entry(self, decision: Decision) -> str:
        """Says so if the model's own values were outside the decision space."""
        for entry, value in self.family.model_values(self.model, decision):
            own = pyo.value(entry, exception=False)
            if own is not None and abs(own - value) > 1e-4 * max(abs(own), abs(value), 1):
                return (
                    f"The model set {entry.name} to {own:.7g}, which the decision space does not "
                    "allow. Give the model the same ranges, integers and sums of shares."
                )
        return ""

    def _disagreement(
        self, cause: str, decision: Decision, verdict: Verdict, advice: str
    ) -> Disagreement:
        cost = verdict.low if verdict.high is None else verdict.high
        in_model = "not allowed"
        if cost is not None:
            in_model = f"allowed, objective {self.family.objective.value_of(cost):.9g}"
        if (self.sense < 0) != (self.family.objective.sense == "max"):
            advice += (
                f" SENSE is '{self.family.objective.sense}' and the model has the other sense, so "
                "its objective counts with a minus sign."
            )
        verdicts = {"evaluator": said_by(self.family.score(self.instance, decision))}
        found = Counterexample(
            cause, self.instance, decision, verdicts | {"model": in_model}, advice
        )
        return Disagreement(found)


def _admits(entry: Any, value: float) -> bool:
    """Fixing a variable overrides its bounds and its domain, so they are checked here."""
    if not entry.is_variable_type():
        return True
    room = 1e-6 * abs(value) + 1e-12
    if entry.fixed:
        return abs(entry.value - value) <= room
    low, high = entry.bounds
    is_inside = (low is None or value >= low - room) and (high is None or value <= high + room)
    return is_inside and (not entry.is_integer() or value == round(value))


@contextmanager
def _fixing(model: Any, values: list[tuple[Any, float]]) -> Iterator[None]:
    """A variable is fixed, and an expression gets a constraint."""
    free = [(entry, value) for entry, value in values if not entry.is_fixed()]
    variables = [(entry, value) for entry, value in free if entry.is_variable_type()]
    model.fixed_by_verify = pyo.ConstraintList()
    for entry, value in free:
        if not entry.is_variable_type():
            model.fixed_by_verify.add(entry.expr == value)
    for variable, value in variables:
        variable.fix(value, skip_validation=True)
    try:
        yield
    finally:
        model.del_component("fixed_by_verify")
        for variable, _ in variables:
            variable.unfix()
