"""`ga` for a variant of `joint`: the same operators, from a start that prices the variant.

Schedules are ranked by the variant's own functions, with allowed ones first. The term of each
slot, which crossover and mutation go by, is its cost at the prices that the start has found.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ...formulations.families import family_of
from ...formulations.joint.evaluator import search_penalty, simulate
from ...formulations.joint.instance import JointInstance, Schedule
from ...formulations.joint.variant_quantities import hard_faults, quantities_of
from ...formulations.quantities import Floats, Ints
from ...formulations.variants.formulas import TOLERANCE
from ..budget import Budget
from ..evolution import seeded
from ..gaps import rank_of, ranking_costs
from ..general.landscape import Landscape, SearchOver
from ..general.tabu import tabu_search
from ..method import Answer
from ..settings import GaSettings
from .clock import OutOfTimeError, run_policy_within
from .cost_tables import CostTables
from .ga import breed, mutation_hints
from .ga_operators import BATCH, PLACE
from .greedy import greedy_policy
from .variant_descent import Descent, Point
from .windows import TooLargeError

START_SHARE = 0.8  # of the time
FEW_TASKS, TABU_MOVES = 30, 150


def run(data: JointInstance, budget: Budget, seed: int, settings: GaSettings) -> Answer:
    start = run_policy_within(data, greedy_policy, budget)
    try:
        hints = mutation_hints(CostTables.with_fastest_uploads(data, search_penalty(data)), budget)
        descent = Descent(data, start.place, data.batch_for(start.batch), hints, budget)
    except OutOfTimeError:
        return Answer(start, details={"evaluations": 0})

    def improve(genes: Ints, is_repeat: bool) -> Ints:
        if not is_repeat:
            with suppress(OutOfTimeError, TooLargeError):
                descent.polish(descent.point(genes[PLACE].copy(), genes[BATCH].copy()), rng)
        return genes if is_repeat else _genes_of(descent.now)

    with seeded(seed) as rng:
        with suppress(OutOfTimeError, TooLargeError), budget.share(START_SHARE) as descent.budget:
            descent.search(rng)
        budget.cut_short |= descent.budget.cut_short
        descent.budget, judge = budget, _Judge(descent)
        hints, first = descent.hints(judge.prices), _genes_of(descent.best)
        evaluations = breed(data, first, judge.terms_of, hints, settings, budget, rng, improve)[1]
    schedule: Any = Schedule(judge.best[PLACE], data.batch_sizes[judge.best[BATCH]])
    family = family_of(data)
    if data.slots * data.devices <= FEW_TASKS or not family.score(data, schedule).allowed:
        # Prices are a poor guide here, so operators that need none go on.
        landscape = Landscape(data, budget)
        with suppress(SearchOver):
            genes = landscape.space.encode(family.choices_of(data, schedule))
            landscape.rank(genes)
            tabu_search(landscape, genes, rng, min(settings.patience, TABU_MOVES))
        schedule = min(schedule, landscape.decision(), key=lambda s: rank_of(family.score(data, s)))
        evaluations += landscape.evaluations
    return Answer(schedule, details={"evaluations": evaluations})


def _genes_of(point: Point) -> Ints:
    return np.array([point.place, point.batch, point.place])


class _Judge:
    """Scores genes by the variant, and keeps the best that it has seen."""

    def __init__(self, descent: Descent) -> None:
        self.descent, self.prices = descent, descent.prices()
        self.best, self.best_rank = _genes_of(descent.best), np.inf

    def terms_of(self, genes: Ints) -> Floats:
        """They sum to the variant's cost, and to far more if a constraint is broken."""
        descent, data = self.descent, self.descent.data
        family: Any = family_of(data)
        place, samples = genes[:, PLACE], data.batch_sizes[genes[:, BATCH]]
        outcome = simulate(data, place, samples)
        verdicts = family.verdicts(data, quantities_of(data, place, samples, outcome))
        costs = np.array([verdict.cost for verdict in verdicts])
        violations = hard_faults(data, outcome).sum(axis=(1, 2)) + [v.violation for v in verdicts]
        ranks = ranking_costs(costs, violations, TOLERANCE)
        if ranks.min() < self.best_rank:
            self.best, self.best_rank = genes[ranks.argmin()].copy(), ranks.min()
        totals = costs + descent.hard * (violations > TOLERANCE) * (1 + violations.clip(0, 1e6))
        untrained = replace(outcome, training_energy=0 * outcome.training_energy)
        slots = descent.task_costs(self.prices, place, 0 * samples, untrained).sum(axis=2)
        return np.column_stack([slots, totals - slots.sum(axis=1)])
