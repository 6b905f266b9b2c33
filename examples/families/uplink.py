"""Devices send data to an edge server. Choose their powers for the most useful throughput.

Each device has a channel of its own. Together they may cause only so much interference at a
protected receiver, which is a hard constraint.
"""

import numpy as np
import pyomo.environ as pyo
from gymnasium.spaces import Box

SENSE = "max"
LABELS = {"objective": "weighted rate [Mbit/s]", "power_w": "mean power [W]"}


def generate(rng, devices=10, interference_limit=0.05):
    return {
        "weight": rng.uniform(1, 2, devices),
        "snr_per_w": 10 ** rng.uniform(0.5, 2.5, devices),
        "leak": rng.uniform(0.2, 2, devices) / devices,  # interference for each watt
        "max_power_w": 0.2,
        "interference_limit": interference_limit,
    }


def decisions(data):
    return {"power": Box(0, data.max_power_w, data.weight.shape)}


def evaluate(data, decision):
    power = decision["power"]
    return {
        "objective": data.weight @ np.log2(1 + data.snr_per_w * power),
        "violation": max(data.leak @ power / data.interference_limit - 1, 0),
        "power_w": power.mean(),
    }


def model(data):
    m = pyo.ConcreteModel()
    m.devices = pyo.RangeSet(0, len(data.weight) - 1)
    m.power = pyo.Var(m.devices, bounds=(0, data.max_power_w), doc="p: transmit power [W]")

    @m.Constraint(doc="the interference stays within its limit")
    def interference(m):
        return sum(data.leak[i] * m.power[i] for i in m.devices) / data.interference_limit <= 1

    @m.Objective(sense=pyo.maximize, doc="weighted rate [Mbit/s]")
    def rate(m):
        nats = (data.weight[i] * pyo.log(1 + data.snr_per_w[i] * m.power[i]) for i in m.devices)
        return sum(nats) / np.log(2)

    return m
