"""The table of every method's name, learners included."""

from typing import Any

from ...formulations.errors import InputError, require_known
from ...learners.table import LEARNERS
from ...solvers.method import Method, Settings
from ...solvers.solving import AnyMethod, as_method
from ...solvers.table import METHODS


def find_method(method: AnyMethod) -> Method:
    if isinstance(method, str):
        require_known("method", method, [*METHODS, *LEARNERS])
        if method in LEARNERS:
            raise InputError(
                f"'{method}' must be trained first: run `offgap train {LEARNERS[method].family} "
                f"--method {method} -o FILE` and use --agent FILE, or pass the agent from train()"
            )
    return as_method(method)


def describe_methods() -> list[dict[str, Any]]:
    """For each method: its name, families, what it may see in each, and its settings."""
    listed = [
        {
            "name": method.name,
            "families": list(method.variants),
            "sees": {family: str(variant.sees) for family, variant in method.variants.items()},
            "trains": False,
            "summary": method.summary,
            "settings": _describe(next(iter(method.variants.values())).settings),
        }
        for method in METHODS.values()
    ]
    return listed + [
        {
            "name": entry.name,
            "families": [entry.family],
            "sees": {entry.family: str(entry.sees)},
            "trains": True,
            "summary": entry.summary,
            "settings": _describe(entry.settings),
        }
        for entry in LEARNERS.values()
    ]


def _describe(settings: type[Settings]) -> dict[str, Any]:
    fields = settings.model_fields.items()
    return {name: {"default": f.default, "about": f.description} for name, f in fields}
