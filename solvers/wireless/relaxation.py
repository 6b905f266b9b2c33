"""The Lagrangian bound of one node of the search. docs/exact-wireless.md has the argument.

With the multiplier λ on time, a local device is worth c a^(1/3), and one that offloads a g(λ). For
modes whose c sum to C and whose g sum to G, the Lagrangian is λ (1 − a) + C a^(1/3) + G a. Its
largest value over the modes and a is a bound for every λ, and we look for the smallest.

A node limits a to an interval, and the number of devices that offload in some groups. `members`
lists the devices of one group after another, smaller groups first. `counts` has a row for each
group: its size, and the fewest and the most that may offload. Two groups are nested or disjoint.
"""

import math
from typing import Any

import numpy as np

from ...formulations.compiled import kernel
from ...formulations.wireless.completion import spectral_efficiency

LOCAL, OFFLOADS, OPEN = 0, 1, 2
PRICE, VALUE, SLOPE, HARVEST = range(4)  # the columns of `ends`
MOST_PRICES = 200


@kernel
def relax(
    terms: Any, members: Any, counts: Any, harvests: Any, price: float, cutoff: float, noise: float
) -> tuple[float, Any, Any]:
    """Minimise the bound over λ, from `price` on, to the relative accuracy `noise`.

    It stops early at a bound below `cutoff`. It returns the bound, and the two ends of the last
    bracket on λ: a row of `ends` and a row of modes for each. They are equal if there is one end.
    """
    local, band, snr = terms
    devices = len(local)
    earned, time = np.zeros(devices), np.zeros(devices)
    trial, modes = np.zeros(devices, np.int8), np.zeros((2, devices), np.int8)
    ends, bound, stride = np.zeros((2, 4)), math.inf, 1.1
    has_low = has_high = False
    for _ in range(MOST_PRICES):
        for i in range(devices):
            if band[i] > 0:
                best_snr = math.expm1(spectral_efficiency(price / band[i]))
                time[i], earned[i] = snr[i] / best_snr, band[i] * snr[i] / (1 + best_snr)
        value, harvest = _dual(local, earned, members, counts, harvests, price, noise / 4, trial)
        bound, slope = min(bound, value), 1 - harvest  # the slope is the time that is left over
        for i in range(devices):
            slope -= harvest * time[i] * trial[i]
        has_low, has_high = has_low or slope < 0, has_high or slope >= 0
        for side in range(2):
            if not (has_low and has_high) or side == (slope >= 0):
                ends[side, PRICE], ends[side, VALUE] = price, value
                ends[side, SLOPE], ends[side, HARVEST] = slope, harvest
                for i in range(devices):
                    modes[side, i] = trial[i]
        if bound <= cutoff or 0 <= slope * price <= noise * value:
            break
        if not (has_low and has_high):
            price = price * stride if has_low else price / stride
            stride = min(stride * stride, 1e6)
            continue
        # The bound is convex in λ, so it lies above its tangents at both ends.
        low, high = ends[0, PRICE], ends[1, PRICE]
        rise = ends[0, VALUE] - ends[1, VALUE] + ends[1, SLOPE] * (high - low)
        step = rise / (ends[1, SLOPE] - ends[0, SLOPE])
        if bound - (ends[0, VALUE] + ends[0, SLOPE] * step) <= noise * bound:
            break
        is_narrow = high < 2 * low and low < low + step < high
        price = low + step if is_narrow else math.sqrt(low * high)
    return bound, ends, modes


@kernel
def _dual(
    local: Any,
    earned: Any,
    members: Any,
    counts: Any,
    harvests: Any,
    price: float,
    noise: float,
    modes: Any,
) -> tuple[float, float]:
    """An upper limit on the Lagrangian at this λ, and the a and `modes` within `noise` of it.

    With r = a^(2/3), the best modes are those with the largest C + G r. That largest value is a
    convex, piecewise linear function of r, so it lies below each of its chords. We look for new
    pieces only where a chord could beat the best piece so far.
    """
    fewest, most = harvests
    left, right = fewest ** (2 / 3), most ** (2 / 3)
    left_c, left_g = _best_modes(local, earned, members, counts, left, modes)
    right_c, right_g = _best_modes(local, earned, members, counts, right, modes)
    best, harvest = _best_harvest(left_c, left_g, price, fewest, most)
    other, other_harvest = _best_harvest(right_c, right_g, price, fewest, most)
    best_r = left
    if other > best:
        best, harvest, best_r = other, other_harvest, right
    limit, intervals, done = best, [(left, left_c, left_g, right, right_c, right_g)], 0
    while done < len(intervals):
        left, left_c, left_g, right, right_c, right_g = intervals[done]
        done += 1
        middle = (left_c - right_c) / (right_g - left_g)  # where the two pieces cross
        if not left < middle < right:
            continue
        steeper = (right_g - left_g) * (right - middle) / (right - left)
        chord_c, chord_g = max(left_c - steeper * left, 0.0), left_g + steeper
        chord = _best_harvest(chord_c, chord_g, price, left**1.5, right**1.5)[0]
        if chord <= best * (1 + noise):
            limit = max(limit, chord)
            continue
        c, g = _best_modes(local, earned, members, counts, middle, modes)
        if c + g * middle <= (left_c + left_g * middle) * (1 + 1e-13):  # no piece lies between
            continue
        other, other_harvest = _best_harvest(c, g, price, fewest, most)
        if other > best:
            best, harvest, best_r = other, other_harvest, middle
        intervals.append((left, left_c, left_g, middle, c, g))
        intervals.append((middle, c, g, right, right_c, right_g))
    _best_modes(local, earned, members, counts, best_r, modes)
    return max(limit, best), harvest


@kernel
def _best_harvest(c: float, g: float, price: float, low: float, high: float) -> tuple[float, float]:
    """The largest λ (1 − a) + C a^(1/3) + G a for an a from `low` to `high`, and that a."""
    harvest = high
    if price > g:
        harvest = min(max((c / (3 * (price - g))) ** 1.5, low), high)
    return price * (1 - harvest) + c * harvest ** (1 / 3) + g * harvest, harvest


@kernel
def _best_modes(
    local: Any, earned: Any, members: Any, counts: Any, r: float, modes: Any
) -> tuple[float, float]:
    """Set `modes` to those with the largest C + G r that the groups allow. Return C and G.

    Each group makes its best open devices offload until it has its fewest, and keeps those local
    that would be more than its most. What stays open offloads if that is worth more.
    """
    for i in range(len(local)):
        modes[i] = OPEN
    start = 0
    for group in range(len(counts)):
        size, fewest, most = counts[group, 0], counts[group, 1], counts[group, 2]
        stop = start  # the open members are moved to the front
        for k in range(start, start + size):
            if modes[members[k]] == OPEN:
                members[k], members[stop] = members[stop], members[k]
                stop += 1
            elif modes[members[k]] == OFFLOADS:
                fewest, most = fewest - 1, most - 1
        forced, allowed = start + max(fewest, 0), min(start + most, stop)
        _move_best_first(members, local, earned, r, start, allowed, stop)
        _move_best_first(members, local, earned, r, start, forced, allowed)
        for k in range(start, forced):
            modes[members[k]] = OFFLOADS
        for k in range(allowed, stop):
            modes[members[k]] = LOCAL
        start += size
    c = g = 0.0
    for i in range(len(local)):
        if modes[i] == OPEN:
            modes[i] = OFFLOADS if earned[i] * r > local[i] else LOCAL
        c += local[i] * (1 - modes[i])
        g += earned[i] * modes[i]
    return c, g


@kernel
def _move_best_first(
    members: Any, local: Any, earned: Any, r: float, start: int, cut: int, stop: int
) -> None:
    """Quickselect: reorder members[start:stop], so that those before `cut` gain most by
    offloading. NumPy's partition would do, but numba takes seconds to compile it."""
    while start < cut < stop:
        pivot = earned[members[cut]] * r - local[members[cut]]
        up, down = start, stop - 1
        while up <= down:
            while earned[members[up]] * r - local[members[up]] > pivot:
                up += 1
            while earned[members[down]] * r - local[members[down]] < pivot:
                down -= 1
            if up <= down:
                members[up], members[down] = members[down], members[up]
                up, down = up + 1, down - 1
        if cut <= down:
            stop = down + 1
        else:
            start = min(up, cut)
