"""From records to the table of runs, with each gap as a bracket."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...formulations.families import family_of
from ...solvers.gaps import check_bound
from .specs.base import MethodSpec, PlannedRun
from .study_instance import StudyInstance
from .tasks.base import Record

_NUMBERS = [
    "cost",
    "optimum_low",
    "optimum_high",
    "gap_low",
    "gap_high",
    "seconds",
    "training_seconds",
    "time_limit",
    "energy_j",
    "optimum_energy_j",
]
_NOT_FIGURES = {"cost", "objective", "feasible", "allowed", "broken"}


@dataclass(frozen=True)
class FinishedRun:
    """`informed` is the same method's record with the truth in place of a view."""

    item: StudyInstance
    spec: MethodSpec
    plan: PlannedRun
    record: Record
    informed: Record | None


def best_record(reference: Record, finished: list[FinishedRun]) -> Record | None:
    """The cheapest allowed decision that anyone found. One that beats the proof is a bug."""
    records = [reference, *(r for run in finished for r in (run.record, run.informed) if r)]
    allowed = [record for record in records if _is_allowed(record)]
    low = float("inf") if reference.get("status") == "infeasible" else reference.get("bound")
    for record in allowed:
        check_bound(record["method"], record["cost"], low or 0.0)
    return min(allowed, key=lambda record: record["cost"], default=None)


def rows_of(
    finished: list[FinishedRun], reference: Record, best: Record | None
) -> Iterator[Record]:
    low, high = reference.get("bound"), best and best["cost"]
    low = min(low, high) if low and high else low  # they may cross within the bound's tolerance
    optimal = {f"optimum_{name}": value for name, value in _figures(best).items()}
    for run in finished:
        item, record = run.item, run.record
        details, stated = record.get("details", {}), run.spec.training_seconds
        row = {
            "instance": item.name,
            "draw": item.draw,
            "family": item.instance.family,
            **family_of(item.instance).sizes(item.instance),
            **{name: as_cell(value) for name, value in item.swept.items()},
            "method": run.spec.label,
            **{f"method.{name}": as_cell(value) for name, value in run.spec.swept.items()},
            "seed": run.plan.seed,
            "sees": record.get("sees", str(run.plan.sees)),
            "reward": details.get("reward"),
            "status": record.get("status", "failed"),
            "allowed": _is_allowed(record),
            "feasible": _is_allowed(record) and record["score"]["feasible"],
            "cost": record.get("cost"),
            "optimum_low": low,
            "optimum_high": high,
            "gap_low": _excess(record, high),
            "gap_high": _excess(record, low),
            "seconds": record.get("seconds"),
            "training_seconds": details.get("training_seconds") if stated is None else stated,
            "time_limit": run.spec.time_limit,
            "stopped_by": record.get("stopped_by"),
            "reason": record.get("failure") or record.get("reason"),
            "violations": record.get("violations", ""),
        }
        if run.informed:
            own, whole = _excess(run.informed, high), row["gap_low"]
            if own is not None and whole is not None:
                row |= {"gap_method": own, "gap_estimate": whole - own}
        yield row | _figures(record) | optimal


def table_of(rows: list[Record]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    missing = {name: None for name in _NUMBERS if name not in table}
    return table.assign(**missing).astype(dict.fromkeys(_NUMBERS, float))


def as_cell(value: Any) -> Any:
    """A setting's value as one number or one piece of text."""
    return value if isinstance(value, str | int | float) else json.dumps(value)


def _is_allowed(record: Record) -> bool:
    return bool(record.get("score") and record["score"]["allowed"])


def _figures(record: Record | None) -> Record:
    score = (record or {}).get("score") or {}
    return {name: value for name, value in score.items() if name not in _NOT_FIGURES}


def _excess(record: Record, optimum: Any) -> float | None:
    if not _is_allowed(record):
        return None
    if not optimum:
        return 0.0 if record["cost"] == optimum else None
    return record["cost"] / optimum - 1
