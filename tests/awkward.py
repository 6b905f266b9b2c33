"""Seeded instances far from the presets: binding limits, ties, useless cells, tiny penalties."""

import numpy as np
from offgap.formulations import generate
from offgap.formulations.partial.physics import Loads

PARTIAL_SCALED = """data_bits cycles_per_bit power_w gain capacitance device_hz cell_hz cell_power_w
backhaul_gain bandwidth_hz noise_w model_bits upload_limit_s""".split()


def awkward_partial(seed, devices=None, problem=None):
    """Every parameter is varied a hundredfold, and devices differ among themselves."""
    rng = np.random.default_rng([seed, 1])
    devices = devices or int(rng.integers(2, 4))
    base = generate(
        "partial", devices=devices, cells=int(rng.integers(1, 2 + devices // 2)), seed=seed
    )
    keys = {}
    for name in PARTIAL_SCALED:
        value = np.asarray(getattr(base, name))
        keys[name] = value * 10 ** rng.uniform(-1, 1) * 2 ** rng.uniform(-1, 1, value.shape)
    if rng.random() < 0.15:  # identical devices
        for name in ("data_bits", "cycles_per_bit", "power_w", "gain", "capacitance", "device_hz"):
            keys[name] = keys[name][0]
    if rng.random() < 0.05:
        keys["model_bits"] = 0
    keys["device_min_hz"] = keys["device_hz"] * rng.choice([0, 0.01, 0.1, 0.1, 0.5, 0.9, 1])
    keys["time_weight"] = rng.choice([0, 1, 0.01, 0.99, rng.random(), rng.random()])
    keys["local_iterations"] = int(10 ** rng.uniform(0, 2))
    keys["rounds"] = 10 ** rng.uniform(0, 2)
    drawn = str(rng.choice(["p1", "p2", "p3"]))
    instance = base.replace(**keys, problem=problem or drawn)
    loads = Loads.of(instance)
    shortest = loads.shortest_round_s.max() + loads.model_s.sum()
    return instance.replace(round_limit_s=shortest * 10 ** (2 * rng.random() ** 2))


def awkward_joint(seed, devices=None, slots=None, sizes=None):
    """By default small enough to enumerate. The seed walks through all eight kinds of sharing."""
    rng = np.random.default_rng([seed, 2])
    if devices is None:
        devices, slots = [(2, 2), (3, 2), (2, 3), (1, 4), (4, 1)][rng.integers(5)]
    window = int(rng.integers(1, 4 if slots < 5 else 6))
    offered = [[0], [0, 100], [0, 50, 100], [0, 30, 100], [0, 7, 90]]
    sizes = sizes or offered[rng.choice(5, p=[0.08, 0.12, 0.3, 0.3, 0.2])]
    floor = rng.choice([0, 30, 50, 100, 120]) * (len(sizes) > 1 or rng.random() < 0.3)
    crowd = max(devices / 3, 1)
    instance = generate(
        "joint",
        devices=devices,
        slots=slots,
        cells=int(rng.integers(1, 3)),
        seed=seed,
        cell_circle_m=rng.choice([40, 150]),
        share_cell_cpu=bool(seed & 1),
        cell_pool_hz=rng.choice([3e6, 6e6, 12e6]) * crowd if seed & 2 else None,
        macro_pool_hz=rng.choice([1e6, 3e6, 20e6]) * crowd if seed & 4 else None,
        cell_hz={"choice": [3e9 * crowd, 12e9 * crowd, 30e9 * crowd, 90e9]},
        task_bits=3e6 if rng.random() < 0.15 else {"uniform": [1e6, 5e6]},
        deadline_s=rng.choice([0.2, 0.3, 0.3, 0.45]),
        sample_cycles=rng.choice([1e7, 1e7, 2e7]),
        power_w=rng.choice([0.2, 0.2, 3.0]),
        batch_sizes=sizes,
        window=window,
        window_samples=floor,
        slot_samples=devices * floor / window * rng.choice([0, 0.5, 1, 1, 1.4]),
        penalty_j=[None, None, 1e-3, 0.05, 0.3, 1, 1, 10][rng.integers(8)],
        history=rng.integers(0, 110, (window - 1, devices)) if rng.random() < 0.4 else None,
    )
    if rng.random() < 0.15:  # a device that reaches no cell
        instance = instance.replace(
            cell_gain=instance.cell_gain * (np.arange(devices) > 0)[:, None]
        )
    return instance


def random_schedule(instance, rng):
    place = (instance.reachable * (1 + rng.random(instance.reachable.shape))).argmax(axis=2)
    return {"place": place, "batch": rng.choice(instance.batch_sizes, place.shape)}


def at_the_ends(instance, seed, ends):
    """Move one to three keys, in whole or in part, to an end of the range that they may take."""
    rng = np.random.default_rng([seed, 3])
    keys = {}
    for name in rng.choice(list(ends), rng.integers(1, 4), replace=False).tolist():
        end, value = rng.choice(ends[name]), getattr(instance, name)
        if np.ndim(value):
            end = np.where(rng.random(value.shape) < rng.choice([0.5, 0.5, 1]), end, value)
        keys[name] = end
    return keys


JOINT_ENDS = {
    "slot_s": [1e-6, 1e12],
    "deadline_s": [1e-6, 1e12],
    "device_hz": [1e5, 1e15],
    "power_w": [1e-9, 10],
    "capacitance": [1e-40, 1e-15],
    "sample_cycles": [1, 1e15],
    "cell_hz": [1e5, 1e15],
    "cell_link_hz": [500, 1e12],
    "macro_link_hz": [500, 1e12],
    "noise_w_per_hz": [1e-30, 1e-3],
    "model_bits": [0, 32, 1e13],
    "window_samples": [0, 1e-9, 1e12],
    "slot_samples": [0, 1e-9, 1e12],
    "cell_pool_hz": [500, 1e12],
    "macro_pool_hz": [500, 1e12],
    "penalty_j": [0, 1e-15, 1e12],
    "task_bits": [0, 32, 1e13],
    "task_cycles": [0, 1e4, 1e16],
    "macro_gain": [1e-30, 1e3],
    "cell_gain": [0, 1e-30, 1e3],
}
PARTIAL_ENDS = {
    "time_weight": [0, 1],
    "bandwidth_hz": [500, 1e12],
    "noise_w": [1e-30, 1e-3],
    "model_bits": [0, 32, 1e13],
    "local_iterations": [1, 10_000],
    "rounds": [1e-12, 1e15],
    "cell_hz": [1e5, 1e15],
    "cell_power_w": [1e-9, 10],
    "backhaul_gain": [1e-30, 1e3],
    "capacitance": [1e-40, 1e-15],
    "device_hz": [1e5, 1e15],
    "data_bits": [32, 1e13],
    "cycles_per_bit": [1e-3, 1e8],
    "power_w": [1e-9, 10],
    "gain": [1e-30, 1e3],
}


def extreme_joint(seed):
    """Small enough to enumerate, with idle tasks, exact ties, and keys at their ends."""
    instance, rng = awkward_joint(seed), np.random.default_rng([seed, 4])
    if rng.random() < 0.4:
        idle = rng.random(instance.task_bits.shape) < 0.4
        instance = instance.replace(task_bits=np.where(idle, 0, instance.task_bits))
    if rng.random() < 0.2:  # every local task ends exactly on its deadline
        instance = instance.replace(task_cycles=instance.deadline_s * instance.device_hz)
    keys = at_the_ends(instance, seed, JOINT_ENDS)
    deadline = keys.get("deadline_s", instance.deadline_s)
    keys["deadline_s"] = np.minimum(deadline, keys.get("slot_s", instance.slot_s))
    return instance.replace(**keys)


def unlimited_partial(seed):
    """Ordinary devices, with limits that stand for 'no limit', and often only time or energy."""
    instance, rng = awkward_partial(seed, 2 + seed % 4), np.random.default_rng([seed, 5])
    return instance.replace(
        round_limit_s=rng.choice([instance.round_limit_s, 1e6, 1e12]),
        upload_limit_s=rng.choice([instance.upload_limit_s, 1e6, 1e12]),
        device_min_hz=rng.choice([instance.device_min_hz.min(), 0, 1e3]),
        time_weight=rng.choice([instance.time_weight, 0, 1]),
    )


def extreme_partial(seed):
    """The same, with other keys at their ends too."""
    instance = unlimited_partial(seed)
    keys = at_the_ends(instance, seed, PARTIAL_ENDS)
    slowest = np.minimum(instance.device_min_hz, keys.get("device_hz", instance.device_hz))
    return instance.replace(**keys, device_min_hz=slowest)
