"""`ga` on a variant of `joint`, against a proven bound."""

from collections.abc import Iterator
from typing import Any

from ...formulations.families import build_model, generate
from ...solvers.changed_model import solve_model
from ...solvers.solving import solve
from . import EXAMPLES, FIRST_SEED, print_table

SECONDS_FOR_GA, SECONDS_FOR_BOUND = 12, 20


def genetic() -> None:
    def rows() -> Iterator[Any]:
        for preset in ("printed", "shared"):
            for seed in range(FIRST_SEED, FIRST_SEED + 3):
                instance = generate(
                    EXAMPLES / "battery.py", preset, devices=50, slots=10, seed=seed
                )
                found: Any = solve(instance, "ga", time_limit=SECONDS_FOR_GA)
                relaxed = solve_model(build_model(instance, relax=True)).bound
                searched = solve(instance, "pyomo", time_limit=SECONDS_FOR_BOUND).bound
                bound = max(each for each in (relaxed, searched) if each is not None)
                gap = f"{found.cost / bound - 1:.1%}" if found.score.allowed else "not allowed"
                yield preset, seed, f"{found.cost:.2f}", f"{bound:.2f}", gap, found.seconds

    header = ["preset", "seed", "ga", "proven bound", "gap at most", "ga, s"]
    print_table("ga on joint with batteries and a delay cost, 50 × 10", header, rows())
