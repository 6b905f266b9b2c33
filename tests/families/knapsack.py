"""Binary and maximised, with no model. It has every optional function."""

import numpy as np
from gymnasium.spaces import MultiBinary

SENSE = "max"
LABELS = {"objective": "energy saved [J]", "N": "number of tasks"}
PRESETS = {"roomy": {"room": 0.5}, "tight": {"room": 0.2}}


def generate(rng, N=10, room=0.5):
    sizes = rng.uniform(1, 10, N)
    return {"sizes": sizes, "h": sizes + rng.uniform(0, 4, N), "H": room * sizes.sum()}


def decisions(data):
    return {"offload": MultiBinary(len(data.sizes))}


def evaluate(data, decision):
    used = decision["offload"] @ data.sizes
    return {"objective": decision["offload"] @ data.h, "violation": used - data.H}


evaluate_batch = evaluate


def observe(data):
    return np.column_stack([data.h / data.sizes, data.sizes / data.H])


def draw_decision(axes, data, decision):
    axes.scatter(data.sizes, data.h, c=decision["offload"])


def by_ratio(data):
    order = np.argsort(data.sizes / data.h)
    offload = np.zeros(len(order), int)
    offload[order] = data.sizes[order].cumsum() <= data.H
    return {"offload": offload}


METHODS = {"by-ratio": by_ratio}
