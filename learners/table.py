"""The built-in learners."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from ..formulations.errors import require_known
from ..solvers.method import Sight
from . import settings as kinds


@dataclass(frozen=True)
class LearnerEntry:
    name: str
    family: str
    summary: str
    sees: Sight
    settings: type[kinds.LearnerSettings]
    steps: int  # the default length of training
    learner: str  # "module:class" below this package, imported only when it runs

    def load(self) -> Any:
        return resolve_name(f"{__package__}.{self.learner}")


_ENTRIES = [
    LearnerEntry(
        "jofo",
        "joint",
        "Xiao et al.'s federated DQN",
        Sight.OWN,
        kinds.FederatedSettings,
        6000,
        "joint.federated:Jofo",
    ),
    LearnerEntry(
        "to-rfl",
        "joint",
        "a DQN for the place, with a random batch",
        Sight.OWN,
        kinds.FederatedSettings,
        6000,
        "joint.federated:ToRfl",
    ),
    LearnerEntry(
        "af-dqn",
        "joint",
        "an asynchronous DQN for the place, with the largest batch that fits",
        Sight.OWN,
        kinds.AsynchronousSettings,
        6000,
        "joint.federated:AfDqn",
    ),
    LearnerEntry(
        "dqn-plus",
        "joint",
        "our DQN, in which devices decide in turn",
        Sight.PRESENT,
        kinds.DqnPlusSettings,
        40_000,
        "joint.dqn_plus:DqnPlus",
    ),
    LearnerEntry(
        "ddpg",
        "partial",
        "He et al.'s DDPG",
        Sight.HORIZON,
        kinds.DdpgSettings,
        60_000,
        "partial.ddpg:Ddpg",
    ),
    LearnerEntry(
        "multi-dqn",
        "partial",
        "one DQN for each share",
        Sight.HORIZON,
        kinds.MultiDqnSettings,
        60_000,
        "partial.multi_dqn:MultiDqn",
    ),
    LearnerEntry(
        "ddpg-plus",
        "partial",
        "our actor-critic, with weights shared across devices",
        Sight.HORIZON,
        kinds.DdpgPlusSettings,
        500_000,
        "partial.ddpg_plus:DdpgPlus",
    ),
]
LEARNERS = {entry.name: entry for entry in _ENTRIES}


def learner_named(name: object) -> LearnerEntry:
    require_known("learner", name, LEARNERS)
    return LEARNERS[str(name)]
