"""The HiGHS back end, for linear models."""

import math

from ..highs import Model, check_options, solve_program, using_threads
from .interface import Outcome, Request, State
from .program import Program

STATES = {
    Model.kOptimal: State.SOLVED,
    Model.kInfeasible: State.INFEASIBLE,
    Model.kUnbounded: State.UNBOUNDED,
    Model.kUnboundedOrInfeasible: State.UNBOUNDED,
    Model.kTimeLimit: State.TIME_LIMIT,
    Model.kInterrupt: State.OTHER_LIMIT,  # by our callback, and the budget knows why
    Model.kIterationLimit: State.OTHER_LIMIT,
    Model.kSolutionLimit: State.OTHER_LIMIT,
}


def solve(program: Program, request: Request) -> Outcome:
    """Run HiGHS on a linear program."""
    check_options(request.options)
    with using_threads(request.options.get("threads")):
        solution = solve_program(
            program.linear,
            request.budget,
            request.gap,
            start=request.start,
            watch=request.report,
            scale=1.0,
            **request.options,
        )
    if solution.bound == math.inf:
        return Outcome(State.INFEASIBLE, nodes=solution.nodes)
    state = STATES.get(solution.status, State.FAILED)
    return Outcome(state, solution.point, solution.bound, solution.nodes)
