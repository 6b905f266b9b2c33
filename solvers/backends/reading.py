"""Reads a Pyomo model's variables, constraints and objective into a `Program`."""

import math
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.collections import ComponentMap
from pyomo.repn import generate_standard_repn

from ...formulations.errors import InputError
from ...formulations.modelling import infinite_for_none, limits_of
from ..highs import LinearProgram
from .checking import TOLERANCE, magnitude
from .program import Nonlinear, OrderedSet, Program


class PlainlyInfeasibleError(Exception):
    """One constraint or variable alone cannot be satisfied. The message names it."""


class UndefinedError(InputError):
    """The fixed values make an expression undefined, such as by a division by 0."""


def read_program(model: Any, objective: Any) -> Program:
    """The unscaled program of a model that holds only algebraic and SOS constraints."""
    for variable in model.component_data_objects(pyo.Var, active=True):
        _check_variable(variable)
    index = ComponentMap()  # the column of each variable, in the order in which they appear

    def columns_of(variables: Any) -> list[int]:
        return [index.setdefault(variable, len(index)) for variable in variables]

    starts, columns, values, limits = [0], [], [], []
    constraints: list[Any] = []
    nonlinear_rows = {}
    for constraint in model.component_data_objects(pyo.Constraint, active=True):
        lower, terms, upper = _read_constraint(constraint)
        if terms.is_constant() or (lower, upper) == (-math.inf, math.inf):
            continue
        if terms.nonlinear_expr is not None:
            nonlinear_rows[len(constraints)] = Nonlinear(1.0, terms.nonlinear_expr)
            columns_of(terms.nonlinear_vars)
        columns += columns_of(terms.linear_vars)
        values += terms.linear_coefs
        starts.append(len(columns))
        limits.append((lower - terms.constant, upper - terms.constant))
        constraints.append(constraint)

    ordered_sets = []
    for constraint in model.component_data_objects(pyo.SOSConstraint, active=True):
        if constraint.level not in (1, 2):
            raise InputError(f"{constraint.name} has level {constraint.level}; use sos=1 or sos=2")
        members, weights = zip(*constraint.get_items(), strict=True)
        ordered_sets.append(OrderedSet(constraint.level, columns_of(members), list(weights)))

    sense, goal = int(objective.sense), _split(objective, objective.expr)
    costly = columns_of(goal.linear_vars)
    columns_of(goal.nonlinear_vars)
    variables = list(index)
    cost = np.zeros(len(variables))
    cost[costly] = goal.linear_coefs
    bounds = np.array([limits_of(variable) for variable in variables], float).reshape(-1, 2)
    row_limits = np.array(limits, float).reshape(-1, 2)
    linear = LinearProgram(
        cost=sense * cost,
        lower=bounds[:, 0],
        upper=bounds[:, 1],
        integer=np.array([variable.is_integer() for variable in variables], bool),
        starts=np.array(starts),
        columns=np.array(columns, np.int64),
        values=np.array(values, float),
        row_lower=row_limits[:, 0],
        row_upper=row_limits[:, 1],
        offset=sense * float(goal.constant),
    )
    part = None if goal.nonlinear_expr is None else Nonlinear(sense, goal.nonlinear_expr)
    units = np.ones(len(variables))
    return Program(linear, variables, constraints, units, nonlinear_rows, part, ordered_sets)


def _check_variable(variable: Any) -> None:
    if variable.fixed:
        if (value := variable.value) is None:
            raise InputError(f"{variable.name} is fixed and has no value; give fix() one")
        lower, upper = infinite_for_none(*variable.bounds)
        nearest = min(max(round(value) if variable.is_integer() else value, lower), upper)
        if abs(value - nearest) > TOLERANCE * (abs(nearest) or 1):
            raise PlainlyInfeasibleError(f"{variable.name} is fixed at {value}, outside its domain")
    elif not (variable.is_integer() or variable.is_continuous()):
        raise InputError(
            f"the domain of {variable.name} has gaps, which solvers cannot take; "
            "use one binary variable for each value"
        )
    else:
        lower, upper = limits_of(variable)
        if lower > upper:
            raise PlainlyInfeasibleError(f"the bounds of {variable.name} leave it no value")


def _read_constraint(constraint: Any) -> tuple[float, Any, float]:
    lower, body, upper = constraint.to_bounded_expression(evaluate_bounds=True)
    lower, upper = infinite_for_none(lower, upper)
    if math.isnan(lower) or math.isnan(upper):
        raise InputError(f"a limit of {constraint.name} is NaN; check the data that it uses")
    terms = _split(constraint, body)
    if lower > upper:
        raise PlainlyInfeasibleError(f"the limits of {constraint.name} leave it no value")
    if terms.is_constant():
        excess = max(lower - terms.constant, terms.constant - upper)
        if excess > 0 and excess > TOLERANCE * magnitude(body):
            raise PlainlyInfeasibleError(f"{constraint.name} is broken and has no free variable")
    return lower, terms, upper


def _split(component: Any, expression: Any) -> Any:
    """The constant, the linear terms and the nonlinear rest, as Pyomo's StandardRepn."""
    try:
        terms = generate_standard_repn(expression, quadratic=False)
        is_finite = math.isfinite(terms.constant + sum(terms.linear_coefs))
    except (ArithmeticError, TypeError, ValueError) as error:
        cause = str(error) or type(error).__name__
        raise UndefinedError(f"{component.name} cannot be evaluated: {cause}") from None
    if not is_finite:
        raise InputError(f"{component.name} holds an infinite number or NaN; check its data")
    return terms
