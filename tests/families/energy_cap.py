"""`partial` with a cap on each device's energy in a round."""

BASE = "partial"


def generate(rng, base, cap=0.3):
    all_local = base.capacitance * base.local_iterations * base.cycles_per_bit * base.data_bits
    return {"cap_j": cap * all_local * base.device_hz**2 * rng.uniform(0.1, 0.4, base.devices)}


def constraints(data, q):
    return {"energy cap": (q.energy, data.cap_j)}
