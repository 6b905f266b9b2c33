"""The one place that talks to HiGHS: a linear program as arrays in, a point and a bound out."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import highspy
import numpy as np

from ..formulations.errors import InputError
from ..formulations.quantities import Bools, Floats, Ints
from .budget import Budget

Model = highspy.HighsModelStatus
ENDS_WITH_BOUND = (Model.kOptimal, Model.kTimeLimit, Model.kInterrupt, Model.kSolutionLimit)

_pool_threads = 0  # the size of this process's pool, where 0 lets HiGHS choose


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
    status: Any = Model.kOptimal


def load(program: LinearProgram, scale: float, **options: Any) -> Any:
    """A solver that holds the program, with the objective divided by `scale`."""
    solver = highspy.Highs()
    _set_options(solver, **options)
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
    scale: float | None = None,
    **options: Any,
) -> Solution:
    """`watch` gets the objective and the bound as they move, and may return True to stop.

    HiGHS's tolerances are absolute, so it sees the objective divided by `scale`. The default
    brings the typical coefficient near 1.
    """
    if scale is None:
        sizes = np.abs(program.cost[program.cost != 0])
        scale = float(np.quantile(sizes, 0.25)) if sizes.size else 1.0
    defaults = {"mip_rel_gap": gap, "mip_abs_gap": 0.0, "mip_feasibility_tolerance": 1e-8}
    solver = load(program, scale, **defaults | options)
    seconds = min(budget.remaining, float(options.get("time_limit", math.inf)))
    solver.setOptionValue("time_limit", seconds)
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
        return Solution(None, math.inf, math.inf, nodes, Model.kInfeasible)
    if status == Model.kModelEmpty:  # it has no columns, and HiGHS does not look at its rows
        if (program.row_lower > 0).any() or (program.row_upper < 0).any():
            return Solution(None, math.inf, math.inf, nodes, Model.kInfeasible)
        return Solution(np.zeros(0), program.offset, program.offset)
    found = info.primal_solution_status == highspy.kSolutionStatusFeasible
    objective = info.objective_function_value * scale if found else math.inf
    bound = objective if status == Model.kOptimal else -math.inf
    if is_mip and status in ENDS_WITH_BOUND:
        bound = min(info.mip_dual_bound * scale, objective) if info.mip_node_count >= 0 else bound
    point = np.array(solver.getSolution().col_value) if found else None
    return Solution(point, objective, bound, nodes, status)


class GrowingProgram:
    """An LP that keeps its basis while rows and columns come and go. Entries are triplets."""

    def __init__(self, scale: float) -> None:
        self._scale, self._solver = scale, highspy.Highs()
        primal_simplex = 4  # new columns leave the basis feasible
        _set_options(self._solver, presolve="off", simplex_strategy=primal_simplex)

    def add_rows(self, lower: Floats, upper: Floats, *entries: Any) -> None:
        """`entries` are the rows (counted among the new ones), columns and values."""
        packed = _packed(len(lower), *(entries or np.zeros((3, 0), int)))
        self._solver.addRows(len(lower), lower.astype(float), upper.astype(float), *packed)

    def add_columns(self, costs: Floats, rows: Ints, columns: Ints, values: Floats) -> None:
        count = len(costs)
        limits = np.zeros(count), np.full(count, math.inf)
        self._solver.addCols(
            count, costs / self._scale, *limits, *_packed(count, columns, rows, values)
        )

    def delete_columns(self, columns: Ints) -> None:
        self._solver.deleteCols(len(columns), columns.astype(np.int32))

    def limit_rows(self, rows: Ints, lower: Floats, upper: Floats) -> None:
        for row, low, high in zip(rows.tolist(), lower.tolist(), upper.tolist(), strict=True):
            self._solver.changeRowBounds(row, low, high)

    def limit_columns(self, columns: Ints, lower: Floats, upper: Floats) -> None:
        self._solver.changeColsBounds(len(columns), columns.astype(np.int32), lower, upper)

    def set_costs(self, columns: Ints, costs: Floats) -> None:
        self._solver.changeColsCost(len(columns), columns.astype(np.int32), costs / self._scale)

    def solve(self, budget: Budget) -> tuple[float, Floats, Floats, Floats] | None:
        """The value, the point, the rows' duals and the reduced costs; or None if it failed."""
        solver, scale = self._solver, self._scale
        for _ in range(2):
            # HiGHS counts its time limit over all runs of one object.
            _set_options(solver, time_limit=solver.getRunTime() + budget.remaining)
            solver.run()
            if solver.getModelStatus() == Model.kOptimal:
                found = solver.getSolution()
                duals = np.array(found.row_dual) * scale, np.array(found.col_dual) * scale
                return solver.getObjectiveValue() * scale, np.array(found.col_value), *duals
            solver.clearSolver()  # a fresh start cures most numerical trouble
        return None


def check_options(options: Mapping[str, Any]) -> None:
    """Raise InputError for a user's option that HiGHS does not have, or a value that it refuses."""
    solver = highspy.Highs()
    solver.silent()
    for name, value in options.items():
        is_plain = isinstance(value, bool | int | float | str)
        if not is_plain or solver.setOptionValue(name, value) != highspy.HighsStatus.kOk:
            raise InputError(f"HiGHS refuses the option {name} = {value!r:.40}; see its manual")


def use_one_thread() -> None:
    """Make every later run in this process use one thread."""
    _resize_pool(1)


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Runs inside the block use this many threads. None changes nothing."""
    if count is None:
        yield
        return
    before = _pool_threads
    _resize_pool(count)
    try:
        yield
    finally:
        _resize_pool(before)


def _resize_pool(threads: int) -> None:
    """HiGHS keeps one pool of threads for the process, of the size that its first run asks for."""
    global _pool_threads
    _pool_threads = threads
    highspy.Highs.resetGlobalScheduler(True)
    _set_options(solver := highspy.Highs(), threads=threads)
    solver.run()


def _packed(count: int, major: Ints, minor: Ints, values: Floats) -> tuple[Any, ...]:
    order = np.argsort(major, kind="stable")
    starts = np.searchsorted(major[order], np.arange(count)).astype(np.int32)
    return len(values), starts, minor[order].astype(np.int32), values[order].astype(float)


def _set_options(solver: Any, **options: Any) -> None:
    for name, value in ({"output_flag": False, "small_matrix_value": 1e-12} | options).items():
        if solver.setOptionValue(name, value) != highspy.HighsStatus.kOk:
            raise RuntimeError(f"HiGHS refused the option {name} = {value!r}")
