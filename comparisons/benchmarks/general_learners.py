"""The general learners on the example problems, and `droo` on the problem of its paper.

`OFFGAP_BENCH_ONLY=uplink` keeps only that example in the suite `own-learners`.
"""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...formulations.families import AnyFamily, generate
from ...learners import Agent, train
from ...solvers.gaps import method_gaps
from ...solvers.solving import solve
from . import EXAMPLES, FIRST_SEED, print_table

TRAINING_SECONDS = 120
SIZES = 10, 30


def on_the_examples() -> None:
    header = ["problem", "devices", "learner", "steps", "allowed", "gap (mean)", "gap (worst)"]
    title = f"{TRAINING_SECONDS} s of training, and 20 unseen instances"
    print_table(title, [*header, "decision, ms"], _example_rows())


def _example_rows() -> Iterator[list[Any]]:
    for name in filter(_is_wanted, ("server", "uplink")):
        for devices in SIZES:
            family = EXAMPLES / f"{name}.py"
            agent = train("ddpg", family=family, devices=devices, time_limit=TRAINING_SECONDS)
            gaps, seconds = _test(agent, family, devices, count=20)
            figures = [f"{len(gaps)} of 20", f"{np.mean(gaps):.2%}", f"{max(gaps):.2%}"]
            yield [name, devices, agent.name, f"{agent.training.steps:,}", *figures, 1e3 * seconds]


def on_wireless() -> None:
    header = ["devices", "learner", "frames", "training, ms a frame", "of the optimum (mean)"]
    print_table("wireless, on 1,000 unseen frames", [*header, "decision, ms"], _wireless_rows())


def _wireless_rows() -> Iterator[list[Any]]:
    learners: list[tuple[str, str, dict[str, Any]]] = [
        ("droo, as published", "droo", {}),
        ("droo, shared network", "droo", {"network": "shared", "steps": 5000}),
        ("dqn", "dqn", {"steps": 10_000}),
    ]
    for devices in SIZES:
        for label, method, settings in learners:
            agent = train(method, family="wireless", devices=devices, **settings)
            gaps, seconds = _test(agent, "wireless", devices, count=1000)
            frames = agent.training.steps
            figures = [1e3 * agent.training.seconds / frames, f"{1 - np.mean(gaps):.2%}"]
            yield [devices, label, f"{frames:,}", *figures, 1e3 * seconds]


def _test(agent: Agent, family: AnyFamily, devices: int, count: int) -> tuple[list[Any], float]:
    """The gap to the proven bound of each allowed decision, and the median time of a decision."""
    gaps, seconds = [], []
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        instance = generate(family, devices=devices, seed=seed)
        best, found = solve(instance), solve(instance, agent)
        seconds.append(found.seconds)
        if found.score.allowed:
            gaps.append(method_gaps(found.score.cost, best.bound, best.cost)[1])
    return gaps, float(np.median(seconds))


def _is_wanted(problem: str) -> bool:
    return os.environ.get("OFFGAP_BENCH_ONLY", problem) == problem
