"""Solves any Pyomo model on HiGHS, SCIP or another solver, with one vocabulary for the end."""

from .running import Ending, run_solver

__all__ = ["Ending", "run_solver"]
