"""`joint` with a battery for each device, and a price on delay."""

BASE = "joint"
LABELS = {"objective": "energy, penalties and delay [J]", "slot_energy_j": "battery per slot [J]"}


def generate(rng, base, slot_energy_j=0.15):
    return {"battery_j": slot_energy_j * base.slots * rng.uniform(0.8, 1.2, base.devices)}


def objective(data, q):
    return q.cost + 0.5 * q.delay.sum()


def constraints(data, q):
    return {"battery": (q.energy.sum(axis=0), data.battery_j)}
