"""Methods that search: exact solvers, genetic algorithms and rules."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .gaps import BrokenBoundError
from .result import Result, load_decision
from .solving import solve

if TYPE_CHECKING:
    from .changed_model import solve_model
    from .verification.verifying import verify

__all__ = ["BrokenBoundError", "Result", "load_decision", "solve", "solve_model", "verify"]
_SLOW_TO_LOAD = {"solve_model": "changed_model", "verify": "verification.verifying"}


def __getattr__(name: str) -> Any:
    if name not in _SLOW_TO_LOAD:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_SLOW_TO_LOAD[name]}"), name)
