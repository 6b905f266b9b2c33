"""The wireless-powered problem as one explicit nonlinear model. Devices i count from 1."""

import math
from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..errors import InputError
from ..modelling import Origin
from .instance import Schedule, WirelessInstance
from .model_checks import CHECKS
from .physics import Coefficients

LN2 = math.log(2)
# y needs a limit. It binds only if τ is below this, and then costs less than 1e-7 × B / v.
SHORTEST_SEND = 1e-7


def build(data: WirelessInstance, form: str | None = None) -> Any:
    if form not in (None, "minlp"):
        raise InputError(f"a wireless instance has only the form 'minlp', and not '{form}'")

    def per_device(values: Any, doc: str) -> Any:
        return pyo.Param(m.devices, initialize=dict(enumerate(values.tolist(), 1)), doc=doc)

    m = pyo.ConcreteModel("Wireless-powered binary offloading")
    all_local = float(Coefficients.of(data).local.sum())
    m.origin = Origin(data, "minlp", read_schedule, all_local or 1.0, CHECKS)
    m.devices = pyo.RangeSet(data.devices)
    tangent_snrs = _tangent_snrs(data.devices)
    m.tangents = pyo.RangeSet(len(tangent_snrs))

    m.gain = per_device(data.gain, "h: channel gain")
    m.weight = per_device(data.weight, "w: weight of the device's rate")
    m.capacitance = per_device(data.capacitance, "k: energy coefficient of the CPU [J s²]")
    m.cycles_per_bit = per_device(data.cycles_per_bit, "φ: work for one bit [cycles/bit]")
    m.power = pyo.Param(initialize=data.power_w, doc="P: power of the access point [W]")
    m.efficiency = pyo.Param(initialize=data.harvest_efficiency, doc="μ: harvesting efficiency")
    m.bandwidth = pyo.Param(initialize=data.bandwidth_hz, doc="B: bandwidth [Hz]")
    m.overhead = pyo.Param(initialize=data.overhead, doc="v: bits sent for each bit of the task")
    m.noise = pyo.Param(initialize=data.noise_w, doc="N0: noise power [W]")

    def harvested(i: int) -> Any:
        """μ P h: the power that the device collects, in watts."""
        return m.efficiency * m.power * m.gain[i]

    @m.Param(m.devices, doc="s: signal-to-noise ratio if it sends for as long as it harvests")
    def unit_snr(m: Any, i: int) -> Any:
        return pyo.value(harvested(i) * m.gain[i] / m.noise)

    m.offload = pyo.Var(m.devices, domain=pyo.Binary, doc="x: the device offloads")
    m.harvest = pyo.Var(bounds=(0, 1), doc="a: share of the frame for harvesting")
    m.send = pyo.Var(m.devices, bounds=(0, 1), doc="τ: share of the frame in which it sends")
    m.spectral_efficiency = pyo.Var(
        m.devices,
        bounds=lambda m, i: (0, math.log2(1 + max(m.unit_snr[i], 1e-3) / SHORTEST_SEND)),
        doc="y: log2(1 + SNR) while the device sends [bit/s/Hz]",
    )
    net_hz = data.bandwidth_hz / data.overhead
    m.offloaded_rate = pyo.Var(
        m.devices,
        bounds=lambda m, i: (0, net_hz * math.log1p(m.unit_snr[i]) / LN2),
        doc="r^offload: rate if the device offloads [bit/s]",
    )

    m.frame = pyo.Constraint(
        expr=m.harvest + sum(m.send.values()) <= 1, doc="harvesting and sending share one frame"
    )

    # Together, these two say r ≤ (B / v) τ log2(1 + s a / τ), without dividing by a τ of 0.
    @m.Constraint(m.devices, doc="it sends for the time τ at Shannon's rate [bit/s]")
    def sending(m: Any, i: int) -> Any:
        sent = m.send[i] * m.spectral_efficiency[i]
        return m.offloaded_rate[i] == m.bandwidth / m.overhead * sent

    @m.Constraint(m.devices, doc="it spends at most the energy that it has harvested")
    def energy(m: Any, i: int) -> Any:
        return m.send[i] * snr_of(m.spectral_efficiency[i]) <= m.unit_snr[i] * m.harvest

    # That rate is concave in a and τ, which solvers do not notice. Its tangent planes tell them.
    @m.Constraint(m.devices, m.tangents, doc="implied by those two; it speeds up a proof [bit/s]")
    def below_tangent(m: Any, i: int, j: int) -> Any:
        snr = tangent_snrs[j - 1]
        per_send, per_harvest = math.log1p(snr) - snr / (1 + snr), m.unit_snr[i] / (1 + snr)
        nats = per_send * m.send[i] + per_harvest * m.harvest
        return m.offloaded_rate[i] <= net_hz / LN2 * nats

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


def _tangent_snrs(devices: int) -> list[float]:
    """Spaced so that the planes miss the rate by about the same share everywhere. A model that is
    too large to prove gets fewer."""
    count = min(max(6000 // devices, 8), 120)
    return np.expm1(np.linspace(0, 3.2, count + 1)[1:] ** 2).tolist()


def snr_of(spectral_efficiency: Any) -> Any:
    """2^y − 1: the signal-to-noise ratio that y bit/s/Hz need."""
    return pyo.exp(LN2 * spectral_efficiency) - 1


def read_schedule(m: Any) -> Schedule:
    """The solver's point, with the noise of its tolerances taken out."""
    offload = np.array([round(each.value or 0) for each in m.offload.values()])
    send = np.array([each.value or 0.0 for each in m.send.values()]).clip(0, 1)
    return Schedule(offload, float(np.clip(m.harvest.value or 0, 0, 1)), send)
