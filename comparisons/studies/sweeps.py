"""`key = { sweep = [...] }`: one point for each combination of the swept values."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

from ...formulations.errors import InputError
from ...formulations.files import folded_keys

MAX_POINTS = 10_000


def points(table: Mapping[str, Any]) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """For each point, all of its settings and the swept ones among them."""
    settings = dict(table)
    swept = {k: _values(k, folded_keys(v)) for k, v in settings.items() if _is_sweep(v)}
    if math.prod(map(len, swept.values())) > MAX_POINTS:
        raise InputError(f"the sweeps have more than the limit of {MAX_POINTS:,} points")
    chosen = (dict(zip(swept, each, strict=True)) for each in itertools.product(*swept.values()))
    return [(settings | each, each) for each in chosen]


def spelled(settings: Mapping[str, Any]) -> str:
    """Such as 'window=3, paper_weights=2,1,1'."""
    return ", ".join(f"{name}={spelled_value(value)}" for name, value in settings.items())


def spelled_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return spelled(value)
    if isinstance(value, list | tuple):
        return ",".join(map(spelled_value, value))
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _is_sweep(value: Any) -> bool:
    return isinstance(value, dict) and any(str(key).strip().lower() == "sweep" for key in value)


def _values(name: str, table: dict[str, Any]) -> list[Any]:
    values = table["sweep"]
    if len(table) > 1 or not isinstance(values, list | tuple | range) or not values:
        raise InputError(f"{name}: write {{ sweep = [first, second, ...] }}")
    if len(values) <= MAX_POINTS and len(set(map(spelled_value, values))) < len(values):
        raise InputError(f"{name}: a value is in the sweep twice; keep one")
    return list(values[: MAX_POINTS + 1])
