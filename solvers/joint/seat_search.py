"""The cheapest way to seat one slot's tasks in shared cells, with a proof.

Once each cell's level of load is chosen, seating is an assignment problem. So the search
branches on levels, and bounds a set of them by paying each task for being seated (Lagrange).
"""

from typing import NamedTuple

import numpy as np

from ...formulations.quantities import Bools, Floats, Ints
from ..compiled import kernel

ROOT_STEPS, NODE_STEPS = 1000, 25
MOST_WAITING = 256
LONGEST_SORT = 64
LONGEST_INSERTION = 256
LEVELS_A_STEP = 8  # about so many of a cell's levels are worked out in a step
ASSIGN_LOOKS = 4  # effort is counted in costs looked at; an assignment takes so many for a link


class Room(NamedTuple):
    """A link joins a device to a cell in range. Links and levels are grouped by cell."""

    device: Ints  # of each link
    cell: Ints  # of each link
    first_link: Ints  # of each cell, and one more entry for the end
    links_by_device: Ints
    first_by_device: Ints
    first_level: Ints  # of each cell
    fewest: Ints  # tasks at each level
    most: Ints
    shift: Ints  # a link's cost at a level is costs[shift[level] + link]


@kernel
def assign(room: Room, costs: Floats, local: Floats, levels: Ints, seats: Ints) -> float:
    """Exact for these levels, by shortest augmenting paths. `seats` gets links, or -1 for home."""
    cells = len(levels)
    rent, free, shift = np.zeros(cells), room.most[levels], room.shift[levels]
    distance, mover = np.full(cells, np.inf), np.zeros(cells, np.int64)
    reached = np.zeros(cells, np.int64)
    seats[:] = -1
    for newcomer in range(len(local)):
        shortest, end, leaver = local[newcomer], -1, newcomer
        count = done = 0
        device, offset, link, stop = newcomer, 0.0, 0, 0
        while True:
            for e in range(room.first_by_device[device], room.first_by_device[device + 1]):
                choice = room.links_by_device[e]
                j = room.cell[choice]
                length = offset + costs[shift[j] + choice] + rent[j]
                if (
                    length < min(distance[j] - 1e-13 * abs(length), shortest)
                    and room.most[levels[j]]
                ):
                    if distance[j] == np.inf:
                        reached[count], count = j, count + 1
                    elif done and (reached[:done] == j).any():
                        continue
                    distance[j], mover[j] = length, choice
            while link < stop and seats[room.device[link]] != link:
                link += 1
            if link == stop:  # go on to the nearest cell not yet opened
                nearest = done
                for n in range(done + 1, count):
                    nearest = n if distance[reached[n]] < distance[reached[nearest]] else nearest
                if done == count or distance[reached[nearest]] >= shortest:
                    break
                j = reached[nearest]
                if free[j]:
                    shortest, end = distance[j], j
                    break
                reached[nearest], reached[done], done = reached[done], j, done + 1
                link, stop = room.first_link[j], room.first_link[j + 1]
                while seats[room.device[link]] != link:
                    link += 1
            j, device = room.cell[link], room.device[link]
            offset, link = distance[j] - costs[shift[j] + link] - rent[j], link + 1
            if offset + local[device] < shortest:
                shortest, leaver = offset + local[device], device
        for n in range(count):
            j = reached[n]
            rent[j] += max(shortest - distance[j], 0.0) if n < done else 0.0
            distance[j] = np.inf
        if end >= 0:
            free[end] -= 1
        elif leaver != newcomer:
            end, seats[leaver] = room.cell[seats[leaver]], -1
        while end >= 0:
            device = room.device[mover[end]]
            before, seats[device] = seats[device], mover[end]
            end = room.cell[before] if before >= 0 else -1
    total = 0.0
    for i in range(len(local)):
        total += local[i] if seats[i] < 0 else costs[shift[room.cell[seats[i]]] + seats[i]]
    return total


@kernel
def climb(
    room: Room, costs: Floats, local: Floats, levels: Ints, sweeps: int, trials: float
) -> tuple[float, float]:
    """Move one cell's level at a time while that helps, in at most so many trials.

    Changes `levels`. Returns their cost, and the trials that are left.
    """
    seats = np.empty(len(local), np.int64)
    best = assign(room, costs, local, levels, seats)
    for _ in range(sweeps):
        before = best
        for j in range(len(levels)):
            for move in (-1, 1):
                while (
                    trials >= 1
                    and room.first_level[j] <= levels[j] + move < room.first_level[j + 1]
                ):
                    levels[j] += move
                    trials -= 1
                    value = assign(room, costs, local, levels, seats)
                    if value > best or (value == best and move < 0):  # spare room is welcome
                        levels[j] -= move
                        break
                    best = value
        if best == before:
            break
    return best, trials


@kernel
def _fill(
    costs: Floats, paid: Floats, fewest: int, most: int, nets: Floats, who: Ints
) -> tuple[float, int]:
    """The most profitable tasks for a level: their net cost and their number. Rewrites `who`."""
    count = 0
    if most == len(paid) and fewest > LONGEST_SORT:  # relax the level to any number of tasks
        gaining = np.flatnonzero(costs < paid)
        who[: len(gaining)] = gaining
        return (costs[gaining] - paid[gaining]).sum(), len(gaining)
    if most > LONGEST_INSERTION:
        count = most
        who[:count] = np.argsort(costs - paid, kind="mergesort")[:count]
        nets[:count] = costs[who[:count]] - paid[who[:count]]
    elif most:  # insertion is quicker for a short list
        for link in range(len(paid)):
            net = costs[link] - paid[link]
            if count < most or net < nets[count - 1]:
                count = min(count + 1, most)
                n = count - 1
                while n and nets[n - 1] > net:
                    nets[n], who[n], n = nets[n - 1], who[n - 1], n - 1
                nets[n], who[n] = net, link
    while count > fewest and nets[count - 1] >= 0:
        count -= 1
    return nets[:count].sum(), count


@kernel
def _relaxed(
    room: Room,
    costs: Floats,
    local: Floats,
    pay: Floats,
    open_: Bools,
    values: Floats,
    last_pay: Floats,
    levels: Ints,
    unseated: Floats,
) -> float:
    """The bound at this pay. Rewrites each cell's best level and the subgradient.

    `values` holds a lower bound for each level. It falls by at most the rise in the pay of the
    cell's tasks, so a level far from the best is seldom worked out again.
    """
    nets, who, linked_pay = np.empty(len(local)), np.empty(len(local), np.int64), pay[room.device]
    total = pay.sum()
    unseated[:] = 1
    for j in range(len(levels)):
        first, last = room.first_link[j], room.first_link[j + 1]
        paid, risen, steepest = linked_pay[first:last], 0.0, 0.0
        for link in range(first, last):
            rise = max(linked_pay[link] - last_pay[room.device[link]], 0.0)
            risen, steepest = risen + rise, max(steepest, rise)
        best, least = -1, np.inf
        count = room.first_level[j + 1] - room.first_level[j]
        for turn in range(count):  # from the last best on, which is likely to be best again
            level = room.first_level[j] + (levels[j] - room.first_level[j] + turn) % count
            values[level] -= min(risen, steepest * room.most[level])
            if open_[level] and values[level] < least:
                own = costs[room.shift[level] + first : room.shift[level] + last]
                values[level] = _fill(own, paid, room.fewest[level], room.most[level], nets, who)[0]
                if values[level] < least:
                    best, least = level, values[level]
        levels[j], total = best, total + least
        own = costs[room.shift[best] + first : room.shift[best] + last]
        for n in range(_fill(own, paid, room.fewest[best], room.most[best], nets, who)[1]):
            unseated[room.device[first + who[n]]] -= 1
    last_pay[:] = pay
    for i in range(len(local)):
        if pay[i] >= local[i]:  # it may as well stay at home
            unseated[i] = min(unseated[i], 0)
    return total


@kernel
def _raise_bound(
    room: Room,
    costs: Floats,
    local: Floats,
    pay: Floats,
    open_: Bools,
    goal: float,
    cutoff: float,
    steps: int,
    levels: Ints,
    moments: Floats,
) -> tuple[float, float]:
    """Volume-algorithm steps on `pay`, closing levels that cannot beat the cutoff.

    Returns the bound on what stays open, and on what was closed.
    """
    values, trial_levels, last_pay = np.full(len(open_), -np.inf), levels.copy(), pay.copy()
    unseated, direction, trial = np.empty(len(pay)), np.zeros(len(pay)), pay.copy()
    bound, closed, stride, failures = -np.inf, np.inf, 0.6, 0
    moments[:] = 0
    for step in range(steps):
        value = _relaxed(room, costs, local, trial, open_, values, last_pay, trial_levels, unseated)
        if value > bound:
            bound, stride, failures = value, min(stride * 1.2, 2.0), 0
            pay[:], levels[:] = trial, trial_levels
            if bound >= cutoff:
                break
        else:
            failures += 1
            stride *= 0.6 if failures % 3 == 0 else 1.0
        weight = max(0.15, 1 / (step + 1))
        for j in range(len(levels)):
            best = trial_levels[j]
            moments[0, j] += weight * (best - moments[0, j])
            moments[1, j] += weight * (best * best - moments[1, j])
            for level in range(room.first_level[j], room.first_level[j + 1]):
                if (
                    open_[level]
                    and level != best
                    and value + values[level] - values[best] >= cutoff
                ):
                    open_[level], closed = False, min(closed, value + values[level] - values[best])
        size = 0.0
        for i in range(len(pay)):
            direction[i] += weight * (unseated[i] - direction[i])
            size += direction[i] ** 2 if direction[i] < 0 or pay[i] < local[i] else 0.0
        if size < 1e-12 or stride < 1e-5:
            break
        for i in range(len(pay)):
            trial[i] = min(pay[i] + stride * (goal - bound) / size * direction[i], local[i])
    return bound, closed


@kernel
def prove(
    room: Room,
    costs: Floats,
    local: Floats,
    pay: Floats,
    best_levels: Ints,
    tolerance: float,
    effort: float,
    trials: float,
) -> float:
    """A lower bound, within `tolerance` of the best seating unless the effort runs out.

    Improves `best_levels`, and leaves a good start for next time in `pay`. Its local searches
    together solve at most `trials` assignments.
    """
    cells, seats = len(best_levels), np.empty(len(local), np.int64)
    best, closed = assign(room, costs, local, best_levels, seats), np.inf
    levels, moments = best_levels.copy(), np.zeros((2, cells))
    pay[:] = np.minimum(pay, local)
    # Each waiting node has its parent's bound, its open levels, and the pay to start from.
    bounds, opens = (
        np.full(MOST_WAITING, -np.inf),
        np.ones((MOST_WAITING, len(room.most)), np.bool_),
    )
    pays, waiting = np.empty((MOST_WAITING, len(pay))), 1
    pays[0] = pay
    sharers = np.diff(room.first_link)
    level_work, node = np.repeat(sharers, np.diff(room.first_level)), -1
    assign_work = ASSIGN_LOOKS * (len(room.device) + len(local))
    while 0 < waiting < MOST_WAITING and (effort > 0 or node < 0):
        node += 1
        waiting -= 1
        # Depth first, but the lowest bound now and then, so that a cut-off search has gained.
        roomy = node % 4 == 0 and waiting < MOST_WAITING // 2
        n = np.argmin(bounds[: waiting + 1]) if roomy else waiting
        bound, open_, own_pay = bounds[n], opens[n].copy(), pays[n].copy()
        bounds[n], opens[n], pays[n] = bounds[waiting], opens[waiting], pays[waiting]
        if bound < best - tolerance:
            step_work = min(level_work[open_].sum(), LEVELS_A_STEP * len(room.device)) + len(local)
            steps = NODE_STEPS if node else int(min(max(effort / step_work, 2), ROOT_STEPS))
            effort -= steps * step_work
            raised, dropped = _raise_bound(
                room, costs, local, own_pay, open_, best, best - tolerance, steps, levels, moments
            )
            bound, closed = max(bound, raised), min(closed, dropped)
            if not node:
                pay[:] = own_pay
        if bound >= best - tolerance:
            closed = min(closed, bound)
            continue
        split, spread = -1, -1.0
        for j in range(cells):
            choices = np.flatnonzero(open_[room.first_level[j] : room.first_level[j + 1]])
            choices += room.first_level[j]
            levels[j] = choices[np.argmin(np.abs(choices - moments[0, j]))]
            if len(choices) > 1 and moments[1, j] - moments[0, j] ** 2 > spread:
                split, spread = j, moments[1, j] - moments[0, j] ** 2
        sweep_work = 3 * cells * assign_work
        sweeps = 2 if sweep_work < max(effort, steps * step_work) else 0
        value, trials = climb(room, costs, local, levels, 0 if node else sweeps, trials)
        if value < best:
            best, trials = climb(room, costs, local, levels, sweeps, trials)
            best_levels[:] = levels
            effort -= sweeps * sweep_work
        effort -= assign_work
        if split < 0:  # one level for each cell: the assignment has settled it
            continue
        first, last = room.first_level[split], room.first_level[split + 1]
        choices = np.flatnonzero(open_[first:last]) + first
        cut = min(max(int(moments[0, split]), choices[0]), choices[-1] - 1) + 1
        halves = ((cut, last), (first, cut))
        for side in (1, 0) if moments[0, split] < cut - 0.5 else (0, 1):  # the likelier goes on top
            bounds[waiting], opens[waiting], pays[waiting] = bound, open_, own_pay
            opens[waiting, halves[side][0] : halves[side][1]] = False
            waiting += 1
    return min(best, closed, bounds[:waiting].min() if waiting else np.inf)
