"""`exact` beside a plain Pyomo model, at large sizes, and as a whole process."""

import gc
import os
import statistics
from collections.abc import Iterator
from typing import Any

from ...formulations.families import generate
from ...solvers.gaps import check_bound
from ...solvers.highs import use_one_thread
from ...solvers.solving import solve
from . import FIRST_SEED, print_table

ACCURACY = {"sigma": 5, "varpi": 2, "target": 0.01, "max_iterations": 30}
JOINT_SIZES = [{"devices": n, "slots": 10} for n in (10, 30, 50, 90)]
RATIOS = [
    (
        "partial",
        [{"problem": p, "devices": n} for n in (4, 8, 12, 24) for p in ("p1", "p2", "p3")],
        1e-4,
        20,
    ),
    ("joint", [{"preset": "printed"} | size for size in JOINT_SIZES], 1e-4, 60),
    (
        "joint",
        [{"preset": p} | size for p in ("shared", "congested") for size in JOINT_SIZES],
        1e-3,
        60,
    ),
]


def ratios() -> None:
    use_one_thread()
    for family, points, gap, limit in RATIOS:
        found: list[float] = []
        header = ["instance", "exact, s", "baseline, s", "baseline's solver", "ratio"]
        print_table(
            f"{family}, to a gap of {gap:g}", header, _races(family, points, gap, limit, found)
        )
        print(f"\ngeometric mean {statistics.geometric_mean(found):.0f}×, worst {min(found):.1f}×")


def _races(
    family: str, points: list[Any], gap: float, limit: float, found: list[float]
) -> Iterator[Any]:
    """A run that proves nothing counts at the limit. SCIP needs only the time to beat HiGHS."""
    for seed, settings in enumerate(points, FIRST_SEED):
        instance = generate(family, seed=seed, **settings)
        gc.collect()  # or the last baseline's garbage is collected on our clock
        ours = solve(instance, gap=gap, time_limit=limit)
        quickest, winner = limit, "none in time"
        for solver in ("highs", "scip") if family == "joint" else ("scip",):
            form = "bigm" if family == "joint" else None
            plain = solve(instance, "pyomo", form=form, solver=solver, gap=gap, time_limit=quickest)
            for one, other in (ours, plain), (plain, ours):
                if one.score and one.score.allowed:
                    check_bound(one.method, one.score.cost, other.bound or 0)
            if plain.status == "optimal" and plain.seconds < quickest:
                quickest, winner = plain.seconds, solver
        seconds = ours.seconds if ours.status == "optimal" else limit
        found.append(quickest / seconds)
        yield _label(settings), seconds, float(quickest), winner, f"{found[-1]:.1f}"


def reach() -> None:
    """Set OFFGAP_SITES and OFFGAP_USERS to two CSV files to add a real layout."""
    large = {"devices": 1000, "cells": 100}
    long, wide = {"devices": 50, "slots": 100}, {"devices": 500, "slots": 30}
    uneven = {"batch_sizes": [0, 8, 16, 32, 64, 128]}
    points: list[tuple[str, Any, float, int]] = [
        *[("partial", {"problem": p}, gap, 100) for gap in (1e-4, 1e-6) for p in ("p1", "p3")],
        ("partial", {"accuracy": ACCURACY}, 1e-4, 20),
        *[("partial", {"problem": p} | large, 1e-4, 5) for p in ("p1", "p2", "p3")],
        ("partial", {"accuracy": ACCURACY} | large, 1e-4, 5),
        ("partial", {"devices": 10_000, "cells": 1000, "bandwidth_hz": 2e8}, 1e-4, 3),
        *[
            ("joint", size | more, 1e-3, 5)
            for size in (long, wide)
            for more in ({}, {"window": 2}, {"window": 5}, uneven)
        ],
        ("joint", {"devices": 5000, "slots": 30}, 1e-3, 2),
        *[
            ("joint", {"preset": "shared", "devices": 90} | more, 1e-3, 5)
            for more in ({}, {"window": 2}, {"window": 5}, uneven)
        ],
    ]
    if "OFFGAP_SITES" in os.environ:
        real = {"sites": os.environ["OFFGAP_SITES"], "users": os.environ["OFFGAP_USERS"]}
        points += [
            ("partial", real, 1e-4, 3),
            ("joint", {"preset": "shared", "slots": 10} | real, 1e-2, 3),
        ]

    def rows() -> Iterator[Any]:
        for family, settings, gap, count in points:
            instances = (generate(family, seed=FIRST_SEED + n, **settings) for n in range(count))
            results = [solve(instance, gap=gap) for instance in instances]
            seconds, proven = (
                [r.seconds for r in results],
                sum(r.status == "optimal" for r in results),
            )
            yield (
                family,
                _label(settings),
                f"{gap:g}",
                f"{proven} of {count}",
                statistics.median(seconds),
                max(seconds),
            )

    print_table("Reach", ["family", "settings", "gap", "proven", "median, s", "worst, s"], rows())


def _label(settings: dict[str, Any]) -> str:
    named = (
        v if k in ("preset", "problem") else k if isinstance(v, dict | list | str) else f"{k} {v:g}"
        for k, v in settings.items()
    )
    return ", ".join(named)
