"""A variant's model: that of its base, with the user's objective and constraints written in."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..custom.code import UserCodeError, call, place_of
from ..errors import CannotModelError
from ..modelling import active_objective
from .atoms import DOWN, UP, Writer
from .formulas import TOLERANCE, Quantities, Verdict, base_objective
from .operations import subtract
from .scalar_functions import with_scalar_functions
from .symbols import Symbol, symbol_array, symbol_of
from .terms import Term, constant, term_of

AGREEMENT = 1e-7  # between a formula on symbols and on numbers, relative to its largest value


def build(instance: Any, form: str | None) -> Any:
    """Raises CannotModelError, with the user's line, if a formula has no exact model."""
    family, wanted = instance._definition, set[str]()
    formulas, samples = family.formulas, family.sample_quantities(instance)
    verdicts = [formulas.verdict(instance, sample, wanted) for sample in samples]
    model, expressions = family.extra("variant_model").build(instance, form, wanted)
    q = Quantities({name: _symbols(expressions[name], name, samples) for name in wanted})
    with np.errstate(all="ignore"):
        goal = _traced(formulas.objective, instance, q) if formulas.objective else base_objective(q)
        pairs = _traced(formulas.constraints, instance, q) if formulas.constraints else {}
    goal = symbol_of(goal)
    costs = [verdict.cost for verdict in verdicts]
    _require_agreement(formulas.objective, formulas.cost_of(goal.samples * 1.0), costs)

    writer = Writer(model)
    _set_objective(writer, goal.term, family.objective.sense, formulas.objective)
    rows = {}
    for name, pair in pairs.items():
        sides = np.broadcast_arrays(*(np.asarray(side, object) for side in pair))
        for index in np.ndindex(sides[0].shape):
            amount, limit = (symbol_of(side[index]) for side in sides)
            _check_limit(formulas.constraints, name, index, amount, limit, verdicts)
            position = ",".join(str(n + 1) for n in index)
            rows[name, position] = _row(writer, amount.term, limit.term)
    model.limits = pyo.Constraint(list(rows), rule=rows, doc="the variant's constraints")
    model.name = f"{family.name}, a variant of {family.base_name}"
    return model


def _symbols(expressions: Any, name: str, samples: list[dict[str, Any]]) -> Any:
    """One quantity of the model, with its values for the sample decisions."""
    values = np.moveaxis(np.array([sample[name] for sample in samples], float), 0, -1)
    if values.ndim == 1:
        return Symbol(term_of(expressions), values)
    symbols = np.empty(values.shape[:-1], object)
    for index in np.ndindex(symbols.shape):
        entry = expressions
        for position in index:
            entry = entry[position]
        symbols[index] = Symbol(term_of(entry), values[index])
    return symbol_array(symbols)


def _traced(function: Any, instance: Any, q: Quantities) -> Any:
    """The function has run on numbers, so any error here means that it cannot take symbols."""
    try:
        return call(with_scalar_functions(function), instance, q)
    except UserCodeError as error:
        raise CannotModelError(f"the variant has no model: {error}") from None


def _require_agreement(function: Any, found: Any, true: Any) -> None:
    """Some code does one thing with numbers and another with symbols, and raises no error."""
    true = np.asarray(true, float)
    found, is_defined = np.broadcast_to(found, true.shape), np.isfinite(true)
    room = AGREEMENT * np.abs(true[is_defined]).max(initial=0) + 1e-12
    if not (np.abs(found[is_defined] - true[is_defined]) <= room).all():
        _refuse(function, "it gives another result for the model's quantities than for numbers")


def _check_limit(
    function: Any, name: str, index: Any, amount: Symbol, limit: Symbol, verdicts: list[Verdict]
) -> None:
    true = np.full((2, len(verdicts)), np.nan)
    for row, verdict in enumerate(verdicts):
        if name in verdict.limits:
            true[:, row] = verdict.limits[name].amount[index], verdict.limits[name].limit[index]
    _require_agreement(function, amount.samples, true[0])
    _require_agreement(function, limit.samples, true[1])
    is_unlimited = not limit.term.weights and limit.term.constant == math.inf
    is_doubtful = limit.term.may_be_undefined and not is_unlimited
    if is_doubtful or not math.isfinite(amount.term.constant):
        _refuse(function, f"the amount or the limit of '{name}' may be infinite or undefined")


def _refuse(function: Any, cause: str) -> None:
    raise CannotModelError(f"the variant has no model: {place_of(function)}: {cause}")


def _set_objective(writer: Writer, term: Term, sense: str, function: Any) -> None:
    model = writer.model
    if not math.isfinite(term.constant):
        _refuse(function, "the objective is not a finite number")
    old = active_objective(model)
    name = old.name
    model.del_component(old)
    written = writer.write(term, DOWN if sense == "min" else UP)
    direction = pyo.minimize if sense == "min" else pyo.maximize
    model.add_component(name, pyo.Objective(expr=written, sense=direction, doc="the variant's"))
    # The base's scale and checks are about its own objective.
    scale = model.origin.cost_scale if function is None else None
    model.origin = replace(model.origin, cost_scale=scale, checks=None)


def _row(writer: Writer, amount: Term, limit: Term) -> Any:
    if limit.constant == math.inf:
        return pyo.Constraint.Skip
    if not limit.weights and all(atom.is_integer for atom in amount.weights):
        # A choice among integers can lie just inside the tolerance, and must not be lost.
        most = limit.constant + TOLERANCE * abs(limit.constant)
        if amount.is_integer:
            most = math.floor(most)
        limit = constant(most)
    excess = subtract(amount, limit)
    if not excess.weights:  # Pyomo refuses a constraint without a variable
        return writer.variable(0, 0) + excess.constant <= 0
    return writer.write(excess, DOWN) <= 0
