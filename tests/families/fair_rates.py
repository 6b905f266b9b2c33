"""Every device gets a minimum rate, only two offload, and harvesting has a price."""

BASE = "wireless"


def generate(rng, base, least_bps=2e3):
    return {"least_bps": least_bps * rng.uniform(0.8, 1.2, base.devices)}


def objective(data, q):
    return q.objective - 2e5 * q.harvest


def constraints(data, q):
    return {"fair": (data.least_bps, q.rate), "senders": (q.offload.sum(), 2)}
