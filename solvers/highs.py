"""The one place that talks to HiGHS: a linear program as arrays in, a point and a bound out."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import highspy
import numpy as np

from ..formulations.quantities import Bools, Floats, Ints
from .budget import Budget

Model = highspy.HighsModelStatus


@dataclass(frozen=True)
class LinearProgram:
    """Least cost·x + offset. Row r holds the entries from starts[r] up to starts[r + 1]."""

    cost: Floats
    lower: Floats
    upper: Floats
    integer: Bools
    starts: Ints
    columns: Ints
    values: Floats
    row_lower: Floats
    row_upper: Floats
    offset: float = 0.0


@dataclass(frozen=True)
class Solution:
    """The bound is +inf once the program is proven infeasible, and -inf if none is known."""

    point: Floats | None
    objective: float
    bound: float
    nodes: int = 0


def load(program: LinearProgram, scale: float, **options: Any) -> Any:
    """A solver that holds the program, with the objective divided by `scale`."""
    solver = highspy.Highs()
    for name, value in ({"output_flag": False, "small_matrix_value": 1e-12} | options).items():
        if solver.setOptionValue(name, value) != highspy.HighsStatus.kOk:
            raise RuntimeError(f"HiGHS refused the option {name} = {value!r}")
    status = solver.passModel(
        len(program.cost),
        len(program.row_lower),
        len(program.values),
        int(highspy.MatrixFormat.kRowwise),
        int(highspy.ObjSense.kMinimize),
        program.offset / scale,
        program.cost / scale,
        program.lower,
        program.upper,
        program.row_lower,
        program.row_upper,
        program.starts.astype(np.int32),
        program.columns.astype(np.int32),
        program.values,
        program.integer.astype(np.int32),
    )
    if status == highspy.HighsStatus.kError:
        raise RuntimeError("HiGHS refused the model; a coefficient may be too large")
    return solver


def solve_program(
    program: LinearProgram,
    budget: Budget,
    gap: float,
    *,
    start: Floats | None = None,
    watch: Callable[[float, float], bool | None] | None = None,
    **options: Any,
) -> Solution:
    """`watch` gets the objective and the bound as they move, and may return True to stop."""
    # HiGHS's tolerances are absolute, so bring the typical coefficient near 1.
    sizes = np.abs(program.cost[program.cost != 0])
    scale = float(np.quantile(sizes, 0.25)) if sizes.size else 1.0
    defaults = {"mip_rel_gap": gap, "mip_abs_gap": 0.0, "mip_feasibility_tolerance": 1e-8}
    solver = load(program, scale, time_limit=budget.remaining, **defaults | options)
    if start is not None:
        solver.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)

    def check(event: Any) -> None:
        state = event.data_out
        enough = watch and watch(state.mip_primal_bound * scale, state.mip_dual_bound * scale)
        event.interrupt(bool(enough) or budget.exhausted())

    is_mip = program.integer.any()
    if is_mip:
        solver.cbMipInterrupt += check
    else:
        solver.cbSimplexInterrupt += lambda event: event.interrupt(budget.exhausted())
    solver.run()
    status, info = solver.getModelStatus(), solver.getInfo()
    budget.timed_out |= status == Model.kTimeLimit
    nodes = max(int(info.mip_node_count), 0)
    boxed = np.isfinite(np.where(program.cost < 0, program.upper, program.lower)[program.cost != 0])
    if status == Model.kInfeasible or (status == Model.kUnboundedOrInfeasible and boxed.all()):
        return Solution(None, math.inf, math.inf, nodes)
    if status == Model.kModelEmpty:
        return Solution(np.zeros(0), program.offset, program.offset)
    found = info.primal_solution_status == highspy.kSolutionStatusFeasible
    objective = info.objective_function_value * scale if found else math.inf
    bound = objective if status == Model.kOptimal else -math.inf
    if is_mip and status in (Model.kOptimal, Model.kTimeLimit, Model.kInterrupt):
        bound = min(info.mip_dual_bound * scale, objective) if info.mip_node_count >= 0 else bound
    point = np.array(solver.getSolution().col_value) if found else None
    return Solution(point, objective, bound, nodes)
