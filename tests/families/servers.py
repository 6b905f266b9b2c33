"""Tasks go to one of several servers with tight capacities: a linear, generalised assignment."""

import numpy as np
import pyomo.environ as pyo
from gymnasium.spaces import MultiDiscrete


def generate(rng, devices=10, servers=3):
    load = rng.uniform(1, 10, (devices, servers))
    return {
        "energy": np.column_stack(
            [rng.uniform(6, 12, devices), 7 - load / 2 + rng.random(load.shape)]
        ),
        "load": load,
        "capacity": np.full(servers, 3.5 * devices / servers),
    }


def decisions(data):
    return {"place": MultiDiscrete(np.full(len(data.load), len(data.capacity) + 1))}


def evaluate(data, decision):
    chosen = decision["place"][:, None] == np.arange(data.energy.shape[1])
    used = (chosen[:, 1:] * data.load).sum(axis=0)
    return {
        "objective": data.energy[chosen].sum(),
        "violation": (used - data.capacity).clip(0).sum(),
    }


def model(data):
    devices, places = map(range, data.energy.shape)
    m = pyo.ConcreteModel()
    m.x = pyo.Var(devices, places, domain=pyo.Binary)
    m.place = pyo.Expression(devices, rule=lambda m, i: sum(j * m.x[i, j] for j in places))
    m.one = pyo.Constraint(devices, rule=lambda m, i: sum(m.x[i, j] for j in places) == 1)

    @m.Constraint(places[1:])
    def capacity(m, j):
        return sum(data.load[i, j - 1] * m.x[i, j] for i in devices) <= data.capacity[j - 1]

    m.cost = pyo.Objective(expr=sum(data.energy[i, j] * m.x[i, j] for i, j in m.x))
    return m
