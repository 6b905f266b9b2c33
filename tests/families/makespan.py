"""The slowest device counts, and the objective is negative: a reward, less the round's length."""

import numpy as np
import pyomo.environ as pyo
from gymnasium.spaces import MultiBinary
from offgap.formulations import Shares


def generate(rng, devices=10):
    return {
        "fixed_s": rng.uniform(0, 1, devices),
        "air_s": rng.uniform(0.5, 5, devices) / devices,
        "reward": rng.uniform(1, 8, devices) / devices,
    }


def decisions(data):
    return {"joins": MultiBinary(len(data.air_s)), "band": Shares(len(data.air_s))}


def evaluate(data, decision):
    times = np.where(decision["joins"], data.fixed_s + data.air_s / decision["band"], 0)
    return times.max() - data.reward @ decision["joins"]


def model(data):
    devices = range(len(data.air_s))
    m = pyo.ConcreteModel()
    m.joins = pyo.Var(devices, domain=pyo.Binary)
    m.band = pyo.Var(devices, bounds=(0, 1))
    m.sending = pyo.Var(devices, bounds=(0, None))
    m.length = pyo.Var(bounds=(0, None))
    m.one_band = pyo.Constraint(expr=sum(m.band.values()) <= 1)

    @m.Constraint(devices)
    def sends(m, i):
        return m.sending[i] * m.band[i] >= data.air_s[i] * m.joins[i] ** 2

    @m.Constraint(devices)
    def waits(m, i):
        return m.length >= data.fixed_s[i] * m.joins[i] + m.sending[i]

    m.cost = pyo.Objective(expr=m.length - sum(data.reward[i] * m.joins[i] for i in devices))
    return m
