"""`compare`: every method on every instance, one row for each run."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

from ..formulations.base import Instance
from ..formulations.errors import InputError, blaming
from ..formulations.quantities import Quantity, read_array
from ..solvers.budget import DEFAULT_GAP, DEFAULT_TIME_LIMIT
from ..solvers.method import Method
from ..solvers.result import Result, check_bound
from ..solvers.solving import AnyMethod, solve
from .catalogue import find_method

Entry = AnyMethod | tuple[AnyMethod, Mapping[str, Any]]
_NUMBERS = [
    "cost",
    "optimum_low",
    "optimum_high",
    "gap_low",
    "gap_high",
    "energy_j",
    "optimum_energy_j",
]


def compare(
    instances: Instance | Iterable[Instance],
    methods: Iterable[Entry] | Mapping[str, Entry],
    *,
    seeds: int = 1,
    gap: float = DEFAULT_GAP,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    progress: Callable[[float], None] | None = None,
) -> pd.DataFrame:
    """A row for each instance, method and seed, with the optimality gap as a bracket.

    A method is a name, an agent, a function from an instance to a decision, or a pair of one of
    those and its settings. A dict gives them labels. Methods that draw random numbers run with
    `seeds` seeds. `gap` is for the optimum; `time_limit` is for each run and each optimum.
    """
    listed = [instances] if isinstance(instances, Instance) else list(instances)
    seeds = read_array("seeds", seeds, Quantity(1, 1e6, whole=True))
    labelled = _labelled(methods)
    if not listed or not labelled:
        raise InputError("compare needs at least one instance and one method")
    for instance in listed:  # refuse now, not after an hour of other runs
        if not isinstance(instance, Instance):
            raise InputError(f"{instance!r:.40} is not an instance; make one with load or generate")
        for method, settings in labelled.values():
            method.prepare(instance, settings)

    def run(instance: Instance, method: AnyMethod, seed: int, settings: Any) -> Result:
        result = solve(instance, method, gap=gap, time_limit=time_limit, seed=seed, **settings)
        if result.stopped_by == "interrupt":
            raise KeyboardInterrupt
        return result

    rows = []
    names = _distinct(str(each.meta.get("name", "instance")) for each in listed)
    for done, (name, instance) in enumerate(zip(names, listed, strict=True), 1):
        reference, runs = run(instance, "exact", 0, {}), []
        for label, (method, settings) in labelled.items():
            for seed in range(seeds if method.is_random(instance.family) else 1):
                with blaming(f"{label} on {name}"):
                    is_reference = method is find_method("exact") and not settings
                    result = reference if is_reference else run(instance, method, seed, settings)
                runs.append((label, method, result))
        best = _best_score(reference, [result for *_, result in runs])
        about = {"instance": name, "family": instance.family, **instance.sizes}
        rows += [about | _row(*each, instance, reference.bound, best) for each in runs]
        if progress:
            progress(done / len(listed))
    return pd.DataFrame(rows).astype(dict.fromkeys(_NUMBERS, float))


def _labelled(methods: Any) -> dict[str, tuple[Method, Mapping[str, Any]]]:
    entries = methods.values() if isinstance(methods, Mapping) else methods
    entries = [entries] if isinstance(entries, str) else entries
    pairs = [entry if isinstance(entry, tuple) else (entry, {}) for entry in entries]
    found = [(find_method(method), settings) for method, settings in pairs]
    names = methods if isinstance(methods, Mapping) else (method.name for method, _ in found)
    return dict(zip(_distinct(map(str, names)), found, strict=True))


def _distinct(names: Iterable[str]) -> list[str]:
    """Number the repeats, so that two different things never share a row."""
    taken: dict[str, int] = {}
    for name in names:
        label = name
        while label in taken:
            taken[name] += 1
            label = f"{name} ({taken[name]})"
        taken[label] = 1
    return list(taken)


def _best_score(reference: Result, results: list[Result]) -> Any:
    """The best that any method found. One that beats the proof stops the run."""
    allowed = [r for r in (reference, *results) if r.score and r.score.allowed]
    low = float("inf") if reference.status == "infeasible" else reference.bound
    for result in allowed:
        check_bound(result.method, result.score.cost, low or 0.0)
    return min((result.score for result in allowed), key=lambda score: score.cost, default=None)


def _row(
    label: str, method: Method, result: Result, instance: Instance, low: float | None, best: Any
) -> dict[str, Any]:
    score = result.score.to_dict() if result.score else {}
    allowed, high = score.get("allowed", False), best and best.cost
    return {
        "method": label,
        "seed": result.seed,
        "sees": str(method.sees(instance.family)),
        "reward": result.details.get("reward"),
        "status": result.status,
        "allowed": allowed,
        "cost": result.cost,
        "optimum_low": low,
        "optimum_high": high,
        "gap_low": _excess(result.cost, high) if allowed else None,
        "gap_high": _excess(result.cost, low) if allowed else None,
        "seconds": result.seconds,
        "training_seconds": result.details.get("training_seconds"),
        "stopped_by": result.stopped_by,
        "optimum_energy_j": best and best.energy_j,
        "energy_j": None,
        "violations": result.score.violations if result.score else "",
    } | {name: value for name, value in score.items() if name != "broken"}


def _excess(cost: Any, optimum: float | None) -> float | None:
    if not optimum:
        return 0.0 if cost == optimum else None
    return cost / optimum - 1
