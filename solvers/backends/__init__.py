"""Solves any Pyomo model on HiGHS, SCIP or another solver, with one vocabulary for the end."""

from .running import Ending, run_solver
from .search import UnboundedError

__all__ = ["Ending", "UnboundedError", "run_solver"]
