"""Branch and price over the batches. Seatings need no branching: whole paths make them whole."""

import heapq
import itertools
from dataclasses import replace
from math import inf

import numpy as np

from ...formulations.joint.instance import Schedule
from ...formulations.quantities import Floats, Ints
from ..budget import Budget
from .branches import Node
from .problem import Problem
from .relaxation import Relaxation
from .rounding import schedule_for

WHOLE = 1e-6
DEBUG = False


class Search:
    """`bound` is valid at every moment."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.problem, self.budget = problem, budget
        self.cost, self.nodes = inf, 0
        self.schedule: Schedule | None = None
        self._closed = inf  # the least bound of the nodes that were given up
        self._current = 0.0  # the bound of the node in hand
        self._open: list[tuple[float, int, Node]] = []
        self._order = itertools.count(0, -1)
        self._relaxation: Relaxation | None = None
        self._seat_nodes = 200

    @property
    def bound(self) -> float:
        return min(self._closed, self._current, self._open[0][0] if self._open else inf, self.cost)

    @property
    def finished(self) -> bool:
        return self.bound >= self._cutoff

    @property
    def _cutoff(self) -> float:
        cutoff = self.cost * (1 - 0.99 * self.budget.gap)
        return cutoff if self.problem.data.penalty_j is not None else min(cutoff, self.problem.dearest_feasible)

    def offer(self, schedule: Schedule) -> None:
        if (cost := self.problem.cost(schedule)) < self.cost:
            self.cost, self.schedule = cost, schedule
            self._report()

    def start(self) -> None:
        """A first schedule and a first bound, in which devices ignore each other."""
        problem, data = self.problem, self.problem.data
        paths, totals = problem.cheapest(problem.alone[0])
        self._current = float(totals.sum()) * (1 - 1e-12)
        if problem.open_rooms(self.budget):
            for room in problem.rooms:
                room.seat(np.zeros((data.devices, len(problem.sizes))), sweeps=2)
            self.offer(schedule_for(problem, paths, np.arange(data.devices)))
        root = Node(np.zeros(data.slots, np.int64))
        if problem.pooled and problem.floor:  # a full slot needs many trainers, who are slower
            trainers = np.full(data.slots, -(-problem.floor // problem.sizes[-1]))
            self._push(self._current, replace(root, some_short=True))
            root = Node(trainers, short=dict.fromkeys(range(data.slots), (0, 0)))
        self._push(self._current, root)

    def run(self, most_nodes: float = inf) -> None:
        while self._open and not self.finished and self.nodes < most_nodes:
            if self.budget.exhausted():
                return
            self._current, _, node = heapq.heappop(self._open)
            self._explore(node)
            self._current = inf
            self._report()

    def _report(self) -> None:
        if DEBUG: print(f"{self.budget.elapsed:.2f} nodes {self.nodes} rounds {self._relaxation and self._relaxation.rounds} {self.cost:.5f} {self.bound:.5f}")
        self.budget.report(self.cost, self.bound)

    def _push(self, bound: float, node: Node) -> None:
        heapq.heappush(self._open, (bound, next(self._order), node))

    def _enter(self, node: Node) -> Relaxation:
        old = self._relaxation
        if old is None or (old.trainers != node.trainers).any():
            self._relaxation = Relaxation(self.problem, node.trainers, old)
        assert self._relaxation is not None
        self._relaxation.enter(node)
        return self._relaxation

    def _tolerance(self) -> float:
        return max(0.1 * self.budget.gap, 1e-8) * min(self.cost, 2 * self._current or inf)

    def _explore(self, node: Node) -> None:
        self.nodes += 1
        relaxation = self._enter(node)
        if not self._bound(relaxation):
            if self._current >= self._cutoff or not self.budget.exhausted():
                self._closed = min(self._closed, self._current)
            else:
                self._push(self._current, node)
            return
        weights, short = relaxation.mixture()
        halves = self._halves(relaxation, weights, short)
        self._round(relaxation, weights)
        if self._current < self._cutoff and halves and self.nodes & (self.nodes - 1) == 0 and self.nodes not in (2,4,8):
            self._dive(node)
        if self._current >= self._cutoff or not halves:
            self._closed = min(self._closed, self._current)
            return
        for half in halves:
            self._push(self._current, half)

    def _bound(self, relaxation: Relaxation) -> bool:
        """Raise the node's bound. True if the LP settled with the bound still below the cutoff."""
        while not self.budget.exhausted():
            tolerance = self._tolerance()
            if not self.problem.rooms or relaxation.settled or relaxation.best.estimate >= self._cutoff + tolerance:
                proven = relaxation.proven_bound(tolerance, self._seat_nodes, self.budget)
                self._current = max(self._current, proven)
                self._report()
                if self._current >= self._cutoff:
                    return False
                if proven < relaxation.best.estimate - 2 * tolerance and (self.nodes > 1 or relaxation.best.estimate >= self._cutoff):
                    self._seat_nodes = min(2 * self._seat_nodes, 20000)
                if relaxation.settled:
                    return True
            if not relaxation.improve(tolerance, self.budget):
                break
        return False

    def _heaviest(self, relaxation: Relaxation, weights: Floats) -> tuple[Ints, Floats]:
        """Each device's heaviest path in the mixture, and its weight."""
        order = np.argsort(weights)
        heaviest = np.zeros(self.problem.data.devices, np.int64)
        heaviest[relaxation.master.owners[order]] = order
        return relaxation.master.paths[:, heaviest], weights[heaviest]

    def _round(self, relaxation: Relaxation, weights: Floats) -> None:
        paths, sure = self._heaviest(relaxation, weights)
        order = np.argsort(sure)
        self.offer(schedule_for(self.problem, paths, order[: 2 * (sure < 1 - WHOLE).sum() + 4]))

    def _dive(self, node: Node) -> None:
        """Fix the surest of the mixed devices and solve again, until none is mixed."""
        relaxation = self._relaxation
        assert relaxation is not None
        while self._current < self._cutoff:
            weights = relaxation.mixture()[0]
            paths, sure = self._heaviest(relaxation, weights)
            mixed = np.flatnonzero(sure < 1 - WHOLE)
            self._round(relaxation, weights)
            if DEBUG: print('dive',len(mixed),relaxation.master.value,relaxation.rounds,self.budget.elapsed)
            if not mixed.size:
                return
            surest = mixed[np.argsort(-sure[mixed])][: 1 + len(mixed) // 5]
            node = replace(node, paths=node.paths | {int(i): paths[:, i] for i in surest})
            relaxation.enter(node)
            while not relaxation.settled:
                if self.budget.exhausted() or relaxation.best.estimate >= self.cost:
                    return
                if not relaxation.improve(self._tolerance(), self.budget):
                    return

    def _halves(self, relaxation: Relaxation, weights: Floats, short: Floats) -> list[Node]:
        """Branch on what moves the bound most: a short slot, then a count, then one batch."""
        node, master, sizes = relaxation.node, relaxation.master, self.problem.sizes
        if _fraction(short).max() > WHOLE:
            return node.split("short", int(_fraction(short).argmax()), 0)
        used = np.flatnonzero(weights > WHOLE / 100)
        shares = np.zeros(relaxation.costs.shape)
        t = np.arange(len(shares))[:, None]
        np.add.at(shares, (t, master.owners[used], master.paths[:, used]), weights[used])
        at_least = shares[..., ::-1].cumsum(axis=2)[..., ::-1]
        counts = at_least.sum(axis=1)
        if _fraction(counts).max() > 0.01:
            score = _fraction(counts) * np.where(np.arange(len(sizes)) == 1, 2, 1)
            slot, step = np.unravel_index(score.argmax(), counts.shape)
            return node.split("counts", (int(slot), int(step)), int(counts[slot, step]))
        if _fraction(at_least).max() > WHOLE:
            slot, device, step = np.unravel_index(_fraction(at_least).argmax(), at_least.shape)
            return node.split("batches", (int(slot), int(device)), int(step) - 1)
        if self.problem.pooled:  # whole, but some uploads were timed for too few trainers
            trainers = counts[:, 1].round().astype(np.int64)
            unmodelled = trainers - relaxation.tables.trainers
            if unmodelled[slot := unmodelled.argmax()] > 0:
                fewer, enough = node.split("counts", (int(slot), 1), int(trainers[slot]) - 1)
                raised = np.where(np.arange(len(trainers)) == slot, trainers, node.trainers)
                return [fewer, replace(enough, trainers=raised)]
        return []


def _fraction(values: Floats) -> Floats:
    return np.abs(values - values.round())
