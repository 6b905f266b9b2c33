"""`ga` for a variant of `partial`: the family's own GA, ranked by the variant.

In that GA all devices end together and use every resource. That suits a variant which wants less
time and energy. For any other, the general GA searches the whole decision too.
"""

from typing import Any

import numpy as np

from ...formulations.families import family_of
from ...formulations.partial.evaluator import ROUNDING, simulate
from ...formulations.partial.instance import Allocation, PartialInstance
from ...formulations.quantities import Floats
from ...formulations.variants.slopes import slopes_at, spreads
from ..budget import Budget
from ..gaps import is_allowed_rank
from ..general.ga import search
from ..general.landscape import Landscape
from ..general.polishing import polished
from ..method import Answer
from ..settings import GaSettings
from .ga import breed

SERVED_BY_ENDING_TOGETHER = {"cost", "round_time", "energy"}


def run(data: PartialInstance, budget: Budget, seed: int, settings: GaSettings) -> Answer:
    family: Any = family_of(data)

    def figures_of(candidates: Allocation) -> tuple[Floats, Floats]:
        costs, violations = family.score_decisions(data, candidates)
        violations = np.maximum(violations, simulate(data, candidates).excess_above(ROUNDING))
        return costs, np.where(np.isfinite(costs), violations * (violations > ROUNDING), np.inf)

    with budget.share(0.6) as part:
        bred = breed(data, figures_of, part, seed, settings)
    landscape = Landscape(data)
    genes = landscape.space.encode(family.choices_of(data, bred.decision))
    landscape.rank(genes)
    with budget.share(0.5) as part:
        polished(landscape, genes, part, np.random.default_rng(seed))
    if not (is_allowed_rank(landscape.best_rank) and _wants_less(data, bred.decision)):
        search(landscape, budget, seed, settings)
    evaluations = bred.details["evaluations"] + landscape.evaluations
    return Answer(landscape.decision(), details={"evaluations": evaluations})


def _wants_less(data: PartialInstance, near: Allocation) -> bool:
    """Whether the variant reads only the cost, the round's time and energies, and rewards none."""
    family: Any = family_of(data)
    steps = {name: 1e-3 * size for name, size in spreads([family.quantities(data, near)]).items()}
    slopes = slopes_at(family.formulas, data, family.quantities(data, near), steps)
    changes = [*slopes.cost.values(), *(each.data for each in slopes.excess.values())]
    return slopes.cost.keys() <= SERVED_BY_ENDING_TOGETHER and all((c >= 0).all() for c in changes)
