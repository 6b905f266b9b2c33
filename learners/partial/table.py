"""The learners that are written for `partial`."""

from ...solvers.method import Sight
from .. import settings as kinds
from ..table import LearnerEntry

_ENTRIES = [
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
        is_reconstruction=True,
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
