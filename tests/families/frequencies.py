"""Binary offloading in plain SI units, with CPU speeds in a Box and many limits in one maximum."""

import pyomo.environ as pyo
from gymnasium.spaces import Box, MultiBinary


def generate(rng, devices=10):
    return {
        "send_s": rng.uniform(0.05, 0.8, devices),
        "cycles": rng.uniform(5e8, 2e9, devices),
        "deadline_s": rng.uniform(1.4, 2.5, devices),
        "server_hz": 0.8e9 * devices,
    }


def decisions(data):
    return {"x": MultiBinary(len(data.cycles)), "hz": Box(1e8, data.server_hz, data.cycles.shape)}


def _delay_and_energy(data, i, x, hz):
    delay = x * (data.send_s[i] + data.cycles[i] / hz) + (1 - x) * data.cycles[i] / 1e9
    return delay, x * 0.2 * data.send_s[i] + (1 - x) * 1e-27 * 1e18 * data.cycles[i]


def evaluate(data, decision):
    x, hz = decision["x"], decision["hz"]
    delay, energy = _delay_and_energy(data, slice(None), x, hz)
    violation = max(x @ hz / data.server_hz - 1, (delay / data.deadline_s).max() - 1, 0)
    return {"objective": (delay + energy).sum(), "violation": violation}


def model(data):
    devices = range(len(data.cycles))
    m = pyo.ConcreteModel()
    m.x = pyo.Var(devices, domain=pyo.Binary)
    m.hz = pyo.Var(devices, bounds=(1e8, data.server_hz))
    figures = [_delay_and_energy(data, i, m.x[i], m.hz[i]) for i in devices]
    m.server = pyo.Constraint(expr=sum(m.x[i] * m.hz[i] for i in devices) <= data.server_hz)
    m.deadline = pyo.Constraint(devices, rule=lambda m, i: figures[i][0] <= data.deadline_s[i])
    m.cost = pyo.Objective(expr=sum(delay + energy for delay, energy in figures))
    return m
