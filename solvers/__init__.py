"""Methods that search: exact solvers, genetic algorithms and rules."""

from typing import TYPE_CHECKING, Any

from .result import BrokenBoundError, Result, load_decision
from .solving import solve

if TYPE_CHECKING:
    from .changed_model import solve_model

__all__ = ["BrokenBoundError", "Result", "load_decision", "solve", "solve_model"]


def __getattr__(name: str) -> Any:
    if name != "solve_model":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .changed_model import solve_model  # Pyomo is slow to load

    return solve_model
