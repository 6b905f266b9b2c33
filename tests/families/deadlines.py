"""Partial offloading for the least energy in tiny units, with a deadline for every device."""

import numpy as np
import pyomo.environ as pyo
from gymnasium.spaces import Box
from offgap.formulations import Shares


def generate(rng, devices=10):
    return {
        "local_s": rng.uniform(0.5, 1.6, devices),
        "local_j": rng.uniform(1e-4, 9e-4, devices),
        "send_j": rng.uniform(0.5e-4, 3e-4, devices),
        "server_s": rng.uniform(0.5, 3, devices) / devices,
    }


def decisions(data):
    return {"sent": Box(0, 1, data.local_s.shape), "cpu": Shares(len(data.local_s))}


def evaluate(data, decision):
    sent = decision["sent"]
    late = np.maximum((1 - sent) * data.local_s - 1, sent * data.server_s - decision["cpu"])
    energy = data.local_j * (1 - sent) ** 3 + data.send_j * sent
    return {"objective": energy.sum(), "violation": late.clip(0).sum()}


def model(data):
    devices = range(len(data.local_s))
    m = pyo.ConcreteModel()
    m.sent = pyo.Var(devices, bounds=(0, 1))
    m.cpu = pyo.Var(devices, bounds=(0, 1))
    m.one_cpu = pyo.Constraint(expr=sum(m.cpu.values()) <= 1)
    m.local = pyo.Constraint(devices, rule=lambda m, i: (1 - m.sent[i]) * data.local_s[i] <= 1)
    m.remote = pyo.Constraint(devices, rule=lambda m, i: m.sent[i] * data.server_s[i] <= m.cpu[i])
    local = sum(data.local_j[i] * (1 - m.sent[i]) ** 3 for i in devices)
    m.cost = pyo.Objective(expr=local + sum(data.send_j[i] * m.sent[i] for i in devices))
    return m
