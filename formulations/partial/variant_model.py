"""The quantities of `partial` in its model, exact whichever way a variant pushes them.

The model holds most times only from below. Each gets its true value here, which holds it from
above too if a variant rewards it.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..families import evaluate
from ..variants.atoms import UP, Atom, Largest, Writer
from ..variants.operations import at_least, largest, multiply
from ..variants.terms import Term, constant, single, term_of, total
from . import model
from .instance import Allocation, PartialInstance
from .physics import Loads

LEAST_OFFLOAD, NEARLY_NOTHING = 1e-9, 1e-5


@dataclass(eq=False)
class Duration(Atom):
    """work ÷ speed, multiplied out like the model's other quotients."""

    work: Any
    speed: Any
    variable: Any = None  # the model's own, if it has one

    def expression(self, writer: Writer) -> Any:
        return super().expression(writer) if self.variable is None else self.variable

    def hold(self, writer: Writer, push: int) -> None:
        done = writer.of(self) * self.speed
        if push == UP:
            writer.require(done <= self.work)
        elif self.variable is None:
            writer.require(done >= self.work)


def build(data: PartialInstance, form: str | None, wanted: set[str]) -> tuple[Any, dict[str, Any]]:
    """The model, and its quantities as terms."""
    m = model.build(data, form)
    unit, work = pyo.value(m.unit_s), m.iterations if data.accuracy else 1
    serving = [_duration(m, m.offload[i] * work, m.server[i] / m.full_server[i]) for i in m.devices]
    times = [_own_time(m, data, i, work, single(serving[i - 1])) for i in m.devices]
    round_time = at_least(m.round_time, largest(times))
    energies = [term_of(m.device_energy[i]) for i in m.devices]
    others = constant(0)  # the energy of the cells
    if data.problem == "p1" and data.model_bits:
        models, backhauls = _model_times(m, data)
        longest = [
            at_least(m.longest_model_time, largest(models)),
            at_least(m.longest_backhaul_time, largest(backhauls)),
        ]
        round_time = total([round_time, *longest])
        for n, power in enumerate(data.power_w.tolist()):
            energies[n] = total([energies[n], models[n].scaled(power * unit)])
        powers = data.cell_power_w[np.array(list(m.cells)) - 1].tolist()
        others = total(time.scaled(p * unit) for p, time in zip(powers, backhauls, strict=True))
    round_time, weight = round_time.scaled(unit), data.time_weight
    weighted = total([round_time.scaled(weight), total([*energies, others]).scaled(1 - weight)])
    values = {
        "cost": multiply(term_of(m.rounds if data.accuracy else data.rounds), weighted),
        "round_time": round_time,
        "energy": energies,
        "time": [time.scaled(unit) for time in times],
    }
    for name in ("offload", "band", "cpu", "server"):
        values[name] = list(m.component(name).values())
    m.origin = replace(m.origin, read_decision=read_allocation)
    return m, values


def _duration(m: Any, work: Any, speed: Any) -> Duration:
    return Duration(work, speed, low=0, high=m.round_time.ub)


def _own_time(m: Any, data: PartialInstance, i: int, work: Any, serving: Term) -> Term:
    """When device i's round ends, in units of `m.unit_s`."""
    if data.problem == "p3":
        return term_of(m.own_time[i])
    computing = _duration(m, (1 - m.offload[i]) * work, m.cpu[i] / m.full_local[i])
    remote = total([term_of(m.upload_time[i]), serving])
    return single(Largest([remote, single(computing)], low=0, high=m.round_time.ub))  # by (21a)


def _model_times(m: Any, data: PartialInstance) -> tuple[list[Term], list[Term]]:
    """The time to send each device's model (12) and each cell's (14)."""
    limit, backhaul = m.round_time.ub, Loads.of(data, 1).backhaul_s / pyo.value(m.unit_s)
    models = [
        single(Duration(1, m.band[i] / m.full_model[i], m.model_time[i], low=0, high=limit))
        for i in m.devices
    ]
    backhauls = []
    for j in m.cells:
        speed = sum(m.band[i] for i in m.members[j]) / float(backhaul[j - 1])
        least_band = sum(m.full_model[i] for i in m.members[j]) / limit  # by (21a)
        longest = float(backhaul[j - 1]) / least_band
        backhauls.append(single(Duration(1, speed, m.backhaul_time[j], low=0, high=longest)))
    return models, backhauls


def read_allocation(m: Any) -> Allocation:
    """The solver's point, or one next to it that the evaluator scores as the solver did.

    With ϑ and χ near 0 the server's time is 0 ÷ 0, and a solver takes it as short or as long as
    suits it. ϑ = 0 really makes it short, and a tiny ϑ on a tiny χ makes it last the whole round.
    """
    data, best = m.origin.instance, model.read_allocation(m)
    if data.problem == "p3" or not m.round_time.value:
        return best

    def rank(candidate: Allocation) -> tuple[bool, float]:
        score = evaluate(data, candidate)
        return not score.allowed, np.inf if score.cost is None else score.cost

    seconds = m.round_time.value * pyo.value(m.unit_s) * (1 - 1e-6)
    slow_server = LEAST_OFFLOAD * Loads.of(data, best.local_iterations).server_s / seconds
    for i in np.flatnonzero(best.offload < NEARLY_NOTHING):
        is_it = np.arange(data.devices) == i
        short = replace(best, offload=np.where(is_it, 0, best.offload))
        long = replace(
            best,
            offload=np.where(is_it, LEAST_OFFLOAD, best.offload),
            server=np.where(is_it, slow_server, best.server),
        )
        best = min([best, short, long], key=rank)
    return best
