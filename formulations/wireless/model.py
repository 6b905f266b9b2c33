"""The wireless-powered problem as one explicit nonlinear model. Devices i count from 1."""

import math
from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..errors import InputError
from ..modelling import Origin
from .instance import Schedule, WirelessInstance
from .physics import Coefficients

SHORTEST_SEND = 1e-12  # added to τ below the fraction bar, so that τ = 0 gives a rate of 0
TANGENT_SNRS = np.geomspace(1e-2, 1e4, 40).tolist()


def build(data: WirelessInstance, form: str | None = None) -> Any:
    if form not in (None, "minlp"):
        raise InputError(f"a wireless instance has only the form 'minlp', and not '{form}'")

    def per_device(values: Any, doc: str) -> Any:
        return pyo.Param(m.devices, initialize=dict(enumerate(values.tolist(), 1)), doc=doc)

    m = pyo.ConcreteModel("Wireless-powered binary offloading")
    m.origin = Origin(data, "minlp", read_schedule, float(Coefficients.of(data).local.sum()) or 1)
    m.devices = pyo.RangeSet(data.devices)
    m.tangents = pyo.RangeSet(len(TANGENT_SNRS))

    m.gain = per_device(data.gain, "h: channel gain")
    m.weight = per_device(data.weight, "w: weight of the device's rate")
    m.capacitance = per_device(data.capacitance, "k: energy coefficient of the CPU [J s²]")
    m.cycles_per_bit = per_device(data.cycles_per_bit, "φ: work for one bit [cycles/bit]")
    m.power = pyo.Param(initialize=data.power_w, doc="P: power of the access point [W]")
    m.efficiency = pyo.Param(initialize=data.harvest_efficiency, doc="μ: harvesting efficiency")
    m.bandwidth = pyo.Param(initialize=data.bandwidth_hz, doc="B: bandwidth [Hz]")
    m.overhead = pyo.Param(initialize=data.overhead, doc="v: bits sent for each bit of the task")
    m.noise = pyo.Param(initialize=data.noise_w, doc="N0: noise power [W]")
    m.tangent_snr = pyo.Param(
        m.tangents, initialize=dict(enumerate(TANGENT_SNRS, 1)), doc="z: where a tangent touches"
    )

    m.offload = pyo.Var(m.devices, domain=pyo.Binary, doc="x: the device offloads")
    m.harvest = pyo.Var(bounds=(0, 1), doc="a: share of the frame for harvesting")
    m.send = pyo.Var(m.devices, bounds=(0, 1), doc="τ: share of the frame in which it sends")

    def harvested(i: int) -> Any:
        """μ P h: the power that the device collects, in watts."""
        return m.efficiency * m.power * m.gain[i]

    def unit_snr(i: int) -> Any:
        """μ P h² / N0: its signal-to-noise ratio if it sends for as long as it harvests."""
        return harvested(i) * m.gain[i] / m.noise

    bits_per_nat = m.bandwidth / m.overhead / math.log(2)
    m.offloaded_rate = pyo.Var(
        m.devices,
        bounds=lambda m, i: (0, pyo.value(bits_per_nat) * math.log1p(pyo.value(unit_snr(i)))),
        doc="r^offload: rate if the device offloads [bit/s]",
    )

    m.frame = pyo.Constraint(
        expr=m.harvest + sum(m.send.values()) <= 1, doc="harvesting and sending share one frame"
    )

    @m.Constraint(m.devices, doc="Shannon's rate, with all the harvested energy spent [bit/s]")
    def sending(m: Any, i: int) -> Any:
        snr = unit_snr(i) * m.harvest / (m.send[i] + SHORTEST_SEND)
        return m.offloaded_rate[i] == bits_per_nat * m.send[i] * pyo.log(1 + snr)

    # That rate is concave in a and τ, which solvers do not notice. Its tangent planes tell them.
    @m.Constraint(m.devices, m.tangents, doc="implied by sending; it speeds up the proof [bit/s]")
    def below_tangent(m: Any, i: int, j: int) -> Any:
        snr = m.tangent_snr[j]
        per_send, per_harvest = math.log1p(snr) - snr / (1 + snr), unit_snr(i) / (1 + snr)
        return m.offloaded_rate[i] <= bits_per_nat * (
            per_send * m.send[i] + per_harvest * m.harvest
        )

    @m.Expression(m.devices, doc="r^local: rate if the device computes by itself [bit/s]")
    def local_rate(m: Any, i: int) -> Any:
        full_hz = (harvested(i) / m.capacitance[i]) ** (1 / 3)
        return full_hz * m.harvest ** (1 / 3) / m.cycles_per_bit[i]

    @m.Expression(m.devices, doc="r: rate in the device's mode [bit/s]")
    def rate(m: Any, i: int) -> Any:
        return (1 - m.offload[i]) * m.local_rate[i] + m.offload[i] * m.offloaded_rate[i]

    m.objective = pyo.Objective(
        expr=sum(m.weight[i] * m.rate[i] for i in m.devices),
        sense=pyo.maximize,
        doc="weighted computation rate [bit/s]",
    )
    return m


def read_schedule(m: Any) -> Schedule:
    """The solver's point, with the noise of its tolerances taken out."""
    offload = np.array([round(each.value or 0) for each in m.offload.values()])
    send = np.array([each.value or 0.0 for each in m.send.values()]).clip(0, 1)
    return Schedule(offload, float(np.clip(m.harvest.value or 0, 0, 1)), send)
