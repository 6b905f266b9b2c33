"""`ga`: a genetic algorithm over the band and server shares, the round time and E.

ξ and ϑ follow from those, so every individual has all its devices end together. Without that,
the one slowest device would hide the effect of every other gene.
"""

from collections.abc import Callable

import numpy as np

from ...formulations.partial.evaluator import ROUNDING, simulate
from ...formulations.partial.instance import Allocation, PartialInstance
from ...formulations.quantities import Floats
from ..budget import Budget
from ..evolution import Individual, evolve, seeded
from ..method import Answer
from ..settings import GaSettings
from .shares import ending_at, proportional, row_of, time_range

INFEASIBLE = 1e30


def run(data: PartialInstance, budget: Budget, seed: int, settings: GaSettings) -> Answer:
    def figures_of(candidates: Allocation) -> tuple[Floats, Floats]:
        outcome = simulate(data, candidates)
        return outcome.cost, outcome.excess_above(ROUNDING)  # the tolerance gains nothing

    return breed(data, figures_of, budget, seed, settings)


def breed(
    data: PartialInstance,
    figures_of: Callable[[Allocation], tuple[Floats, Floats]],
    budget: Budget,
    seed: int,
    settings: GaSettings,
) -> Answer:
    """`figures_of` gives the costs of a stack of allocations, and how far each is from allowed."""
    count, choices = data.devices, data.iteration_choices

    def decoded(genes: Floats) -> Allocation:
        """All genes are logarithms: N for ζ, N for χ, the time for each iteration, and E."""
        values = np.exp(genes.clip(-40, 40))
        iterations = values[:, -1].round().clip(choices[0], choices[-1]).astype(np.int64)
        band, server = proportional(data, values[:, :count], values[:, count:-2])
        time = values[:, -2:-1] * iterations[:, None]
        return ending_at(data, time, band, server, iterations)

    def costs_of(genes: Floats) -> Floats:
        costs, broken = figures_of(decoded(genes))
        return np.where(broken > 0, INFEASIBLE * broken.clip(None, 1e30), costs)[:, None]

    def mate(a: Individual, b: Individual) -> None:
        move = rng.uniform(-0.4, 1.4, len(a.genes)) * (b.genes - a.genes)  # a blend, BLX-0.4
        a.genes += move
        b.genes -= move

    def mutate(genes: Floats) -> None:
        size, share = rng.random(2).tolist()
        changed = rng.random(len(genes)) < len(genes) ** -share
        genes += changed * rng.normal(0, 3 * 1e-3**size, len(genes))

    with seeded(seed) as rng:
        first = rng.normal(0, 0.3, (settings.population, 2 * count + 2))
        shortest, longest = np.log(time_range(data, choices[0])) - np.log(choices[0])
        first[:, -2] = rng.uniform(shortest, longest, len(first))
        first[:, -1] = rng.uniform(np.log(choices[0]), np.log(choices[-1]), len(first))
        best, evaluations = evolve(first, costs_of, mate, mutate, settings, budget)
    return Answer(row_of(decoded(best[None]), 0), details={"evaluations": evaluations})
