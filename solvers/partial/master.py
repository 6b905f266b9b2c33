"""Better multipliers: interior-point steps on the LP that mixes each device's known columns.

Nothing here is part of the proof, since any multipliers give a valid bound. Devices meet only
through their cell and five global unknowns, so a Newton step takes time linear in the devices.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from ...formulations.compiled import kernel
from ...formulations.quantities import Floats, Ints
from . import layout as at

POOL = 12
CENTRING = 0.25
MOST_STEPS = 16
REACH = 3.0  # a multiplier moves by at most this factor a round, unless it was held back before
TO_BOUNDARY = 0.95

# The unknowns of a Newton step, in the order of elimination: a device's, a cell's, the global.
_CELL, _GLOBAL, _TIMES, _SIZE = 2, 5, 7, 10
_USED = (0, 1, 2, 3, 5)  # the multipliers that apply to a column
# Rows of `times` and `trust_region`, for unknowns in a range: its ends, and their duals.
_LOW, _HIGH, _LOW_DUAL, _HIGH_DUAL, VALUE = range(5)


class Master(NamedTuple):
    """The problem's arrays, and the interior point."""

    cell: Ints
    cells: Floats
    rules: Floats
    trust_region: Floats  # the multipliers, each in its range
    times: Floats  # the three longest times, likewise
    pool: Floats  # devices × POOL columns
    counts: Ints  # of each device's columns
    weights: Floats  # of each column in its device's mixture
    margins: Floats  # each column's reduced cost


@kernel
def _usage(column: Floats) -> tuple[float, float, float, float, float]:
    return (
        column[at.TIME],
        column[at.MODEL_TIME],
        -column[at.BAND],
        column[at.SERVER],
        column[at.BAND],
    )


@kernel
def _usage_cost(column: Floats, multipliers: Floats, own: int, cell: int) -> float:
    return (
        column[at.TIME] * multipliers[own + at.TIME_MULTIPLIER]
        + column[at.MODEL_TIME] * multipliers[own + at.MODEL_TIME_MULTIPLIER]
        + column[at.BAND]
        * (multipliers[at.BAND_MULTIPLIER] - multipliers[cell + at.CELL_BAND_MULTIPLIER])
        + column[at.SERVER] * multipliers[cell + at.SERVER_MULTIPLIER]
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
def _add_range(front: Floats, p: int, ranged: Floats, r: int, sign: float, target: float) -> None:
    """The barriers at both ends of a range. `sign` is 1 for a multiplier and -1 for a time."""
    above, below = ranged[VALUE, r] - ranged[_LOW, r], ranged[_HIGH, r] - ranged[VALUE, r]
    if above > 0:
        front[p, p] += sign * (ranged[_LOW_DUAL, r] / above + ranged[_HIGH_DUAL, r] / below)
        front[p, _SIZE] += sign * (target / above - target / below)
    else:  # a multiplier that this problem does not have stays at 0
        front[p, p] = sign * 1e300


@kernel
def _add_columns(
    front: Floats, pool: Floats, weights: Floats, margins: Floats, target: float
) -> None:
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
def _add_backhaul(
    front: Floats, row: Floats, band_multiplier: float, time_multiplier: float
) -> None:
    """The cell's term in the bound, 2√(band multiplier × pull), to second order."""
    pull = (row[at.CELL_POWER] + time_multiplier) * row[at.BACKHAUL]
    band = sqrt(pull / band_multiplier)
    time = row[at.BACKHAUL] / band
    front[2, _SIZE] += band
    front[4, _SIZE] += time
    front[2, 2] += band / (2 * band_multiplier)
    front[2, 4] -= time / (2 * band_multiplier)
    front[4, 4] += time * row[at.BACKHAUL] / (2 * pull)


@kernel
def _direction(lp: Master, target: float) -> tuple[Floats, Floats]:
    """The Newton step in the multipliers, and in the three longest times."""
    cell, cells, rules, trust_region, times, pool, counts, weights, margins = lp
    count, value, multipliers = len(cell), times[VALUE], trust_region[VALUE]
    front, top = np.empty((_SIZE, _SIZE + 1)), np.zeros((_SIZE, _SIZE + 1))
    own_rows = np.empty((count, _CELL, _SIZE + 1))
    cell_fronts = np.zeros((len(cells), _SIZE, _SIZE + 1))
    slopes = np.array([1.0, rules[at.IS_P1], rules[at.IS_P1]]) * rules[at.WEIGHT]
    for i in range(count):
        front[:] = 0
        _add_columns(front, pool[i], weights[i, : counts[i]], margins[i], target)
        for p in range(2):
            _add_range(front, p, trust_region, 2 * i + p, 1.0, target)
            front[p, _TIMES + p] = 1
            front[p, _SIZE] -= value[p]
            slopes[p] -= multipliers[2 * i + p]
        _eliminate(front, 0, _CELL)
        own_rows[i] = front[:_CELL]
        _pass_on(front, _CELL, cell_fronts[cell[i]])
    for j in range(len(cells)):
        here, first = cell_fronts[j], 2 * count + 3 * j
        for p in range(3):
            _add_range(here, _CELL + p, trust_region, first + p, 1.0, target)
        here[_CELL + at.SERVER_MULTIPLIER, _SIZE] -= rules[at.SERVER_TOTAL]
        if multipliers[first + at.CELL_BAND_MULTIPLIER] > 0:
            _add_backhaul(
                here, cells[j], multipliers[first], multipliers[first + at.BACKHAUL_MULTIPLIER]
            )
            here[4, _TIMES + 2] = 1
            here[4, _SIZE] -= value[2]
            slopes[2] -= multipliers[first + at.BACKHAUL_MULTIPLIER]
        _eliminate(here, _CELL, _GLOBAL)
        _pass_on(here, _GLOBAL, top)
    for p in range(2):
        _add_range(top, _GLOBAL + p, trust_region, p - 2, 1.0, target)
        top[_GLOBAL + 1, _TIMES + p] -= 1
        slopes[p] += multipliers[at.LIMIT_MULTIPLIER]
    top[_GLOBAL, _SIZE] -= rules[at.BAND_TOTAL]
    top[_GLOBAL + 1, _SIZE] += value[0] + value[1] - rules[at.ROUND_LIMIT]
    for k in range(3):
        _add_range(top, _TIMES + k, times, k, -1.0, target)
        top[_TIMES + k, _SIZE] += slopes[k]
    _eliminate(top, _GLOBAL, _SIZE)

    step, change = np.zeros(_SIZE), np.empty(len(multipliers))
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
    return np.where(multipliers > 0, change, 0.0), step[_TIMES:]


@kernel
def _shortened(length: float, value: float, change: float) -> float:
    """The step length that keeps a positive value positive."""
    return -TO_BOUNDARY * value / change if length * change < -TO_BOUNDARY * value else length


@kernel
def _range_step(
    ranged: Floats, change: Floats, target: float, dual_length: float, length: float
) -> tuple[Floats, float, float]:
    """The change in the duals of both ends, and the step lengths that the range allows."""
    more = np.zeros((2, len(change)))
    for r in range(len(change)):
        for end, sign in ((_LOW, 1.0), (_HIGH, -1.0)):
            room, move = sign * (ranged[VALUE, r] - ranged[end, r]), sign * change[r]
            if room > 0:
                more[end, r] = (target - ranged[_LOW_DUAL + end, r] * (room + move)) / room
                length = _shortened(length, room, move)
                dual_length = _shortened(dual_length, ranged[_LOW_DUAL + end, r], more[end, r])
    return more, dual_length, length


@kernel
def _centre(ranged: Floats, r: int, target: float) -> None:
    ranged[_LOW_DUAL, r] = target / (ranged[VALUE, r] - ranged[_LOW, r])
    ranged[_HIGH_DUAL, r] = target / (ranged[_HIGH, r] - ranged[VALUE, r])


@kernel
def _move_trust_region(trust_region: Floats, target: float, first_round: bool) -> None:
    """A few columns say little about distant multipliers, so each stays near its last value."""
    for r in np.flatnonzero(trust_region[VALUE]):
        multiplier, slack = trust_region[VALUE, r], trust_region[_LOW_DUAL, r]
        held = not first_round and multiplier > 0.9 * trust_region[_HIGH, r]
        trust_region[_LOW, r] = multiplier / REACH
        trust_region[_HIGH, r] = multiplier * (REACH**2 if held else REACH)
        _centre(trust_region, r, target)
        if not first_round:
            trust_region[_LOW_DUAL, r] = slack


@kernel
def _take_step(
    lp: Master, target: float, change: Floats, time_change: Floats
) -> tuple[float, float]:
    """Move as far as positivity allows. Returns the primal and the dual step length."""
    cell, _, _, trust_region, times, pool, counts, weights, margins = lp
    primal = dual = 1.0
    more_weight, more_margin = np.zeros_like(weights), np.zeros_like(margins)
    for i in range(len(cell)):
        level, total = 1.0, 0.0
        for k in range(counts[i]):
            more_margin[i, k] = _usage_cost(pool[i, k], change, 2 * i, 2 * len(cell) + 3 * cell[i])
            level += (weights[i, k] * more_margin[i, k] - target) / margins[i, k]
            total += weights[i, k] / margins[i, k]
        for k in range(counts[i]):
            more_margin[i, k] -= level / total
            moved = margins[i, k] + more_margin[i, k]
            more_weight[i, k] = (target - weights[i, k] * moved) / margins[i, k]
            primal = _shortened(primal, weights[i, k], more_weight[i, k])
            dual = _shortened(dual, margins[i, k], more_margin[i, k])
    more_slack, primal, dual = _range_step(trust_region, change, target, primal, dual)
    more_dual, dual, primal = _range_step(times, time_change, target, dual, primal)
    weights += primal * more_weight
    trust_region[_LOW_DUAL:VALUE] += primal * more_slack
    times[VALUE] += primal * time_change
    margins += dual * more_margin
    trust_region[VALUE] += dual * change
    times[_LOW_DUAL:VALUE] += dual * more_dual
    return primal, dual


@kernel
def _most_redundant(pool: Floats, weights: Floats, multipliers: Floats, own: int, cell: int) -> int:
    """Little used and close to another. A distant column keeps a multiplier from straying."""
    worth = np.full(POOL, np.inf)
    for a in range(POOL):
        for b in range(a):
            apart = abs(pool[a, at.BAND] - pool[b, at.BAND]) * multipliers[at.BAND_MULTIPLIER]
            apart += (
                abs(pool[a, at.SERVER] - pool[b, at.SERVER])
                * multipliers[cell + at.SERVER_MULTIPLIER]
            )
            for p in range(2):
                apart += abs(pool[a, at.TIME + p] - pool[b, at.TIME + p]) * multipliers[own + p]
            worth[a] = min(worth[a], weights[a] * apart)
            worth[b] = min(worth[b], weights[b] * apart)
    return int(np.argmin(worth))


@kernel
def _admit(lp: Master, columns: Floats, target: float) -> None:
    """Add each new column that beats its device's known ones, in place of the most redundant."""
    cell, _, _, trust_region, _, pool, counts, weights, margins = lp
    multipliers = trust_region[VALUE]
    for i in range(len(cell)):
        own, shared, slot = 2 * i, 2 * len(cell) + 3 * cell[i], counts[i]
        if not weights[i, 0]:  # the first round: start from the inherited columns and the new one
            pool[i, min(slot, POOL - 1)], counts[i] = columns[i], min(slot + 1, POOL)
            known = margins[i, : counts[i]]
            for k in range(counts[i]):
                known[k] = pool[i, k, at.COST] + _usage_cost(pool[i, k], multipliers, own, shared)
            known += target * counts[i] - known.min()
            weights[i, : counts[i]] = 1 / known / (1 / known).sum()
            continue
        best = np.argmin(margins[i, :slot])
        saving = pool[i, best, at.COST] + _usage_cost(pool[i, best], multipliers, own, shared)
        saving -= columns[i, at.COST] + _usage_cost(columns[i], multipliers, own, shared)
        if not saving > 1e-3 * target:
            continue
        lower = margins[i, best]
        margins[i] += saving
        if slot == POOL:
            slot = _most_redundant(pool[i], weights[i], multipliers, own, shared)
        counts[i] = max(counts[i], slot + 1)
        pool[i, slot], margins[i, slot] = columns[i], lower
        weights[i, slot] = min(target / lower, 1.0)


@kernel
def _mixture_cost(
    cell: Ints, cells: Floats, rules: Floats, multipliers: Floats, times: Floats, mean: Floats
) -> float:
    """With any limit that the mixture breaks charged at twice its multiplier."""
    band, server = np.zeros(len(cells)), np.zeros(len(cells))
    broken = multipliers[at.LIMIT_MULTIPLIER] * max(times[0] + times[1] - rules[at.ROUND_LIMIT], 0)
    for i in range(len(cell)):
        band[cell[i]] += mean[i, at.BAND]
        server[cell[i]] += mean[i, at.SERVER]
        for p in range(2):
            broken += multipliers[2 * i + p] * max(mean[i, at.TIME + p] - times[p], 0)
    broken += multipliers[at.BAND_MULTIPLIER] * max(band.sum() - rules[at.BAND_TOTAL], 0)
    server_multipliers = multipliers[2 * len(cell) + at.SERVER_MULTIPLIER : -2 : 3]
    broken += (server_multipliers * np.maximum(server - rules[at.SERVER_TOTAL], 0)).sum()
    cost = mean[:, at.COST].sum() + rules[at.WEIGHT] * times[0] + 2 * broken
    if rules[at.IS_P1]:
        backhaul = cells[:, at.BACKHAUL] / band
        cost += rules[at.WEIGHT] * (times[1] + backhaul.max())
        cost += (cells[:, at.CELL_POWER] * backhaul).sum()
    return cost


@kernel
def improve_multipliers(
    lp: Master, columns: Floats, distance: float, mean: Floats
) -> tuple[float, bool]:
    """Learn from `columns`, and move the multipliers. `distance` is roughly the bound's shortfall.

    Rewrites `mean`, each device's mixed column. Returns the mixture's cost, and whether the
    multipliers have settled inside their trust region.
    """
    cell, cells, rules, trust_region, times, pool, counts, weights, _ = lp
    multipliers, first_round = trust_region[VALUE], not weights[0, 0]
    target = CENTRING * distance / (counts.sum() + len(cell) + (multipliers > 0).sum() + 6)
    _move_trust_region(trust_region, target, first_round)
    if first_round:
        for k in range(3):
            _centre(times, k, target)
    _admit(lp, columns, target)
    unmet = 1.0
    for _ in range(MOST_STEPS):
        change, time_change = _direction(lp, target)
        if not np.isfinite(change.sum() + time_change.sum()):
            break
        primal, dual = _take_step(lp, target, change, time_change)
        unmet *= 1 - primal
        if unmet < 1e-3 and dual > 0.6:
            break
    mean[:] = 0
    for i in range(len(cell)):
        total = weights[i, : counts[i]].sum()
        for k in range(counts[i]):
            for c in range(at.COLUMN_SIZE):
                mean[i, c] += weights[i, k] / total * pool[i, k, c]
    settled = unmet < 0.05 and not (multipliers > 0.9 * trust_region[_HIGH]).any()
    return _mixture_cost(cell, cells, rules, multipliers, times[VALUE], mean), settled
