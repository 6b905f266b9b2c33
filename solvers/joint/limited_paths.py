"""One device's cheapest plans for each amount of one resource, by dynamic programming.

Prices alone reach only the plans on the convex hull of cost against use. With penalties that come
in lumps, the best plan within a limit is often not among them.
"""

import numpy as np

from ...formulations.compiled import kernel
from ...formulations.quantities import Floats, Ints

LEVELS = 48  # of use that are told apart


@kernel
def cheapest_by_use(
    costs: Floats,
    uses: Floats,
    most: float,
    following: Ints,
    window_penalties: Floats,
    first: int,
) -> tuple[Ints, Ints]:
    """Slots × plans places and batches: a cheapest plan for each level of use up to `most`.

    `costs` and `uses` are slots × places × batches, and no use is negative.
    """
    slots, places, batches = costs.shape
    shape = slots + 1, len(following), LEVELS
    cost, used = np.full(shape, np.inf), np.zeros(shape)
    came_from, option = np.zeros(shape, np.int32), np.zeros(shape, np.int32)
    cost[0, first, 0] = 0.0
    for t in range(slots):
        for s in range(len(following)):
            for level in range(LEVELS):
                if cost[t, s, level] == np.inf:
                    continue
                for j in range(places):
                    for k in range(batches):
                        use = used[t, s, level] + uses[t, j, k]
                        if costs[t, j, k] == np.inf or use >= most:
                            continue
                        total = cost[t, s, level] + costs[t, j, k] + window_penalties[s, k]
                        at = t + 1, following[s, k], min(int(use / most * LEVELS), LEVELS - 1)
                        if total < cost[at]:
                            cost[at], used[at] = total, use
                            came_from[at], option[at] = s * LEVELS + level, j * batches + k
    reached = [level for level in range(LEVELS) if cost[slots, :, level].min() < np.inf]
    chosen = np.zeros((slots, len(reached)), np.int64)
    for plan, level in enumerate(reached):
        s = int(cost[slots, :, level].argmin())
        for t in range(slots, 0, -1):
            chosen[t - 1, plan] = option[t, s, level]
            s, level = divmod(came_from[t, s, level], LEVELS)
    return chosen // batches, chosen % batches


def _compile() -> None:
    """Compile, or load from the cache, now: `seconds` must not count it."""
    table = np.zeros((1, 1, 1))
    cheapest_by_use(table, table, 1.0, np.zeros((1, 1), np.int64), table[0], 0)


_compile()
