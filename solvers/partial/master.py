"""Better prices: interior-point steps on the LP that mixes each device's known plans.

Nothing here is part of the proof, since any prices give a valid bound. Devices meet only through
their cell and five global unknowns, so a Newton step takes time linear in the devices.
"""

from math import sqrt

import numpy as np

from ...formulations.quantities import Floats, Ints
from ..compiled import kernel
from . import layout as at

POOL = 12
CENTRING = 0.25
MOST_STEPS = 6
GROWTH = 4.0  # the most that one step multiplies a price by
TO_BOUNDARY = 0.95

# The unknowns of a Newton step, in the order of elimination: a device's, a cell's, the global.
_CELL, _GLOBAL, _TIMES, _SIZE = 2, 5, 7, 10
_USED = (0, 1, 2, 3, 5)  # the prices that a plan pays
# Rows of `times`: the three longest times, and the duals of their low and high ends.
_VALUE, _LOW, _HIGH = range(3)


@kernel
def _usage(plan: Floats) -> tuple[float, float, float, float, float]:
    return plan[at.TIME], plan[at.MODEL_TIME], -plan[at.BAND], plan[at.SERVER], plan[at.BAND]


@kernel
def _bill(plan: Floats, prices: Floats, own: int, cell: int) -> float:
    return (
        plan[at.TIME] * prices[own + at.TIME_PRICE]
        + plan[at.MODEL_TIME] * prices[own + at.MODEL_TIME_PRICE]
        + plan[at.BAND] * (prices[at.BAND_PRICE] - prices[cell + at.CELL_BAND_PRICE])
        + plan[at.SERVER] * prices[cell + at.SERVER_PRICE]
    )


@kernel
def _eliminate(front: Floats, first: int, last: int) -> None:
    """Gauss on the upper triangle. The matrix is quasi-definite, so it needs no pivoting."""
    for p in range(first, last):
        for r in range(p + 1, _SIZE):
            if front[p, r] != 0:
                factor = front[p, r] / front[p, p]
                for c in range(r, _SIZE + 1):
                    front[r, c] -= factor * front[p, c]


@kernel
def _pass_on(front: Floats, first: int, parent: Floats) -> None:
    for r in range(first, _SIZE):
        for c in range(r, _SIZE + 1):
            parent[r, c] += front[r, c]


@kernel
def _substitute(front: Floats, first: int, last: int, step: Floats) -> None:
    for p in range(last - 1, first - 1, -1):
        rest = front[p, _SIZE]
        for c in range(p + 1, _SIZE):
            rest -= front[p, c] * step[c]
        step[p] = rest / front[p, p]


@kernel
def _add_barrier(front: Floats, p: int, price: float, slack: float, target: float) -> None:
    if price > 0:
        front[p, p] += slack / price
        front[p, _SIZE] += target / price
    else:  # a price that this problem does not have stays at 0
        front[p, p] = 1e300


@kernel
def _add_plans(front: Floats, pool: Floats, weights: Floats, margins: Floats, target: float) -> None:
    mean, total = np.zeros(5), 0.0
    for k in range(len(weights)):
        usage, scale = _usage(pool[k]), weights[k] / margins[k]
        total += scale
        for a in range(5):
            mean[a] += scale * usage[a]
    for a in range(5):
        mean[a] /= total
        front[_USED[a], _SIZE] += mean[a]
    for k in range(len(weights)):
        usage, scale, pull = _usage(pool[k]), weights[k] / margins[k], target / margins[k]
        for a in range(5):
            front[_USED[a], _SIZE] += pull * (usage[a] - mean[a])
            for b in range(a, 5):
                front[_USED[a], _USED[b]] += scale * (usage[a] - mean[a]) * (usage[b] - mean[b])


@kernel
def _add_backhaul(front: Floats, row: Floats, band_price: float, time_price: float) -> None:
    """The cell's term in the bound, 2√(band price × pull), to second order."""
    pull = (row[at.CELL_POWER] + time_price) * row[at.BACKHAUL]
    band = sqrt(pull / band_price)
    time = row[at.BACKHAUL] / band
    front[2, _SIZE] += band
    front[4, _SIZE] += time
    front[2, 2] += band / (2 * band_price)
    front[2, 4] -= time / (2 * band_price)
    front[4, 4] += time * row[at.BACKHAUL] / (2 * pull)


@kernel
def _direction(
    cell: Ints,
    cells: Floats,
    rules: Floats,
    box: Floats,
    prices: Floats,
    slacks: Floats,
    times: Floats,
    pool: Floats,
    counts: Ints,
    weights: Floats,
    margins: Floats,
    target: float,
) -> tuple[Floats, Floats]:
    """The Newton step in the prices, and in the three longest times."""
    count, value = len(cell), times[_VALUE]
    front, top = np.empty((_SIZE, _SIZE + 1)), np.zeros((_SIZE, _SIZE + 1))
    own_rows = np.empty((count, _CELL, _SIZE + 1))
    cell_fronts = np.zeros((len(cells), _SIZE, _SIZE + 1))
    slopes = np.array([1.0, rules[at.IS_P1], rules[at.IS_P1]]) * rules[at.WEIGHT]
    for i in range(count):
        front[:] = 0
        _add_plans(front, pool[i], weights[i, : counts[i]], margins[i], target)
        for p in range(2):
            _add_barrier(front, p, prices[2 * i + p], slacks[2 * i + p], target)
            front[p, _TIMES + p] = 1
            front[p, _SIZE] -= value[p]
            slopes[p] -= prices[2 * i + p]
        _eliminate(front, 0, _CELL)
        own_rows[i] = front[:_CELL]
        _pass_on(front, _CELL, cell_fronts[cell[i]])
    for j in range(len(cells)):
        here, first = cell_fronts[j], 2 * count + 3 * j
        for p in range(3):
            _add_barrier(here, _CELL + p, prices[first + p], slacks[first + p], target)
        here[_CELL + at.SERVER_PRICE, _SIZE] -= rules[at.SERVER_TOTAL]
        if prices[first + at.CELL_BAND_PRICE] > 0:
            _add_backhaul(here, cells[j], prices[first], prices[first + at.BACKHAUL_PRICE])
            here[4, _TIMES + 2] = 1
            here[4, _SIZE] -= value[2]
            slopes[2] -= prices[first + at.BACKHAUL_PRICE]
        _eliminate(here, _CELL, _GLOBAL)
        _pass_on(here, _GLOBAL, top)
    for p in range(2):
        _add_barrier(top, _GLOBAL + p, prices[p - 2], slacks[p - 2], target)
        top[_GLOBAL + 1, _TIMES + p] -= 1
        slopes[p] += prices[at.LIMIT_PRICE]
    top[_GLOBAL, _SIZE] -= rules[at.BAND_TOTAL]
    top[_GLOBAL + 1, _SIZE] += value[0] + value[1] - rules[at.ROUND_LIMIT]
    for k in range(3):
        above, below = value[k] - box[k, 0], box[k, 1] - value[k]
        top[_TIMES + k, _TIMES + k] -= times[_LOW, k] / above + times[_HIGH, k] / below
        top[_TIMES + k, _SIZE] += slopes[k] - target / above + target / below
    _eliminate(top, _GLOBAL, _SIZE)

    step, change = np.zeros(_SIZE), np.empty(len(prices))
    _substitute(top, _GLOBAL, _SIZE, step)
    change[-2:] = step[_GLOBAL:_TIMES]
    for j in range(len(cells)):
        _substitute(cell_fronts[j], _CELL, _GLOBAL, step)
        change[2 * count + 3 * j : 2 * count + 3 * j + 3] = step[_CELL:_GLOBAL]
    for i in range(count):
        for p in range(3):
            step[_CELL + p] = change[2 * count + 3 * cell[i] + p]
        _substitute(own_rows[i], 0, _CELL, step)
        change[2 * i], change[2 * i + 1] = step[0], step[1]
    return np.where(prices > 0, change, 0.0), step[_TIMES:]


@kernel
def _shortened(length: float, value: float, change: float) -> float:
    """The step length that keeps a positive value positive."""
    return -TO_BOUNDARY * value / change if length * change < -TO_BOUNDARY * value else length


@kernel
def _take_step(
    cell: Ints,
    box: Floats,
    prices: Floats,
    slacks: Floats,
    times: Floats,
    pool: Floats,
    counts: Ints,
    weights: Floats,
    margins: Floats,
    target: float,
    change: Floats,
    time_change: Floats,
) -> tuple[float, float]:
    """Move as far as positivity allows. Returns the primal and the dual step length."""
    primal = dual = 1.0
    more_weight, more_margin = np.zeros_like(weights), np.zeros_like(margins)
    for i in range(len(cell)):
        level, total = 1.0, 0.0
        for k in range(counts[i]):
            more_margin[i, k] = _bill(pool[i, k], change, 2 * i, 2 * len(cell) + 3 * cell[i])
            level += (weights[i, k] * more_margin[i, k] - target) / margins[i, k]
            total += weights[i, k] / margins[i, k]
        for k in range(counts[i]):
            more_margin[i, k] -= level / total
            moved = margins[i, k] + more_margin[i, k]
            more_weight[i, k] = (target - weights[i, k] * moved) / margins[i, k]
            primal = _shortened(primal, weights[i, k], more_weight[i, k])
            dual = _shortened(dual, margins[i, k], more_margin[i, k])
    more_slack, more_time = np.zeros_like(slacks), np.empty_like(times)
    for r in range(len(prices)):
        if prices[r] > 0:
            more_slack[r] = (target - slacks[r] * (prices[r] + change[r])) / prices[r]
            primal = _shortened(primal, slacks[r], more_slack[r])
            dual = _shortened(_shortened(dual, prices[r], change[r]), GROWTH * prices[r], -change[r])
    for k in range(3):
        for end, sign in ((_LOW, 1.0), (_HIGH, -1.0)):
            room, move = sign * (times[_VALUE, k] - box[k, end - _LOW]), sign * time_change[k]
            more_time[end, k] = (target - times[end, k] * (room + move)) / room
            primal = _shortened(primal, room, move)
            dual = _shortened(dual, times[end, k], more_time[end, k])
    weights += primal * more_weight
    slacks += primal * more_slack
    times[_VALUE] += primal * time_change
    margins += dual * more_margin
    prices += dual * change
    times[_LOW:] += dual * more_time[_LOW:]
    return primal, dual


@kernel
def _admit(
    cell: Ints,
    prices: Floats,
    pool: Floats,
    counts: Ints,
    weights: Floats,
    margins: Floats,
    plans: Floats,
    target: float,
) -> None:
    """Add each new plan that beats its device's known ones, in place of the least used."""
    for i in range(len(cell)):
        own, shared, slot = 2 * i, 2 * len(cell) + 3 * cell[i], counts[i]
        if slot == 0:
            pool[i, 0], counts[i], weights[i, 0], margins[i, 0] = plans[i], 1, 1.0, target
            continue
        best = np.argmin(margins[i, :slot])
        saving = pool[i, best, at.COST] + _bill(pool[i, best], prices, own, shared)
        saving -= plans[i, at.COST] + _bill(plans[i], prices, own, shared)
        if not saving > 1e-3 * target:
            continue
        floor = margins[i, best]
        margins[i] += saving
        if slot == POOL:
            slot = np.argmin(weights[i])
        counts[i] = max(counts[i], slot + 1)
        pool[i, slot], margins[i, slot] = plans[i], floor
        weights[i, slot] = min(target / floor, 1.0)


@kernel
def improve_prices(
    cell: Ints,
    cells: Floats,
    rules: Floats,
    box: Floats,
    prices: Floats,
    slacks: Floats,
    times: Floats,
    pool: Floats,
    counts: Ints,
    weights: Floats,
    margins: Floats,
    plans: Floats,
    distance: float,
    mean: Floats,
) -> tuple[float, bool]:
    """Learn from `plans`, and move the prices. `distance` is roughly the bound's shortfall.

    Rewrites `mean`, each device's mixed plan. Returns the mixture's cost, and whether the
    mixture keeps the shared limits.
    """
    target = CENTRING * distance / (counts.sum() + len(cell) + (prices > 0).sum() + 6)
    if counts[0] == 0:
        times[_VALUE] = np.minimum(np.sqrt(box[:, 1] * box[:, 0]), 2 * box[:, 0])
        times[_VALUE] = np.where(box[:, 0] > 0, times[_VALUE], box[:, 1] / 2)
        times[_LOW] = target / (times[_VALUE] - box[:, 0])
        times[_HIGH] = target / (box[:, 1] - times[_VALUE])
        slacks[:] = np.where(prices > 0, target / prices, 0.0)
    _admit(cell, prices, pool, counts, weights, margins, plans, target)
    unmet = 1.0
    for _ in range(MOST_STEPS):
        change, time_change = _direction(
            cell, cells, rules, box, prices, slacks, times, pool, counts, weights, margins, target
        )
        if not np.isfinite(change.sum() + time_change.sum()):
            break
        primal, dual = _take_step(
            cell, box, prices, slacks, times, pool, counts, weights, margins, target, change, time_change
        )
        unmet *= 1 - primal
        if unmet < 1e-3 and dual > 0.6:
            break
    value, cell_band = times[_VALUE], np.zeros(len(cells))
    mean[:] = 0
    for i in range(len(cell)):
        total = weights[i, : counts[i]].sum()
        for k in range(counts[i]):
            for c in range(at.PLAN_SIZE):
                mean[i, c] += weights[i, k] / total * pool[i, k, c]
        cell_band[cell[i]] += mean[i, at.BAND]
    cost = mean[:, at.COST].sum() + rules[at.WEIGHT] * value[0]
    if rules[at.IS_P1]:
        backhaul = cells[:, at.BACKHAUL] / cell_band
        cost += rules[at.WEIGHT] * (value[1] + backhaul.max())
        cost += (cells[:, at.CELL_POWER] * backhaul).sum()
    return cost, unmet < 1e-3
