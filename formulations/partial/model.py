"""P1 (21), P2 (22) and P3 (27) as one explicit nonlinear model.

Devices i and cells j count from 1. Each quotient in the paper is multiplied out, and each
maximum becomes an epigraph. Times are in units of `m.unit_s` seconds, near the round's length,
because solvers hold constraints to an absolute tolerance.
"""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..errors import InputError
from ..modelling import Origin
from .evaluator import TOLERANCE, nearest_feasible, simulate
from .instance import Allocation, PartialInstance
from .model_checks import CHECKS
from .physics import Loads, balanced, cell_sums

SOLVER_NOISE = 1e-4  # products of variables magnify the error that a solver allows in each


def build(data: PartialInstance, form: str | None = None) -> Any:
    if form not in (None, "minlp"):
        raise InputError(
            f"the form '{form}' is for joint instances; a partial one has only 'minlp'"
        )
    fewest = data.iteration_choices[0]
    loads = Loads.of(data, fewest)
    unit = float(loads.shortest_round_s.max())
    limit = data.round_limit_s / unit

    def per_device(values: Any, doc: str) -> Any:
        return pyo.Param(m.devices, initialize=dict(enumerate(values.tolist(), 1)), doc=doc)

    m = pyo.ConcreteModel(f"He et al. {data.problem.upper()}")
    m.origin = Origin(data, "minlp", read_allocation, _cost_scale(data, loads, unit), CHECKS)
    m.unit_s = pyo.Param(initialize=unit, doc="the unit of time, in seconds")
    m.devices = pyo.RangeSet(data.devices)
    m.cells = pyo.Set(initialize=np.unique(data.cell).tolist(), doc="the cells that have devices")
    m.members = pyo.Set(
        m.cells, initialize=lambda m, j: (np.flatnonzero(data.cell == j) + 1).tolist()
    )
    m.power = per_device(data.power_w * unit, "p [J per unit of time]")
    m.full_upload = per_device(loads.upload_s / unit, "(8) D over the full-band rate")
    m.full_model = per_device(loads.model_s / unit, "(8) ϕ over the full-band rate")
    m.full_server = per_device(loads.server_s / unit, "W / f_j")
    m.full_local = per_device(loads.local_s / unit, "W / f")
    m.full_energy = per_device(loads.local_j, "λ W f² [J]")
    m.min_cpu = per_device(loads.min_cpu, "f^min / f")

    m.offload = pyo.Var(m.devices, bounds=(0, 1), doc="(21c) ϑ: share of the data sent")
    m.band = pyo.Var(m.devices, bounds=(0, 1), doc="(21g) ζ: share of the bandwidth")
    m.cpu = pyo.Var(
        m.devices,
        bounds=lambda m, i: (m.min_cpu[i], 1),
        doc="(21d, e) ξ: share of the device's CPU",
    )
    m.server = pyo.Var(m.devices, bounds=(0, 1), doc="(21h) χ: share of the cell's CPU")
    upload_limit = min(data.upload_limit_s / unit, limit)
    m.upload_time = pyo.Var(
        m.devices, bounds=(0, upload_limit), doc="(10), (21b) t^up: sending the data [unit_s]"
    )
    m.model_time = pyo.Var(
        m.devices, bounds=(0, limit), doc="(12) t^model: sending the model [unit_s]"
    )
    m.round_time = pyo.Var(bounds=(0, limit), doc="(19) T: the slowest device's round [unit_s]")
    m.longest_model_time = pyo.Var(
        bounds=(0, limit), doc="(19) T^model: the slowest model upload [unit_s]"
    )
    work, rounds = _add_iterations(m, data)

    @m.Constraint(m.devices, doc="(10) time to upload the offloaded data")
    def uploading(m: Any, i: int) -> Any:
        return m.upload_time[i] * m.band[i] / m.full_upload[i] == m.offload[i]

    def served(i: int, time: Any) -> Any:
        """The part of its data that the server can train on by then (18)."""
        return (time - m.upload_time[i]) * m.server[i] / m.full_server[i]

    def computed(i: int, time: Any) -> Any:
        """The part that the device itself can (16)."""
        return time * m.cpu[i] / m.full_local[i]

    @m.Constraint(m.devices, doc="(12) time to upload the model")
    def model_uploading(m: Any, i: int) -> Any:
        if not data.model_bits:
            return m.model_time[i] == 0
        return m.model_time[i] * m.band[i] / m.full_model[i] >= 1

    @m.Constraint(m.devices, doc="(18), (19) the round waits for each upload and server")
    def waits_for_server(m: Any, i: int) -> Any:
        return served(i, m.round_time) >= m.offload[i] * work

    @m.Constraint(m.devices, doc="(16), (19) the round waits for each device")
    def waits_for_device(m: Any, i: int) -> Any:
        return computed(i, m.round_time) >= (1 - m.offload[i]) * work

    @m.Constraint(m.devices, doc="(19) the average waits for each model [unit_s]")
    def waits_for_model(m: Any, i: int) -> Any:
        return m.longest_model_time >= m.model_time[i]

    m.round_limit = pyo.Constraint(
        expr=m.round_time + m.longest_model_time <= limit,
        doc="(21a) the round ends in time [unit_s]",
    )
    m.bandwidth = pyo.Constraint(expr=sum(m.band.values()) <= 1, doc="(21g) one band for all")

    @m.Constraint(m.cells, doc="(21h) one CPU for each cell's devices")
    def server_cpu(m: Any, j: int) -> Any:
        return sum(m.server[i] for i in m.members[j]) <= 1

    if data.problem == "p3":
        m.own_time = pyo.Var(
            m.devices, bounds=(0, limit), doc="(26) t^own: when both halves end [unit_s]"
        )

        @m.Constraint(m.devices, doc="(26) the server's half ends at that time")
        def server_ends_then(m: Any, i: int) -> Any:
            return served(i, m.own_time[i]) == m.offload[i] * work

        @m.Constraint(m.devices, doc="(26) and so does the device's, which fixes ϑ")
        def device_ends_then(m: Any, i: int) -> Any:
            return computed(i, m.own_time[i]) == (1 - m.offload[i]) * work

    @m.Expression(m.devices, doc="(11), (17) upload and local energy [J]")
    def device_energy(m: Any, i: int) -> Any:
        local = m.full_energy[i] * work * (1 - m.offload[i]) * m.cpu[i] ** 2
        return m.power[i] * m.upload_time[i] + local

    time, energy = m.round_time, sum(m.device_energy.values())
    if data.problem == "p1":
        backhaul_energy = _add_backhaul(m, data, loads.backhaul_s / unit)
        time += m.longest_model_time + m.longest_backhaul_time
        energy += sum(m.power[i] * m.model_time[i] for i in m.devices) + backhaul_energy
    m.time = pyo.Expression(expr=unit * time, doc="(19) time of a round [s]")
    m.energy = pyo.Expression(expr=energy, doc="(20) energy of a round [J]")
    weighted = data.time_weight * m.time + (1 - data.time_weight) * m.energy
    equation = {"p1": 21, "p2": 22, "p3": 27}[data.problem]
    m.cost = pyo.Objective(expr=rounds * weighted, doc=f"({equation}) cost of all rounds")
    return m


def _cost_scale(data: PartialInstance, loads: Loads, unit: float) -> float:
    """Roughly a lower bound on the cost."""
    slowest = np.maximum(loads.min_cpu, loads.local_s / data.round_limit_s).clip(0, 1)
    energy = np.minimum(loads.local_j * slowest**2, data.power_w * loads.upload_s).sum()
    weighted = data.time_weight * unit + (1 - data.time_weight) * energy
    return float(data.rounds_for(data.iteration_choices[-1]) * weighted)


def _add_iterations(m: Any, data: PartialInstance) -> tuple[Any, Any]:
    """The factor on the work W, and the rounds R."""
    if data.accuracy is None:
        return 1, data.rounds
    choices = data.iteration_choices
    rounds = {e: float(data.rounds_for(e)) for e in choices}
    m.runs = pyo.Var(choices, domain=pyo.Binary, doc="(21) y: E has this value")
    m.iterations = pyo.Var(bounds=(1, choices[-1]), doc="(21) E: local iterations")
    m.rounds = pyo.Var(bounds=(rounds[choices[-1]], rounds[1]), doc="(21) R: global rounds")
    m.one_count = pyo.Constraint(expr=sum(m.runs.values()) == 1, doc="(21) E has one value")
    m.iteration_count = pyo.Constraint(
        expr=m.iterations == sum(e * m.runs[e] for e in choices), doc="(21) E is that value"
    )
    m.round_count = pyo.Constraint(
        expr=m.rounds == sum(rounds[e] * m.runs[e] for e in choices),
        doc="(21) R = ϖ ln(1/ψ) / (1 − exp(−E/σ))",
    )
    return m.iterations, m.rounds


def _add_backhaul(m: Any, data: PartialInstance, full_backhaul: Any) -> Any:
    """Returns the backhaul energy (15)."""
    m.backhaul_time = pyo.Var(
        m.cells, bounds=(0, None), doc="(14) t^back: sending the cell's model [unit_s]"
    )
    m.longest_backhaul_time = pyo.Var(
        bounds=(0, None), doc="(19) T^back: the slowest backhaul [unit_s]"
    )

    @m.Constraint(m.cells, doc="(9), (14) a cell sends over its devices' bandwidth")
    def backhauling(m: Any, j: int) -> Any:
        if not data.model_bits:
            return m.backhaul_time[j] == 0
        band = sum(m.band[i] for i in m.members[j])
        return m.backhaul_time[j] * band / float(full_backhaul[j - 1]) >= 1

    @m.Constraint(m.cells, doc="(19) the average waits for each cell [unit_s]")
    def waits_for_cell(m: Any, j: int) -> Any:
        return m.longest_backhaul_time >= m.backhaul_time[j]

    return sum(float(data.cell_power_w[j - 1]) * m.unit_s * m.backhaul_time[j] for j in m.cells)


def read_allocation(m: Any) -> Allocation:
    """The solver's point, with the noise of its tolerances taken out."""
    data, shares = m.origin.instance, _read_shares(m)
    outcome = simulate(data, shares)
    # A larger excess is no noise: the user has switched that constraint off.
    if outcome.broken(TOLERANCE) and not outcome.broken(SOLVER_NOISE):
        return nearest_feasible(data, shares) or shares
    return shares


def _read_shares(m: Any) -> Allocation:
    data = m.origin.instance
    offload, band, cpu, server = (
        np.array([share.value or 0.0 for share in shares.values()]).clip(0, 1)
        for shares in (m.offload, m.band, m.cpu, m.server)
    )
    iterations = round(m.iterations.value) if data.accuracy else data.local_iterations
    loads = Loads.of(data, iterations)
    band = band.clip(1e-12) / max(band.sum(), 1)
    cpu = np.maximum(cpu, loads.min_cpu).clip(1e-12)
    server /= cell_sums(data.cell, data.cells, server).clip(1)[data.cell - 1]
    if data.problem == "p3":
        return balanced(data, band, cpu, server, iterations)
    # A ϑ of 1e-9 over a χ of 1e-12 would stall the round, though the solver sees two zeros.
    pace = loads.upload_s / band + loads.server_s / server.clip(1e-300)
    offload = np.minimum(offload, m.round_time.value * pyo.value(m.unit_s) / pace) * (server > 0)
    offload = np.minimum(offload, data.upload_limit_s * band / loads.upload_s)
    return Allocation(offload, band, cpu, server, iterations if data.accuracy else None)
