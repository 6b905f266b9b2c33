"""DDPG (Algorithm 1 of He et al.).

Departures from the paper:
- The outputs are mapped onto the constraints, and inputs are standardised logarithms.
- The state holds the load of a device's cell in place of the cell's number, and the gain to
  that cell alone: the others do not affect the cost.
- The reward is the cost relative to that of equal shares, which leaves the best policy as it is.
- The actor pays a little for large outputs. Without that it runs to where the critic is wrong.
- An episode is one step unless `episode` says otherwise. States are independent, so a longer
  one adds only noise to the target.
"""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...formulations.partial.instance import Allocation, PartialInstance
from ..networks import Adam, Mlp, flattened
from .off_policy import FlatPolicy, OffPolicy
from .state import allocation


class Actor(FlatPolicy):
    def __init__(self, fits: dict[str, Any], settings: Any) -> None:
        super().__init__(fits, settings)
        self.actor = Mlp(self.inputs, settings.hidden, 3 * self.devices, quiet=True)

    def act(self, states: Tensor) -> Tensor:
        return self.actor(states)

    def allocate(self, data: PartialInstance, actions: Tensor) -> Allocation:
        return allocation(data, self.by_device(data, actions), self.settings.scheme)


class Ddpg(OffPolicy):
    policy_type = Actor

    def __init__(self, generator: Any, example: PartialInstance, settings: Any) -> None:
        super().__init__(generator, example, settings)
        self.critic = Mlp(self.policy.inputs + 3 * example.devices, settings.hidden, 1)
        self.target_actor, self.target_critic = copy.deepcopy((self.policy.actor, self.critic))
        self._targets = [
            flattened(net.parameters()) for net in (self.target_actor, self.target_critic)
        ]
        self.actor_adam = Adam(self.policy.actor.parameters(), settings.learning_rate)
        self.critic_adam = Adam(self.critic.parameters(), settings.learning_rate)

    def explore(self, actions: Tensor, rng: np.random.Generator, progress: float) -> Tensor:
        return actions + self.policy.tensor(rng.normal(0, self.settings.noise, actions.shape))

    def update(self, *batch: Tensor) -> None:
        states, actions, target, discounts, following = batch
        actor, critic, count = self.policy.actor, self.critic, len(states)
        if self.looks_ahead:
            then = torch.cat([following, self.target_actor.trace(following)[-1]], dim=1)
            target = target.addcmul(discounts, self.target_critic.trace(then)[-1])
        # The critic lowers its squared error.
        judged = critic.trace(torch.cat([states, actions], dim=1))
        self.critic_adam.apply_gradients(
            critic.gradients(judged, (judged[-1] - target) * (2 / count))
        )
        # The actor raises the critic's value of its actions, less the price of their size.
        acted = actor.trace(states)
        judged = critic.trace(torch.cat([states, acted[-1]], dim=1))
        slope = critic.input_slope(
            judged, judged[-1].fill_(-1 / count), slice(states.shape[1], None)
        )
        slope.add_(acted[-1], alpha=2 * self.settings.leash / count)
        self.actor_adam.apply_gradients(actor.gradients(acted, slope))
        for weights, adam in zip(self._targets, (self.actor_adam, self.critic_adam), strict=True):
            weights.lerp_(adam.flat, self.settings.soft_update)
