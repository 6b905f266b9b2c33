"""Simple rules for the joint family. Each is a policy, so it cannot see the future."""

import numpy as np

from ...formulations.joint import physics
from ...formulations.joint.instance import JointInstance, Schedule
from ...formulations.joint.stepper import Observation, run_policy
from ...formulations.quantities import Ints
from ..budget import Budget
from ..method import Answer, Settings


def local(data: JointInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    """Every task stays on its device. Devices train round robin."""
    return Answer(run_policy(data, lambda now: (0, _round_robin(now.present, now.slot))))


def offload_all(data: JointInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    """Every task goes to its strongest cell, if it has one. Devices train round robin."""
    return Answer(
        run_policy(
            data, lambda now: (_strongest(now.present)[0], _round_robin(now.present, now.slot))
        )
    )


def random(data: JointInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    rng = np.random.default_rng(seed)

    def policy(now: Observation) -> tuple[Ints, Ints]:
        return random_places(now.present, rng)[0], rng.choice(data.batch_sizes, data.devices)

    return Answer(run_policy(data, policy))


def random_places(data: JointInstance, rng: np.random.Generator) -> Ints:
    return (data.reachable * (1 + rng.random(data.reachable.shape))).argmax(axis=-1)


def round_robin_schedule(data: JointInstance) -> Schedule:
    """The schedule of `offload_all`, worked out at once."""
    return Schedule(_strongest(data), _round_robin(data, np.arange(data.slots)[:, None]))


def _strongest(data: JointInstance) -> Ints:
    return (data.cell_gain.argmax(axis=2) + 1) * data.cell_gain.any(axis=2)


def _round_robin(data: JointInstance, slot: int | Ints) -> Ints:
    """The same number of devices train in each slot, in turn: enough for both minimums."""
    need = max(data.window_samples, data.slot_samples / data.devices)
    size = data.batch_sizes[data.batch_for(need)]
    turns = np.ceil(physics.required_samples(data.window_samples) / max(size, 1))
    for_minimum = physics.required_samples(data.slot_samples) / max(size, 1)
    count = np.ceil(max(for_minimum, turns * data.devices / data.window))
    return size * ((np.arange(data.devices) - slot * count) % data.devices < count)
