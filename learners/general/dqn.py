"""`dqn`: deep Q-learning for a decision of integers.

It departs from the DQN of Mnih et al. (2015) in these ways:

- There are too many decisions for one output each. So the network has an output for each option
  of each entry, and a decision's Q-value is the sum over its entries.
- An episode is one step. The target is then the reward alone, with no discount and no target
  network.
- Each instance is played several times: greedily once, and then ε-greedily. The reward is a
  decision's rank among these, so the network learns Q-values relative to their mean.
- ε is set by the number of entries that it changes, so that it suits any size.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...formulations.base import Instance
from ...formulations.family import InstanceSource
from ...formulations.quantities import Floats
from ...formulations.spaces import DecisionSpace
from ..replay import Replay
from ..settings import DqnSettings
from .base import GeneralLearner, GeneralPolicy, unfit_space
from .layout import MOST_OPTIONS, Layout
from .networks import Optimiser, SharedNetwork
from .repair import Proposal
from .rewards import rank_rewards

INSTANCES_PER_UPDATE = 8


class QPolicy(GeneralPolicy):
    def __init__(self, fits: dict[str, Any], settings: DqnSettings) -> None:
        super().__init__(fits, settings)
        self.q = SharedNetwork(self.layout, self.input_count, settings.hidden, self.options)

    def q_values(self, inputs: Tensor, tops: Floats) -> Floats:
        """(instances, entries, options), with minus infinity for an option that does not exist."""
        with torch.no_grad():
            values = self.q(inputs).cpu().numpy()
        return np.where(np.arange(self.options) <= tops[..., None], values, -np.inf)

    def propose(self, instance: Instance, space: DecisionSpace, inputs: Tensor) -> Proposal:
        values = self.q_values(inputs, space.top)[0]
        regrets = values.max(axis=1, keepdims=True) - values
        return Proposal.of_integers(values.argmax(axis=1).astype(float), regrets)


class Dqn(GeneralLearner):
    policy_type = QPolicy

    def __init__(self, generator: InstanceSource, example: Instance, settings: DqnSettings) -> None:
        super().__init__(generator, example, settings)
        self.optimiser = Optimiser(self.policy.parameters())
        self.states = Replay(self.capacity, *self.input_shape)
        self.actions = Replay(self.capacity, settings.plays, self.space.size)
        self.rewards = Replay(self.capacity, settings.plays)

    def check_space(self, layout: Layout) -> None:
        options = max(part.options for part in layout.parts.values())
        if not self.space.is_discrete or options > MOST_OPTIONS:
            raise unfit_space("dqn", layout, f"integers with at most {MOST_OPTIONS} options")

    def advance(self, rng: np.random.Generator, step: int, progress: float) -> int:
        self.play(rng, progress)
        self.update(rng, progress)
        return INSTANCES_PER_UPDATE

    def play(self, rng: np.random.Generator, progress: float) -> None:
        settings, batch = self.settings, self.draw(rng, INSTANCES_PER_UPDATE)
        tops = np.minimum(batch.tops, self.policy.options - 1).astype(np.int64)
        greedy = self.policy.q_values(batch.inputs, tops).argmax(axis=-1)
        changes = np.interp(progress, [0, 1], [settings.first_changes, settings.last_changes])
        epsilon = min(changes / self.space.size, 0.5)
        shape = len(greedy), settings.plays, self.space.size
        explores = rng.random(shape) < epsilon
        explores[:, 0] = False
        shifts = rng.integers(1, np.maximum(tops[:, None], 1) + 1, shape)  # to another option
        actions = (greedy[:, None] + explores * shifts) % (tops[:, None] + 1)
        rewards = rank_rewards(*batch.scored(actions.astype(float)))
        self.states.add(batch.inputs)
        self.actions.add(self.policy.tensor(actions))
        self.rewards.add(self.policy.tensor(rewards))

    def update(self, rng: np.random.Generator, progress: float) -> None:
        chosen = rng.integers(len(self.states), size=self.batch_size)
        q_values = self.policy.q(self.states.rows[chosen])  # (instances, entries, options)
        actions = self.actions.rows[chosen].long().transpose(1, 2)  # (instances, entries, plays)
        values = q_values.gather(2, actions).sum(dim=1)
        errors = values - values.mean(dim=1, keepdim=True) - self.rewards.rows[chosen]
        self.optimiser.descend(errors.square().mean(), self.learning_rate(progress))
