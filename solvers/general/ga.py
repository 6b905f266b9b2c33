"""`ga` for any family: a DEAP GA whose best individual is improved by local search now and then."""

from contextlib import suppress
from itertools import count

import numpy as np

from ...formulations.base import Instance
from ...formulations.quantities import Floats
from ..budget import Budget
from ..evolution import evolve, seeded
from ..method import Answer
from ..settings import GaSettings
from .landscape import Landscape, SearchOver
from .local_search import descend
from .operators import Operators
from .sampling import varied_genes
from .tabu import tabu_search

SHAKES = 4
TABU_MOVES = 150
THOROUGH_INTERVAL, QUICK_CHANCES = 8, 2


def run(instance: Instance, budget: Budget, seed: int, settings: GaSettings) -> Answer:
    landscape, searches = Landscape(instance, budget), count(1)

    def ranks_of(genes: Floats) -> Floats:
        return landscape.ranks(genes)[:, None]

    def improve(genes: Floats, is_repeat: bool) -> Floats:
        """Local search from the best. Where that was done before, it starts somewhere else.

        Most searches are quick, and one in a few is thorough and starts from the best.
        """
        if landscape.space.is_discrete:
            tabu_search(landscape, elsewhere(genes) if is_repeat else genes, rng, TABU_MOVES)
            return landscape.best_genes.copy()
        if next(searches) % THOROUGH_INTERVAL == 0:
            return descend(landscape, genes, rng)
        return descend(landscape, elsewhere(genes) if is_repeat else genes, rng, QUICK_CHANCES)

    def elsewhere(genes: Floats) -> Floats:
        if rng.random() < 0.5:
            return _fresh_start(landscape, rng)
        shaken = genes.copy()
        for _ in range(SHAKES):
            operators.mutate(shaken)
        return shaken

    with seeded(seed) as rng, suppress(SearchOver):
        operators = Operators(landscape.space, rng)
        first = varied_genes(landscape.space, rng, settings.population)
        evolve(first, ranks_of, operators.mate, operators.mutate, settings, budget, improve=improve)
    return Answer(landscape.decision(), details={"evaluations": landscape.evaluations})


def _fresh_start(landscape: Landscape, rng: np.random.Generator) -> Floats:
    """Random integers, with the best of some real numbers. Equal ones are among those tried."""
    space = landscape.space
    rows = varied_genes(space, rng, 16)
    rows[-1] = 0.5
    rows[:, space.is_integer] = rows[rng.integers(len(rows) - 1), space.is_integer]
    return space.encode(space.decode(rows[landscape.ranks(rows).argmin()]))
