"""Tabu search among integers, which the GA uses to leave a local optimum.

Under a tight constraint, the way from one good decision to the next often leads through decisions
that are not allowed. So the search pays a price for violation, which rises while it is outside
and falls while it is inside (strategic oscillation).
"""

import numpy as np

from ...formulations.quantities import Floats
from .landscape import Landscape
from .neighbours import changed, single_changes

PRICE_STEP = 1.05


def tabu_search(landscape: Landscape, genes: Floats, rng: np.random.Generator, moves: int) -> None:
    """The landscape remembers the best allowed decision on the way."""
    space, price = landscape.space, None
    free_from = np.zeros(space.size, int)  # the move from which a gene may change again
    longest_ban = int(np.clip(np.count_nonzero(space.top) // 4, 1, 10))
    for move in range(moves):
        positions, values = single_changes(space, genes)
        allowed = rng.permutation(np.flatnonzero(free_from[positions] <= move))
        tried = allowed[: landscape.rows_at_once]
        if not tried.size:
            return
        rows = changed(genes, positions[tried], values[tried])
        costs, violations = landscape.figures(rows)
        violations = np.where(violations > landscape.tolerance, violations.clip(None, 1e100), 0)
        price = price or _first_price(costs, violations)
        best = int(np.argmin(costs + (price or 0) * violations))
        genes = rows[best]
        free_from[positions[tried[best]]] = move + 2 + rng.integers(longest_ban)
        if price:
            price *= PRICE_STEP if violations[best] else 1 / PRICE_STEP


def _first_price(costs: Floats, violations: Floats) -> float | None:
    """One at which a typical violation is worth a typical change of the cost."""
    costs, violations = costs[np.isfinite(costs)], violations[violations > 0]
    if not (costs.size and violations.size):
        return None
    return float((costs.std() or 1) / np.median(violations))
