"""What the problems are: instances, generators, evaluators and Pyomo models."""

from .base import Decision, Instance, Score
from .errors import InputError
from .families import build_model, evaluate, from_dict, generate, load
from .spaces import Shares

__all__ = [
    "Decision",
    "InputError",
    "Instance",
    "Score",
    "Shares",
    "build_model",
    "evaluate",
    "from_dict",
    "generate",
    "load",
]
