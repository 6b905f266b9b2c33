"""Moves an agent's decision back inside the hard constraints, if it breaks one.

It asks the evaluator only how large the violation is. It never compares costs, so the quality of
the decision is still the agent's own.
"""

from dataclasses import dataclass

import numpy as np

from ...formulations.base import Instance
from ...formulations.families import family_of
from ...formulations.quantities import Floats, Ints
from ...formulations.spaces import DecisionSpace
from ...solvers.general.landscape import SEARCH_TOLERANCE
from ...solvers.general.sampling import varied_genes

ROUNDS = 20  # and one more for each integer
DIFFERENCE = 1e-6
STEP_LENGTHS = np.array([0.1, 0.3, 0.6, 1.001, 1.02, 1.1, 1.3, 1.6, 2, 3, 5])  # in Newton steps
CHANGES_AT_ONCE = 128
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


def repaired(instance: Instance, space: DecisionSpace, proposal: Proposal) -> Floats:
    """The genes of an allowed decision near the proposal, or else of the nearest to allowed."""
    repair = _Repair(instance, space, proposal)
    for _ in range(ROUNDS + int(space.is_integer.sum())):
        if repair.violation == 0:
            break
        if not (repair.move_reals() or repair.change_an_integer()):
            break
    if repair.violation > 0:
        repair.retreat()
    return repair.genes


class _Repair:
    """Each move keeps its result, and returns True, only if the violation falls."""

    def __init__(self, instance: Instance, space: DecisionSpace, proposal: Proposal) -> None:
        self.instance, self.space, self.proposal = instance, space, proposal
        self.family, self.genes = family_of(instance), proposal.genes
        self.violation = self.violations(self.genes[None])[0]

    def violations(self, genes: Floats) -> Floats:
        """0 for an allowed decision, and infinite for one that has no cost."""
        costs, violations = self.family.score_stack(self.instance, self.space.decode(genes))
        return np.where(
            violations > SEARCH_TOLERANCE, violations, np.where(costs < np.inf, 0, np.inf)
        )

    def move_reals(self) -> bool:
        """A Newton step toward a violation of 0, along its gradient by finite differences."""
        reals = np.flatnonzero(~self.space.is_integer)
        if not reals.size or self.violation == np.inf:
            return False
        genes = self.genes.copy()
        for group in self.space.share_groups:
            genes[group] /= max(genes[group].sum(), 1)
        steps = np.where(genes[reals] > 0.5, -DIFFERENCE, DIFFERENCE)
        nearby = np.tile(genes, (len(reals), 1))
        nearby[np.arange(len(reals)), reals] += steps
        gradient = np.zeros(len(genes))
        gradient[reals] = np.nan_to_num(
            (self.violations(nearby) - self.violation) / steps, posinf=0, neginf=0
        )
        # Each number moves in proportion to the room that it has in that direction.
        direction = -gradient * np.where(gradient > 0, genes, 1 - genes) * (genes + 0.01)
        if (fall := -gradient @ direction) <= 0:
            return False
        moves = STEP_LENGTHS[:, None] * direction * self.violation / fall
        candidates = (genes + moves).clip(0, self.space.top)
        violations = self.violations(candidates)
        best = violations.argmin()  # of the allowed ones, this is the shortest step
        is_progress = violations[best] < 0.9 * self.violation or not self.space.is_integer.any()
        return is_progress and self.accept(candidates[best], violations[best])

    def change_an_integer(self) -> bool:
        """The change with the least regret for each unit of violation that it removes."""
        proposal, present = self.proposal, self.genes.astype(np.int64)
        is_other = np.arange(proposal.regrets.shape[1]) != present[:, None]
        entries, options = np.nonzero(is_other & np.isfinite(proposal.regrets))
        regrets = proposal.regrets[entries, options]
        order = np.argsort(regrets, kind="stable")
        for start in range(0, len(order), CHANGES_AT_ONCE):
            tried = order[start : start + CHANGES_AT_ONCE]
            follows = proposal.leaders == entries[tried, None]
            candidates = np.where(follows, proposal.values[:, options[tried]].T, self.genes)
            violations = self.violations(candidates)
            if (helps := np.flatnonzero(violations < self.violation)).size:
                best = helps[
                    (regrets[tried][helps] / (self.violation - violations[helps])).argmin()
                ]
                return self.accept(candidates[best], violations[best])
        return False

    def retreat(self) -> None:
        """Go toward the ends of the ranges, or toward random decisions, until one is allowed.
        This serves where the violation shows no direction, for example if it is only 0 or 1."""
        space, rng = self.space, np.random.default_rng(0)
        aims = np.vstack([0 * space.top, space.top, varied_genes(space, rng, RANDOM_AIMS)])
        least_regret = np.sort(self.proposal.regrets, axis=1)[:, :2].max(axis=1)
        turn = least_regret.argsort().argsort() / max(space.is_integer.sum(), 1)
        start = self.genes
        for fraction in FRACTIONS:
            integers = np.where(turn < fraction, aims, start)
            candidates = np.where(space.is_integer, integers, start + fraction * (aims - start))
            violations = self.violations(candidates)
            self.accept(candidates[violations.argmin()], violations.min())
            if self.violation == 0:
                return

    def accept(self, genes: Floats, violation: float) -> bool:
        if violation >= self.violation:
            return False
        self.genes, self.violation = genes, violation
        return True
