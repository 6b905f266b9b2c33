"""Simple rules for the partial family."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...formulations.partial.evaluator import simulate
from ...formulations.partial.instance import Allocation, PartialInstance
from ...formulations.partial.physics import Loads, balanced, cell_sums, equal_shares
from ..budget import Budget
from ..method import Answer, Settings
from .shares import best_of, ending_at, iterations_within, proportional, row_of, time_range


def fastest_equal_shares(data: PartialInstance, offloads: bool = True) -> Allocation:
    band, server = equal_shares(data)
    return balanced(data, band, np.ones(data.devices), server * offloads, data.iteration_choices[0])


def local(data: PartialInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    """Equal band, full CPU, nothing offloaded."""
    band, none = equal_shares(data)[0], np.zeros(data.devices)
    tries = (balanced(data, band, none + 1, none, e) for e in iterations_within(data, budget))
    return Answer(best_of(data, tries))


def offload_all(data: PartialInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    """Equal shares and the least CPU. P3 ties ϑ, which is then as large as (26) can make it."""
    band, server = equal_shares(data)
    cpu = (data.device_min_hz / data.device_hz).clip(1e-9)
    tries = (balanced(data, band, cpu, server, e) for e in iterations_within(data, budget))
    if data.problem != "p3":
        tries = (replace(each, offload=np.ones(data.devices)) for each in tries)
    return Answer(best_of(data, tries))


def equal_shares_rule(
    data: PartialInstance, budget: Budget, seed: int, settings: Settings
) -> Answer:
    return Answer(best_of(data, middle_equal_shares(data, budget)))


def middle_equal_shares(data: PartialInstance, budget: Budget) -> Iterator[Allocation]:
    """For each E: equal ζ and χ, ξ in the middle of its range, and ϑ from (26)."""
    band, server = equal_shares(data)
    cpu = (1 + data.device_min_hz / data.device_hz) / 2
    return (balanced(data, band, cpu, server, e) for e in iterations_within(data, budget))


def random(data: PartialInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    """ζ and χ in proportion to uniform weights, ξ and E uniform, and ϑ from (26)."""
    rng = np.random.default_rng(seed)
    band, server = proportional(data, *1 - rng.random((2, data.devices)))
    cpu = rng.uniform(data.device_min_hz / data.device_hz, 1)
    return Answer(balanced(data, band, cpu, server, int(rng.choice(data.iteration_choices))))


def greedy(data: PartialInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    """Aim all devices at one round time, and keep the best of many times."""
    tries = (_aimed_at_one_time(data, e) for e in iterations_within(data, budget))
    return Answer(best_of(data, tries))


def _aimed_at_one_time(data: PartialInstance, iterations: int) -> Allocation:
    """The band goes by the root of the upload energy, and each server evens out CPU speeds."""
    loads = Loads.of(data, iterations)
    time = np.geomspace(*time_range(data, iterations), 200)[:, None]
    cell_load = cell_sums(data.cell, data.cells, loads.server_s)[data.cell - 1]
    kept = (cell_load - time).clip(0) * equal_shares(data)[1]  # in seconds of the server
    sent = (loads.server_s - kept).clip(1e-3 * loads.server_s)
    band, server = proportional(
        data, np.sqrt(data.power_w * loads.upload_s * sent / loads.server_s), sent
    )
    outcome = simulate(data, tries := ending_at(data, time, band, server, iterations))
    return row_of(tries, np.lexsort((outcome.cost, outcome.infeasibility))[0])
