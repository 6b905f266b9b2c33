"""Binary offloading to one server that splits its CPU, for weighted delay and energy.

Each device computes its task itself, or sends it to the server and gets a share of its CPU.
"""

import numpy as np
import pyomo.environ as pyo
from gymnasium.spaces import MultiBinary
from offgap.formulations import Shares

LABELS = {"objective": "weighted delay and energy", "delay_s": "mean delay [s]"}


def generate(rng, devices=10, server_hz=10e9, energy_weight=0.5):
    bits = rng.uniform(0.3e6, 3e6, devices)
    snr = rng.exponential(1, devices) * 1e8 / rng.uniform(20, 200, devices) ** 3
    return {
        "bits": bits,
        "cycles": bits * rng.uniform(200, 1000, devices),
        "rate_bps": 1e6 * np.log2(2 + snr),
        "device_hz": rng.uniform(0.5e9, 1.5e9, devices),
        "power_w": 0.3,
        "server_hz": server_hz,
        "energy_weight": energy_weight,
    }


def decisions(data):
    return {"offload": MultiBinary(len(data.bits)), "cpu": Shares(len(data.bits))}


def evaluate(data, decision):
    sending = data.bits / data.rate_bps
    serving = data.cycles / (decision["cpu"] * data.server_hz)
    is_sent = decision["offload"] == 1
    delay = np.where(is_sent, sending + serving, data.cycles / data.device_hz)
    energy = np.where(is_sent, data.power_w * sending, 1e-27 * data.device_hz**2 * data.cycles)
    total_delay, total_energy = delay.sum(), energy.sum()
    return {
        "objective": total_delay + data.energy_weight * total_energy,
        "delay_s": total_delay / len(delay),
        "energy_j": total_energy,
    }


def model(data):
    local = data.cycles * (1 / data.device_hz + data.energy_weight * 1e-27 * data.device_hz**2)
    sending = data.bits / data.rate_bps * (1 + data.energy_weight * data.power_w)

    m = pyo.ConcreteModel()
    m.devices = pyo.RangeSet(0, len(data.bits) - 1)
    m.offload = pyo.Var(m.devices, domain=pyo.Binary, doc="x: the task goes to the server")
    m.cpu = pyo.Var(m.devices, bounds=(0, 1), doc="f: its share of the server's CPU")
    m.serving = pyo.Var(m.devices, bounds=(0, None), doc="t: its time on the server [s]")
    m.one_cpu = pyo.Constraint(expr=sum(m.cpu.values()) <= 1, doc="the shares sum to at most 1")

    # For a binary x, x² is x. The square makes the constraint a cone, which solvers find easy.
    @m.Constraint(m.devices, doc="time on the server, times the share, covers the work [s]")
    def work(m, i):
        return m.serving[i] * m.cpu[i] >= data.cycles[i] / data.server_hz * m.offload[i] ** 2

    @m.Objective(doc="weighted delay and energy")
    def cost(m):
        sent = sum(sending[i] * m.offload[i] + m.serving[i] for i in m.devices)
        return sent + sum(local[i] * (1 - m.offload[i]) for i in m.devices)

    return m
