"""Crossover and mutation of schedules. Randomness comes in as uniform `draws`.

Genes are three planes of slots × devices: places, indices of batches, and the places before
the last mutation.
"""

import numpy as np

from ...formulations.compiled import kernel
from ...formulations.quantities import Bools, Floats, Ints

PLACE, BATCH, PLACE_BEFORE = range(3)
LONGEST_CHAIN = 4
DRAWS = 2 * LONGEST_CHAIN + 3
BATCH_MUTATIONS = 0.3  # of all; they touch many slots, so they come alone
REASSIGNMENTS = 0.1  # of a slot's mutations


@kernel
def take_better(a: Ints, b: Ints, a_parts: Floats, b_parts: Floats) -> None:
    """Both children get the better places of each slot, and the better batches."""
    for t in range(len(a_parts) - 1):
        better = a[PLACE, t] if a_parts[t] < b_parts[t] else b[PLACE, t]
        for i in range(len(better)):
            a[PLACE, t, i] = b[PLACE, t, i] = better[i]
            a[PLACE_BEFORE, t, i] = b[PLACE_BEFORE, t, i] = better[i]
    if a_parts[-1] < b_parts[-1]:
        b[BATCH] = a[BATCH]
    else:
        a[BATCH] = b[BATCH]


@kernel
def undo_losses(genes: Ints, before: Floats, after: Floats) -> bool:
    """Take back the mutation in each slot that it made worse. True if there was any."""
    undone = False
    for t in range(len(after) - 1):
        if after[t] > before[t] and (genes[PLACE, t] != genes[PLACE_BEFORE, t]).any():
            genes[PLACE, t], after[t], undone = genes[PLACE_BEFORE, t], before[t], True
    if undone:
        after[-1] = before[-1]
    genes[PLACE_BEFORE] = genes[PLACE]
    return undone


@kernel
def _pick(options: Bools, draw: float) -> int:
    found = np.flatnonzero(options)
    return found[int(draw * len(found))] if len(found) else -1


@kernel
def _push_along(place: Ints, costs: Floats, draws: Floats) -> None:
    """A task moves, and may push a task there to move on in turn."""
    mover = int(draws[0] * len(place))
    vacated = place[mover]
    for link in range(1 + int(draws[1] * LONGEST_CHAIN)):
        options = costs[mover] < np.inf
        options[place[mover]] = False
        target = _pick(options, draws[2 + 2 * link])
        if target < 0:
            return
        pushed = _pick(place == target, draws[3 + 2 * link])
        place[mover] = target
        if pushed < 0 or target == vacated:
            return
        mover = pushed


@kernel
def _reassign(place: Ints, costs: Floats, limits: Ints, local_cost: Floats, draws: Floats) -> None:
    """Change a few cells' capacities by one, and fill them again, most expensive tasks first.

    One more task slows a whole cell, so several tasks must leave at once. No chain does that.
    """
    cells = costs.shape[1]
    capacity = np.bincount(place, minlength=cells)
    for n in range(1 + int(3 * draws[0])):
        capacity[1 + int(draws[1 + 2 * n] * (cells - 1))] += 1 if draws[2 + 2 * n] < 0.6 else -1
    free, mover, queue = capacity.copy(), np.empty(cells, np.int64), np.empty(len(place), np.int64)
    place[:] = 0
    for newcomer in np.argsort(-local_cost):
        mover[:], queue[0], head, tail, end = -1, newcomer, 0, 1, 0
        while head < tail and not end:  # breadth first, for spare capacity
            task, head = queue[head], head + 1
            for j in range(1, cells):
                if mover[j] < 0 and 0 < capacity[j] <= limits[task, j]:
                    mover[j] = task
                    if free[j] and (not end or costs[task, j] < costs[task, end]):
                        end = j
                    for other in range(0 if free[j] else len(place)):
                        if place[other] == j:
                            queue[tail], tail = other, tail + 1
        free[end] -= 1
        while end:
            task = mover[end]
            place[task], end = end, place[task]


@kernel
def shift_batches(batch: Ints, sizes: int, draws: Floats) -> None:
    """Mutate slots × devices batches in place. Each is an index below `sizes`."""
    slots, devices = batch.shape
    t, a, b = int(draws[1] * slots), int(draws[2] * devices), int(draws[3] * devices)
    if draws[4] < 0.6:  # two devices swap their turns, which keeps every slot's total
        for s in range(t if draws[5] < 0.3 else 0, slots):
            batch[s, a], batch[s, b] = batch[s, b], batch[s, a]
    elif draws[4] < 0.9:  # one trains less, and perhaps another more
        a = _pick(batch[t] > 0, draws[2])
        if a >= 0:
            less = 1 + int(draws[5] * draws[5] * batch[t, a])
            batch[t, a] -= less
            batch[t, b] = min(batch[t, b] + (less if draws[6] < 0.5 else 0), sizes - 1)
    else:
        batch[t, a] = int(draws[5] * sizes)


@kernel
def mutate_places(
    genes: Ints,
    costs: Floats,
    limits: Ints,
    caps: Ints,
    penalty: float,
    draws: Floats,
    first: int,
    stop: int,
) -> None:
    """Mutate the places in each of the slots from `first` up to `stop`, in place."""
    for t in range(first, stop):
        if draws[t, -1] < REASSIGNMENTS:
            local_cost = costs[t, :, 0] + penalty * (caps[t] < genes[BATCH, t])
            _reassign(genes[PLACE, t], costs[t], limits[t], local_cost, draws[t])
        else:
            _push_along(genes[PLACE, t], costs[t], draws[t])


def _compile() -> None:
    """Compile, or load from the cache, now: `seconds` must not count it."""
    genes, parts, limits = np.zeros((3, 1, 1), np.int64), np.zeros(2), np.zeros((1, 1, 2), np.int64)
    draws = np.zeros((2, DRAWS))
    mutate_places(genes, limits + 0.0, limits, genes[0], 1.0, draws, 0, 0)
    shift_batches(genes[BATCH], 1, draws[-1])
    take_better(genes, genes, parts, parts)
    undo_losses(genes, parts, parts)


_compile()
