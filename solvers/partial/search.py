"""Branch and bound over E, the longest times and each ϑ."""

import heapq
import itertools
from math import inf

import numpy as np

from ...formulations.partial.instance import Allocation, PartialInstance
from ...formulations.quantities import Floats
from ..budget import Budget
from . import layout as at
from .problem import Problem, Region, Restriction
from .relaxation import Relaxation

MOST_ROUNDS = 150
MOST_OPEN_BYTES = 2**30


class Search:
    """`bound` is valid at every moment. It is infinite once infeasibility is proven."""

    def __init__(self, data: PartialInstance, only: Restriction, budget: Budget) -> None:
        self.data, self.only, self.budget = data, only, budget
        self.cost, self.nodes, self.rounds = inf, 0, 0
        self._best: tuple[Problem, Floats] | None = None
        self._closed = inf  # the least bound of the regions that were given up
        self._open: list[tuple[float, int, Problem, Region]] = []
        self._order = itertools.count()

    @property
    def bound(self) -> float:
        return min(self._closed, self._open[0][0] if self._open else inf, self.cost)

    @property
    def allocation(self) -> Allocation | None:
        return self._best and self._best[0].allocation(self._best[1])

    def run(self) -> None:
        for iterations in self.data.iteration_choices:
            problem = Problem(self.data, iterations, self.only)
            if not self._open_root(problem):
                break
        most_open = MOST_OPEN_BYTES // (2000 + 640 * self.data.devices)
        while self._open and self.bound < self._cutoff and len(self._open) < most_open:
            if self.budget.exhausted():
                break
            bound, _, problem, region = heapq.heappop(self._open)
            self._explore(problem, region, bound)
            self.budget.report(self.cost, self.bound)

    @property
    def _cutoff(self) -> float:
        return self.cost * (1 - 0.98 * self.budget.gap)

    def _open_root(self, problem: Problem) -> bool:
        """False if no larger E can help: a round only gets longer with E."""
        root = problem.narrowed(problem.root_region(), inf)
        if root is None:
            return False
        least_round = problem.rules[at.WEIGHT] * root.box[at.ROUND, 0]
        fewest_rounds = self.data.rounds_for(self.data.iteration_choices[-1])
        if fewest_rounds * least_round >= self.cost:
            return False
        if self.cost < inf and self.budget.exhausted():
            self._closed = min(self._closed, fewest_rounds * least_round)
            return False
        self._offer(problem, np.sqrt(problem.devices[:, at.UPLOAD]), problem.devices[:, at.SERVE])
        self._push(problem.rounds * least_round, problem, root)
        return True

    def _offer(self, problem: Problem, band: Floats, server: Floats) -> None:
        cost, shares = problem.complete(band, server)
        if problem.rounds * cost < self.cost:
            self.cost, self._best = problem.rounds * cost, (problem, shares)

    def _push(self, bound: float, problem: Problem, region: Region) -> None:
        heapq.heappush(self._open, (bound, next(self._order), problem, region))

    def _explore(self, problem: Problem, root: Region, inherited: float) -> None:
        """Close the region, or put its halves back. Figures here are for one round."""
        self.nodes += 1
        rounds, cost_ceiling = problem.rounds, 2 * problem.cost_ceiling()
        # Cut too near the best cost, a region has no interior and its multipliers run away.
        region = problem.narrowed(root, 1.1 * self.cost / rounds)
        if region is None:
            return
        if halves := region.halves_if_too_wide():
            for half in halves:
                self._push(inherited, problem, half)
            return
        lower = inherited / rounds
        guess = lower + problem.devices[:, at.JOULES].sum()
        scale = self.cost / rounds if self.cost < inf else guess
        distance = scale if region.known is None else min(self.cost / rounds - lower, 0.05 * scale)
        relaxation = Relaxation(problem, region, scale, distance)
        for _ in range(MOST_ROUNDS):
            self.rounds += 1
            relaxation.solve_pricing()
            lower = max(lower, relaxation.bound)
            if lower > cost_ceiling:
                return
            if lower * rounds >= self._cutoff:
                self._closed = min(self._closed, lower * rounds)
                return
            missing = min(self._cutoff / rounds - relaxation.bound, 0.01 * lower)
            shortfall = max(relaxation.mixture_cost - relaxation.bound, 0.2 * relaxation.distance)
            if relaxation.settled and shortfall < 0.2 * missing:
                break
            if self.budget.exhausted():
                return self._push(lower * rounds, problem, region)
            relaxation.learn()
            self._offer(problem, relaxation.mean[:, at.BAND], relaxation.mean[:, at.SERVER])
            self.budget.report(self.cost, min(self.bound, lower * rounds))
        for half in relaxation.halves():
            self._push(lower * rounds, problem, half)
