"""Simple rules for the partial family."""

from dataclasses import replace

import numpy as np

from ...formulations.partial.evaluator import simulate
from ...formulations.partial.instance import Allocation, PartialInstance
from ...formulations.partial.physics import Loads, balanced, cell_sums, equal_shares
from ...formulations.quantities import Floats
from ..budget import Budget
from ..method import Answer, Settings


def fastest_equal_shares(data: PartialInstance, offloads: bool = True) -> Allocation:
    band, server = equal_shares(data)
    return balanced(data, band, np.ones(data.devices), server * offloads, data.iteration_choices[0])


def best_of(data: PartialInstance, candidates: list[Allocation]) -> Allocation:
    """The cheapest feasible candidate, or else the one nearest to feasible."""

    def rank(candidate: Allocation) -> tuple[float, float]:
        outcome = simulate(data, candidate)
        return float(outcome.infeasibility), float(outcome.cost)

    return min(candidates, key=rank)


def proportional(data: PartialInstance, band: Floats, server: Floats) -> tuple[Floats, Floats]:
    """All of the band and of each cell's CPU, in proportion to these positive weights."""
    totals = cell_sums(data.cell, data.cells, server)
    return band / band.sum(axis=-1, keepdims=True), server / totals[..., data.cell - 1]


def local(data: PartialInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    """Equal band, full CPU, nothing offloaded."""
    band, none = equal_shares(data)[0], np.zeros(data.devices)
    tries = [balanced(data, band, none + 1, none, e) for e in data.iteration_choices]
    return Answer(best_of(data, tries))


def offload_all(data: PartialInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    """Equal shares and the least CPU. P3 ties ϑ, which is then as large as (26) can make it."""
    band, server = equal_shares(data)
    cpu = (data.device_min_hz / data.device_hz).clip(1e-9)
    tries = [balanced(data, band, cpu, server, e) for e in data.iteration_choices]
    if data.problem != "p3":
        tries = [replace(each, offload=np.ones(data.devices)) for each in tries]
    return Answer(best_of(data, tries))


def equal_shares_rule(data: PartialInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    """Equal ζ and χ, ξ in the middle of its range, and ϑ from (26)."""
    band, server = equal_shares(data)
    cpu = (1 + data.device_min_hz / data.device_hz) / 2
    tries = [balanced(data, band, cpu, server, e) for e in data.iteration_choices]
    return Answer(best_of(data, tries))


def random(data: PartialInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    """ζ and χ uniform on their simplices, ξ and E uniform in their ranges, and ϑ from (26)."""
    rng = np.random.default_rng(seed)
    band, server = proportional(data, *rng.exponential(size=(2, data.devices)))
    cpu = rng.uniform(data.device_min_hz / data.device_hz, 1)
    return Answer(balanced(data, band, cpu, server, int(rng.choice(data.iteration_choices))))


def greedy(data: PartialInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    """Aim all devices at one round time, with one CPU speed in each cell. Keep the best time."""
    return Answer(best_of(data, [_aimed_at_one_time(data, e) for e in data.iteration_choices]))


def _aimed_at_one_time(data: PartialInstance, iterations: int) -> Allocation:
    loads, cell = Loads.of(data, iterations), data.cell - 1
    longest = max(data.round_limit_s - loads.model_s.sum(), loads.shortest_round_s.max())
    time = np.geomspace(loads.shortest_round_s.max(), longest, 200)[:, None]
    band, server = proportional(data, np.sqrt(data.power_w * loads.upload_s), loads.server_s)
    for _ in range(4):
        offload = (time / (loads.upload_s / band + loads.server_s / server)).clip(0, 1)
        cpu = ((1 - offload) * loads.local_s / time).clip(loads.least_cpu.clip(1e-9), 1)
        level = (cell_sums(data.cell, data.cells, cpu) / np.bincount(cell, None, data.cells).clip(1))[:, cell]
        need = (loads.local_s - level * time).clip(1e-3 * time) * loads.server_s / loads.local_s
        server = proportional(data, band, need / (time - offload * loads.upload_s / band).clip(1e-3 * time))[1]
    offload = (time / (loads.upload_s / band + loads.server_s / server)).clip(0, 1)
    cpu = ((1 - offload) * loads.local_s / time).clip(loads.least_cpu.clip(1e-9), 1)
    outcome = simulate(data, balanced(data, np.broadcast_to(band, cpu.shape), cpu, server, iterations))
    best = np.lexsort((outcome.cost, outcome.infeasibility))[0]
    return balanced(data, band, cpu[best], server[best], iterations)
