"""`joint` with a price of energy that changes by slot and device, and a budget for each device."""

BASE = "joint"


def generate(rng, base):
    return {
        "price": rng.uniform(0.5, 2, (base.slots, base.devices)),
        "income": rng.uniform(0.4, 0.6, base.slots),
        "savings": rng.uniform(0.5, 1, base.devices),
    }


def objective(data, q):
    return q.cost + (data.price * q.energy).sum(axis=0).max()


def constraints(data, q):
    spent = (data.price * q.energy).sum(axis=0)
    return {"budget": (spent, data.savings + data.income.sum())}
