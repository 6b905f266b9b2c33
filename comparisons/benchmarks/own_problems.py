"""The general `ga` on the example problems: its gap in 5 s, and its speed beside pymoo's GA."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem
from pymoo.optimize import minimize

from ...formulations.base import Instance
from ...formulations.families import family_of, generate
from ...solvers.gaps import method_gaps
from ...solvers.solving import solve
from . import EXAMPLES, FIRST_SEED, print_table

INSTANCES = 5
PYMOO_GENERATIONS = 300


def genetic() -> None:
    header = [
        "problem",
        "devices",
        "exact, s (worst)",
        "ga's gap (worst)",
        "ga, s (worst)",
        "pymoo's gap (mean)",
        "pymoo, s (median)",
        "ga to that cost, s (median)",
        "ratio (worst)",
    ]
    print_table(f"ga with a limit of 5 s, on {INSTANCES} instances", header, _rows())


def _rows() -> Iterator[list[Any]]:
    for name in ("server", "uplink"):
        for devices in (10, 30):
            seeds = range(FIRST_SEED, FIRST_SEED + INSTANCES)
            drawn = (generate(EXAMPLES / f"{name}.py", devices=devices, seed=n) for n in seeds)
            exact, gap, seconds, stock_gap, stock, ours = np.transpose([*map(_measure, drawn)])
            figures = [exact.max(), f"{gap.max():.4%}", seconds.max(), f"{stock_gap.mean():.3%}"]
            yield [name, devices, *figures, np.median(stock), np.median(ours), min(stock / ours)]


def _measure(instance: Instance) -> list[Any]:
    """Gaps are to the proven bound."""
    best = solve(instance, gap=1e-5)
    stock_cost, stock_seconds = _pymoo(instance)
    solve(instance, "ga", generations=0)  # imports, off the clock
    moments, started = [], time.perf_counter()

    def note(cost: float, bound: float) -> None:
        if cost <= stock_cost:
            moments.append(time.perf_counter() - started)

    ga = solve(instance, "ga", time_limit=5, progress=note)
    gap, stock_gap = (
        method_gaps(cost, best.bound, best.cost)[1] for cost in (ga.score.cost, stock_cost)
    )
    return [best.seconds, gap, ga.seconds, stock_gap, stock_seconds, min(moments, default=np.inf)]


class _OnOurEvaluator(Problem):
    """Whole populations are scored at once, by the call that `ga` uses. Integers are rounded."""

    def __init__(self, instance: Instance) -> None:
        self.instance, self.family = instance, family_of(instance)
        self.space = self.family.space(instance)
        self.best_cost, self.found_at = np.inf, np.nan
        super().__init__(n_var=self.space.size, n_obj=1, n_ieq_constr=1, xl=0, xu=self.space.top)

    def _evaluate(self, genes: Any, out: dict[str, Any], *_: Any, **__: Any) -> None:
        choices = self.space.decode(np.where(self.space.is_integer, genes.round(), genes))
        costs, violations = self.family.score_stack(self.instance, choices)
        out["F"], out["G"] = costs, violations
        if (cost := costs[violations <= 0].min(initial=np.inf)) < self.best_cost:
            self.best_cost, self.found_at = cost, time.perf_counter()


def _pymoo(instance: Instance) -> tuple[float, float]:
    """Its final cost, and the seconds after which it first had that cost."""
    problem, started = _OnOurEvaluator(instance), time.perf_counter()
    minimize(problem, GA(), ("n_gen", PYMOO_GENERATIONS), seed=0)
    return problem.best_cost, problem.found_at - started
