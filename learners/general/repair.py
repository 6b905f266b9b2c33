"""Moves an agent's decision back inside the hard constraints, if it breaks one.

It asks the evaluator only how large the violation is. It never compares costs, so the quality of
the decision is still the agent's own.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...formulations.base import Instance
from ...formulations.families import family_of
from ...formulations.quantities import Floats, Ints
from ...formulations.spaces import DecisionSpace
from ...solvers.general.landscape import SEARCH_TOLERANCE
from ...solvers.general.sampling import varied_genes

NEWTON_STEPS = 60
STEPS_WITHOUT_PROGRESS = 8
DIFFERENCE = 1e-7
STEP_LENGTHS = np.array([0.3, 0.6, 1.001, 1.02, 1.1, 1.3, 1.6, 2, 3])  # in Newton steps
OVERSHOOT = 1.3
CHANGES_AT_ONCE = 128
CHANGES_WITH_REALS = 32
RANDOM_AIMS = 8
FRACTIONS = np.array([0.001, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.75, 1])  # of the way to an aim


@dataclass(frozen=True)
class Proposal:
    """An agent's decision, and what it thinks of the other options of each integer."""

    genes: Floats
    regrets: Floats  # (genes, options): how much worse each option is; infinite if there is none
    # A real number may go with an integer, as a CPU share goes with the choice to offload.
    leaders: Ints  # for each gene, the integer that it follows, or else the gene itself
    values: Floats  # (genes, options): each gene's value under each option of its leader

    @classmethod
    def of_integers(cls, genes: Floats, regrets: Floats) -> "Proposal":
        values = np.broadcast_to(np.arange(regrets.shape[1], dtype=float), regrets.shape)
        return cls(genes, regrets, np.arange(len(genes)), values)


class Point(NamedTuple):
    genes: Floats
    violation: float  # 0 for an allowed decision, and infinite for one that has no cost


def repaired(instance: Instance, space: DecisionSpace, proposal: Proposal) -> Floats:
    """The genes of an allowed decision near the proposal, or else of the nearest to allowed."""
    moves = Moves(instance, space, proposal)
    point = moves.of_reals(moves.least_violating(proposal.genes[None]))
    for _ in range(2 * int(space.is_integer.sum())):
        if point.violation == 0:
            break
        changed = moves.of_one_integer(point)
        if changed.violation >= point.violation:
            break
        point = changed
    return point.genes if point.violation == 0 else moves.retreat(point).genes


class Moves:
    """Each move returns a point whose violation is no larger than that of its start."""

    def __init__(self, instance: Instance, space: DecisionSpace, proposal: Proposal) -> None:
        self.instance, self.space, self.proposal = instance, space, proposal
        self.family = family_of(instance)

    def violations(self, genes: Floats) -> Floats:
        costs, violations = self.family.score_stack(self.instance, self.space.decode(genes))
        within_limits = np.where(np.isfinite(costs), 0, np.inf)
        return np.where(violations > SEARCH_TOLERANCE, violations, within_limits)

    def least_violating(self, candidates: Floats) -> Point:
        violations = self.violations(candidates)
        return Point(candidates[violations.argmin()], violations.min())

    def of_reals(self, start: Point) -> Point:
        """Newton steps toward a violation of 0. They go a little too far, and may make it worse
        for a while, because exact steps get stuck where two constraints meet."""
        best, point, last_progress = start, start, 0
        for step in range(0 if self.space.is_discrete else NEWTON_STEPS):
            is_stuck = step > last_progress + STEPS_WITHOUT_PROGRESS
            if is_stuck or not 0 < point.violation < np.inf:
                break
            candidates = self._along_the_gradient(point)
            violations = self.violations(candidates)
            least = violations.argmin()  # of the allowed ones, this is the shortest step
            if violations[least] < 0.9 * best.violation:
                last_progress = step
            if violations[least] < best.violation:
                best = Point(candidates[least], violations[least])
            taken = STEP_LENGTHS.tolist().index(OVERSHOOT)
            if violations[least] == 0 or violations[taken] > 2 * point.violation:
                taken = int(least)
            point = Point(candidates[taken], violations[taken])
        return best

    def _along_the_gradient(self, point: Point) -> Floats:
        """Genes for each of the step lengths. The gradient comes from finite differences."""
        reals, genes = np.flatnonzero(~self.space.is_integer), point.genes.copy()
        for group in self.space.share_groups:
            genes[group] /= max(genes[group].sum(), 1)
        steps = np.where(genes[reals] > 0.5, -DIFFERENCE, DIFFERENCE)
        nearby = np.tile(genes, (len(reals), 1))
        nearby[np.arange(len(reals)), reals] += steps
        slopes = (self.violations(nearby) - point.violation) / steps
        gradient = np.zeros(len(genes))
        gradient[reals] = np.where(np.isfinite(slopes), slopes, 0)
        # Small numbers take small steps, and so do those that are moving toward a near end.
        direction = -gradient * np.where(gradient > 0, genes, 1 - genes) * (genes + 0.01)
        fall = -gradient @ direction
        newton_step = direction * point.violation / fall if fall > 0 else 0 * genes
        return (genes + STEP_LENGTHS[:, None] * newton_step).clip(0, self.space.top)

    def of_one_integer(self, start: Point) -> Point:
        """The change with the least regret for each unit of violation that it removes."""
        proposal = self.proposal
        is_other = np.arange(proposal.regrets.shape[1]) != start.genes[:, None]
        entries, options = np.nonzero(is_other & np.isfinite(proposal.regrets))
        order = np.argsort(proposal.regrets[entries, options], kind="stable")
        entries, options = entries[order], options[order]

        def changed(which: slice) -> Floats:
            follows = proposal.leaders == entries[which, None]
            return np.where(follows, proposal.values[:, options[which]].T, start.genes)

        for first in range(0, len(order), CHANGES_AT_ONCE):
            which = slice(first, first + CHANGES_AT_ONCE)
            candidates, regrets = changed(which), proposal.regrets[entries[which], options[which]]
            violations = self.violations(candidates)
            if (helpful := np.flatnonzero(violations < start.violation)).size:
                best = helpful[
                    (regrets[helpful] / (start.violation - violations[helpful])).argmin()
                ]
                return self.of_reals(Point(candidates[best], violations[best]))
        # A change may help only once the real numbers have made room for it.
        for genes in changed(slice(0 if self.space.is_discrete else CHANGES_WITH_REALS)):
            point = self.of_reals(self.least_violating(genes[None]))
            if point.violation < 0.5 * start.violation:
                return point
        return start

    def retreat(self, start: Point) -> Point:
        """Go toward the ends of the ranges, or toward random decisions, until one is allowed.
        This serves where the violation shows no direction, for example if it is only 0 or 1."""
        space, rng, best = self.space, np.random.default_rng(0), start
        aims = np.vstack([0 * space.top, space.top, varied_genes(space, rng, RANDOM_AIMS)])
        next_best_regret = np.sort(self.proposal.regrets, axis=1)[:, :2].max(axis=1)
        turn = next_best_regret.argsort().argsort() / max(space.is_integer.sum(), 1)
        for fraction in FRACTIONS:
            integers = np.where(np.minimum(turn, 0.99) < fraction, aims, start.genes)
            reals = start.genes + fraction * (aims - start.genes)
            point = self.least_violating(np.where(space.is_integer, integers, reals))
            if point.violation < best.violation:
                best = point
            if best.violation == 0:
                break
        return best
