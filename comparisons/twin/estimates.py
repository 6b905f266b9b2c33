"""He et al.'s digital twin: decisions are made on its estimate, and scored on the truth."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np

from ...formulations import quantities as q
from ...formulations.errors import InputError, require_known
from ...formulations.families import evaluate
from ...formulations.generator import Streams, random_streams
from ...formulations.partial.instance import Allocation, PartialInstance
from ...formulations.partial.physics import balanced, cell_sums
from ...solvers.result import Result
from ...solvers.solving import AnyMethod, solve
from . import mobility

WALKING_M_S = 1.5
_RANGES = {
    "error": q.Quantity(-0.9, 0.9, "a fraction: 5% is 0.05"),
    "speed_m_s": q.Quantity(0, 1000),
    "interval_s": q.SECONDS,
    "memory": q.Quantity(0, 1),
    "query_s": q.SECONDS.or_zero(),
}


@dataclass(frozen=True)
class TwinRound:
    """The state in one round, the twin's estimate of it, and the time to query it instead."""

    truth: PartialInstance
    estimate: PartialInstance
    delay_s: float

    def shown(self, twin: bool = True) -> PartialInstance:
        """What a method decides on. A query leaves less time for the round."""
        if twin:
            return self.estimate
        if self.delay_s >= self.truth.round_limit_s:
            raise InputError(f"the query takes {self.delay_s:g} s, which is all of round_limit_s")
        return self.truth.replace(round_limit_s=self.truth.round_limit_s - self.delay_s)

    def delay_cost(self, iterations: int | None = None) -> float:
        return float(self.truth.rounds_for(iterations) * self.truth.time_weight * self.delay_s)

    def solve(self, method: AnyMethod = "exact", *, twin: bool = True, **options: Any) -> Result:
        """As `solve`, through the twin or by a query. The result is about the truth."""
        return self.judged(solve(self.shown(twin), method, **options), twin)

    def judged(self, result: Result, twin: bool) -> Result:
        """A bound or a proof about what was shown says nothing about the truth."""
        decision, score = result.decision, result.score
        if decision is not None and twin:
            score = evaluate(self.truth, decision := carried_out(self.truth, decision))
        elif score is not None and score.cost is not None:
            cost = score.cost + self.delay_cost(decision.local_iterations)
            score = replace(score, cost=cost, time_s=score.time_s + self.delay_s)
        return replace(
            result,
            status="feasible" if score and score.allowed else "no_solution",
            cost=score and score.cost,
            bound=None,
            gap=None,
            reason=None,
            decision=decision,
            score=score,
            fingerprint=self.truth.fingerprint,
        )


@dataclass(frozen=True)
class Twin:
    """`errors` is "uniform" (D, f and f_j are all 1 + error times the truth) or "independent"
    (each entry has its own factor, drawn within 1 ± error). Devices walk unless `speed_m_s` says
    otherwise or the instance has no positions. `query_s` is the delay for each device."""

    error: float = 0.0
    errors: str = "uniform"
    speed_m_s: float | None = None
    interval_s: float = 5.0
    memory: float = 0.8
    query_s: float = 0.01

    def __post_init__(self) -> None:
        require_known("kind of errors", self.errors, ["uniform", "independent"])
        for name, quantity in _RANGES.items():
            if name != "speed_m_s" or self.speed_m_s is not None:
                object.__setattr__(self, name, q.read_array(name, getattr(self, name), quantity))

    def rounds(self, instance: PartialInstance, seed: int = 0) -> Iterator[TwinRound]:
        """The rounds that follow the instance, without end. The truth is the same at any error."""
        if not isinstance(instance, PartialInstance):
            raise InputError("the twin is a part of the partial family; leave it out for others")
        streams = random_streams(seed, "twin")
        return (
            TwinRound(truth, self._with_errors(predicted, streams), self.query_s * truth.devices)
            for truth, predicted in self._states(instance, streams)
        )

    def _states(self, instance: PartialInstance, streams: Streams) -> Iterator[Any]:
        speed = WALKING_M_S if self.speed_m_s is None else self.speed_m_s
        if (positions := instance.positions) is None and self.speed_m_s:
            raise InputError("speed_m_s needs positions: device_xy_m and cell_xy_m in the meta")
        if positions is None or not speed:
            return repeat((instance, instance))
        walk = mobility.walk(*positions, speed * self.interval_s, self.memory, streams("walk"))
        return ([mobility.moved(instance, points) for points in pair] for pair in walk)

    def _with_errors(self, state: PartialInstance, streams: Streams) -> PartialInstance:
        estimates = {}
        for name in ("data_bits", "device_hz", "cell_hz"):
            true = getattr(state, name)
            scale = 1 if self.errors == "uniform" else streams(name).uniform(-1, 1, true.shape)
            estimates[name] = true * (1 + self.error * scale)
        least = np.minimum(state.device_min_hz, estimates["device_hz"])
        return state.replace(**estimates, device_min_hz=least)


def carried_out(truth: PartialInstance, plan: Allocation) -> Allocation:
    """ξ keeps to the true limits, a cell that gets unexpected devices scales its shares down to
    fit, and in P3 ϑ follows (26) again."""
    cpu = plan.cpu.clip(truth.device_min_hz / truth.device_hz, 1)
    server = plan.server / cell_sums(truth.cell, truth.cells, plan.server).clip(1)[truth.cell - 1]
    if truth.problem == "p3":
        return balanced(truth, plan.band, cpu, server, plan.local_iterations)
    return replace(plan, cpu=cpu, server=server)
