"""The generational loop that every genetic algorithm here runs on DEAP."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from deap import algorithms, base, tools
from numpy.typing import NDArray

from ..formulations.quantities import Floats
from .budget import Budget
from .gaps import is_allowed_rank
from .settings import GaSettings

Genes = NDArray[Any]
IMPROVING_INTERVAL = 10


class Fitness(base.Fitness):
    """Declared here and not by DEAP's `creator`, whose globals break pickling."""

    weights = (-1.0,)


class Individual:
    """`parts` holds the terms of its cost, for a crossover that wants to see them."""

    __slots__ = ("fitness", "genes", "is_guess", "parts")

    def __init__(self, genes: Genes, parts: Any = None, is_guess: bool = False) -> None:
        self.genes, self.parts, self.is_guess, self.fitness = genes, parts, is_guess, Fitness()

    def clone(self) -> "Individual":
        twin = Individual(self.genes.copy(), self.parts, self.is_guess)
        twin.fitness.wvalues = self.fitness.wvalues
        return twin


@contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """DEAP draws from the global `random`: seed it, and give the caller's state back."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield np.random.default_rng(seed)
    finally:
        random.setstate(state)


def evolve(
    first: Genes,
    costs_of: Callable[[Genes], Floats],
    mate: Callable[[Individual, Individual], None],
    mutate: Callable[[Genes], None],
    settings: GaSettings,
    budget: Budget,
    review: Callable[[Individual, Floats], bool] | None = None,
    improve: Callable[[Genes, bool], Genes] | None = None,
) -> tuple[Genes, int]:
    """The best genes, and the number of evaluations. `costs_of` takes a stack of genes, and
    gives a row of terms for each. The operators work in place. `review` sees a child beside
    its new terms, before they replace the old, and says whether it changed both. `improve` is a
    local search. It gets the best genes, and whether it has had these before."""
    toolbox = base.Toolbox()
    toolbox.register("clone", Individual.clone)
    toolbox.register("mate", _mated, mate)
    toolbox.register("mutate", _mutated, mutate)

    def evaluate(changed: list[Individual], reviewing: bool = False) -> int:
        """Leaves `is_guess` on those whose terms a review has changed."""
        if changed:
            parts = costs_of(np.array([each.genes for each in changed]))
            for each, own in zip(changed, parts, strict=True):
                each.is_guess = bool(reviewing and review and review(each, own))
            for each, own, cost in zip(changed, parts, parts.sum(axis=1).tolist(), strict=True):
                each.parts, each.fitness.wvalues = own, (-cost,)
        return len(changed)

    population = [Individual(genes) for genes in first]
    evaluations, stale = evaluate(population), 0
    best = max(population, key=_merit)
    improved = None
    for generation in range(settings.generations):
        _report(best, budget)
        if stale >= settings.patience or budget.exhausted():
            break
        parents = tools.selTournament(population, len(population) - 1, settings.tournament)
        children = algorithms.varAnd(parents, toolbox, settings.crossover, settings.mutation)
        evaluations += evaluate([each for each in children if not each.fitness.valid], True)
        leader, before = max(children, key=_merit), _merit(best)
        if leader.is_guess and _merit(leader) > before:  # the best must have a true cost
            evaluations += evaluate([leader])
        population, best = [*children, best], max(best, leader, key=_merit)
        if improve and _is_time_to_improve(generation, stale):
            population[0] = Individual(improve(best.genes, best is improved))
            evaluations += evaluate(population[:1])
            best = improved = max(best, population[0], key=_merit)
        stale = 0 if _merit(best) > before + 1e-7 * abs(before) else stale + 1
    _report(best, budget)
    return best.genes, evaluations


def _report(best: Individual, budget: Budget) -> None:
    """The fitness is the cost, plus a penalty for as long as the best breaks a constraint."""
    if is_allowed_rank(-_merit(best)):
        budget.report(-_merit(best))


def _is_time_to_improve(generation: int, stale: int) -> bool:
    """Ever more seldom while breeding gains, and regularly once it does not."""
    if stale and stale % IMPROVING_INTERVAL == 0:
        return True
    return generation in (0, 20, 40, 80, 160, 320, 640)


def _mated(mate: Callable[..., None], *pair: Individual) -> tuple[Individual, ...]:
    mate(*pair)
    return pair


def _mutated(mutate: Callable[[Genes], None], child: Individual) -> tuple[Individual]:
    mutate(child.genes)
    return (child,)


def _merit(individual: Individual) -> float:
    return individual.fitness.wvalues[0]


def swap_where(mask: NDArray[np.bool_], a: Genes, b: Genes) -> None:
    a[mask], b[mask] = b[mask], a[mask]
