"""Makes a solver's point acceptable to the evaluator.

A solver keeps constraints only to its tolerance, and may put a share at exactly 0, where a
formula is 0/0. A very small step toward a safe point mends both at almost no cost.
"""

from contextlib import suppress

import numpy as np

from ...formulations.base import Decision, Instance
from ...formulations.families import family_of
from ..budget import Budget
from ..gaps import is_allowed_rank
from .landscape import Landscape, SearchOver
from .polishing import polished
from .sampling import varied_genes

SAFE_POINTS = 24
STEPS = 10.0 ** np.arange(-12, -2)


def repaired(instance: Instance, decision: Decision, allowed: Decision | None = None) -> Decision:
    """The best decision near this one, with the same integers. `allowed` may show the way."""
    family = family_of(instance).without_completion()
    landscape, rng = Landscape(instance, family=family), np.random.default_rng(0)
    space = landscape.space
    if space.is_discrete:
        return decision
    genes = space.encode(family.choices_of(instance, decision))
    if is_allowed_rank(landscape.rank(genes)):
        return decision
    aims = [*varied_genes(space, rng, SAFE_POINTS), 0 * genes, np.ones_like(genes)]
    aims.append(genes + 0.5 * (genes == 0))  # moves only what is exactly 0
    if allowed is not None:
        aims.append(space.encode(family.choices_of(instance, allowed)))
    moves = np.where(space.is_integer, 0, np.array(aims) - genes)
    candidates = (genes + STEPS[:, None, None] * moves).reshape(-1, space.size)
    nearest = candidates[landscape.ranks(candidates).argmin()]
    landscape.budget = Budget(time_limit=0.5)
    with suppress(SearchOver):
        polished(landscape, nearest, rng, steps=40)
    return landscape.decision() if is_allowed_rank(landscape.best_rank) else decision
