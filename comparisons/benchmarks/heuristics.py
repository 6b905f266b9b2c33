"""`ga` beside stock DEAP, and the speed of evaluators and environments."""

import random
import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from deap import algorithms, base, tools

from ...formulations.families import evaluate, generate
from ...formulations.joint import evaluator as joint
from ...formulations.partial import evaluator as partial
from ...formulations.partial.instance import Allocation
from ...learners import make_env
from ...learners.partial.state import allocation, penalised_cost
from ...solvers.evolution import Fitness
from ...solvers.solving import solve
from . import FIRST_SEED, print_table


class Plain(list[Any]):
    def __init__(self, genes: Any) -> None:
        super().__init__(genes)
        self.fitness = Fitness()


def against_stock_deap() -> None:
    def rows() -> Iterator[Any]:
        for family, settings in (
            ("partial", {}),
            ("joint", {"preset": "shared", "slots": 10}),
            ("joint", {"devices": 10, "slots": 10}),
        ):
            for seed in range(FIRST_SEED, FIRST_SEED + 3):
                instance = generate(family, seed=seed, **settings)
                started, cost = time.perf_counter(), _stock_cost(instance)
                stock, generations = time.perf_counter() - started, 0
                while (
                    ours := solve(instance, "ga", generations=generations)
                ).score.cost > cost and generations < 1000:
                    generations += 1 + generations // 4
                optimum = solve(instance, gap=1e-3).score.cost
                yield (
                    repr(instance).strip("<>"),
                    f"{cost / optimum - 1:.1%}",
                    stock,
                    ours.seconds,
                    round(stock / ours.seconds),
                )

    header = ["instance", "eaSimple's gap", "eaSimple, s", "ga to that cost, s", "ratio"]
    print_table("ga against eaSimple, 100 × 200", header, rows())


def _stock_cost(data: Any) -> float:
    """DEAP's own operators on lists, with the evaluator called for one individual at a time."""
    random.seed(0)
    toolbox = base.Toolbox()
    toolbox.register("select", tools.selTournament, tournsize=3)
    if data.family == "joint":
        places = np.argsort(~data.reachable, axis=2, kind="stable")
        shape = data.slots, data.devices
        tops = [
            *(data.reachable.sum(axis=2).ravel() - 1).tolist(),
            *[len(data.batch_sizes) - 1] * data.macro_gain.size,
        ]

        def cost(genes: Any) -> float:
            picks, batch = np.reshape(genes, (2, *shape))
            place = np.take_along_axis(places, picks[..., None], 2)[..., 0]
            return float(
                joint.simulate(data, place, data.batch_sizes[batch]).cost(data.penalty_j).sum()
            )

        population = [Plain(random.randint(0, top) for top in tops) for _ in range(100)]
        toolbox.register("mate", tools.cxTwoPoint)
        toolbox.register("mutate", tools.mutUniformInt, low=0, up=tops, indpb=2 / len(tops))
    else:

        def cost(genes: Any) -> float:
            return float(penalised_cost(data, allocation(data, np.reshape(genes, (3, -1)))))

        population = [
            Plain(random.gauss(0, 0.5) for _ in range(3 * data.devices)) for _ in range(100)
        ]
        toolbox.register("mate", tools.cxBlend, alpha=0.5)
        toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.2, indpb=0.1)
    toolbox.register("evaluate", lambda genes: (cost(genes),))
    best = tools.HallOfFame(1)
    algorithms.eaSimple(population, toolbox, 0.7, 0.3, 200, halloffame=best, verbose=False)
    return cost(best[0])


def steps() -> None:
    def rows() -> Iterator[Any]:
        for family in ("joint", "partial"):
            for devices in (10, 50, 500):
                yield family, devices, *(round(1e6 * each) for each in _step_times(family, devices))

    header = [
        "family",
        "devices",
        "evaluate",
        "in a stack of 64",
        "environment step",
        "in a vector of 64",
    ]
    print_table("Microseconds for each decision or step (joint: 10 slots)", header, rows())


def _step_times(family: str, devices: int) -> list[float]:
    settings: dict[str, Any] = {"devices": devices} | (
        {"preset": "congested", "slots": 10} if family == "joint" else {}
    )
    instance = generate(family, seed=FIRST_SEED, **settings)
    decision = solve(instance, "random").decision
    stack = [
        np.repeat(values[None], 64, axis=0)
        for values in vars(decision).values()
        if values is not None
    ]
    single, vector = make_env(family, **settings), make_env(family, num_envs=64, **settings)
    single.reset(seed=0), vector.reset(seed=0)
    action, actions = single.action_space.sample(), vector.action_space.sample()
    return [
        _seconds(lambda: evaluate(instance, decision)),
        _seconds(
            lambda: (
                joint.simulate(instance, stack[0], stack[1]).cost(1)
                if family == "joint"
                else partial.simulate(instance, Allocation(*stack))
            )
        )
        / 64,
        _seconds(lambda: single.step(action)[2] and single.reset()),
        _seconds(lambda: vector.step(actions)) / 64,
    ]


def _seconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=22, repeat=3)) / 22
