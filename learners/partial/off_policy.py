"""What DDPG and the multiple DQNs share: the flat state, the reward, and the replay loop."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from ...formulations.errors import InputError
from ...formulations.partial.instance import Allocation, PartialInstance
from ...formulations.partial.physics import Loads
from ...formulations.quantities import Floats, Ints
from ..episodes import fresh_seed
from ..learner import Learner
from ..replay import Replay
from ..variant_inputs import FITS_KEY
from .policy import PartialPolicy
from .state import OWN, allocation, in_cell, penalised_cost, require_fixed_iterations, state
from .variants import VariantStack, draw_stack

STEPS_AT_ONCE = 128
MOST_BUFFER_VALUES = 100_000_000
REWARD_SCALE = 5.0


class FlatPolicy(PartialPolicy):
    """Sees all devices in one vector, so it serves only their number and that of the cells."""

    centre: Tensor
    spread: Tensor

    def __init__(self, fits: dict[str, Any], settings: Any) -> None:
        super().__init__(fits, settings)
        width = OWN + fits.get(FITS_KEY, 0)
        self.devices, self.inputs = fits["devices"], fits["devices"] * width
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    @staticmethod
    def traits(instance: PartialInstance) -> dict[str, Any]:
        require_fixed_iterations(instance)
        return instance.sizes

    def rows(self, data: PartialInstance) -> Floats:
        """...×N×width, unscaled."""
        return self.with_variant(state(data)[..., :OWN], data)

    def observe(self, data: PartialInstance) -> Tensor:
        rows = np.take_along_axis(self.rows(data), _order(data)[..., None], axis=-2)
        return ((self.tensor(rows) - self.centre) / self.spread).flatten(-2)

    def by_device(self, data: PartialInstance, actions: Tensor) -> Floats:
        """...×3×N, in the instance's own order."""
        back = _order(data).argsort(axis=-1)[..., None, :]
        return np.take_along_axis(actions.unflatten(-1, (3, -1)).cpu().numpy(), back, axis=-1)

    def allocate(self, data: PartialInstance, actions: Tensor) -> Allocation:
        raise NotImplementedError

    def act(self, states: Tensor) -> Tensor:
        """...×3N"""
        raise NotImplementedError

    def decide(self, instance: PartialInstance, rng: np.random.Generator) -> Allocation:
        return self.allocate(instance, self.act(self.observe(instance)))


def _order(data: PartialInstance) -> Ints:
    """The busiest cell first, and in it the most work, so that a position has a meaning."""
    server_s = Loads.of(data).server_s
    return np.lexsort((-server_s, -in_cell(data, server_s)), axis=-1)


class OffPolicy(Learner):
    """A row of the buffer: the state, the action, the reward, the discount and the next state."""

    policy_type: ClassVar[type[FlatPolicy]]

    def __init__(self, generator: Any, example: PartialInstance, settings: Any) -> None:
        super().__init__(generator, example, settings, self.policy_type.fits_for(example))
        stacks = (draw_stack(generator, seed, "scale", 16) for seed in range(16))
        seen = np.concatenate([np.concatenate(self.policy.rows(stack)) for stack in stacks])
        self.policy.centre[:] = self.policy.tensor(seen.mean(axis=0))
        self.policy.spread[:] = self.policy.tensor(
            np.where(seen.std(axis=0) > 1e-9, seen.std(axis=0), 1)
        )
        self.looks_ahead = settings.episode > 1 and settings.discount > 0
        self.parts = [
            self.policy.inputs,
            3 * example.devices,
            1,
            1,
            self.policy.inputs * self.looks_ahead,
        ]
        self.replay = Replay(
            min(settings.buffer, MOST_BUFFER_VALUES // sum(self.parts)), sum(self.parts)
        )

    def explore(self, actions: Tensor, rng: np.random.Generator, progress: float) -> Tensor:
        raise NotImplementedError

    def update(self, *batch: Tensor) -> None:
        raise NotImplementedError

    def advance(self, rng: np.random.Generator, step: int, progress: float) -> int:
        """Each step draws a fresh state, so many can be played at once. Each earns one update."""
        data, policy = (
            draw_stack(self.generator, fresh_seed(rng), "train", STEPS_AT_ONCE),
            self.policy,
        )
        if not data.sizes.items() <= policy.fits.items():
            raise InputError("this learner needs one size of instance; give both devices and cells")
        with torch.no_grad():
            states = policy.observe(data)
            actions = self.explore(policy.act(states), rng, progress)
        goes_on = (step + 1 + np.arange(len(states))) % self.settings.episode > 0
        rest = np.column_stack([self._rewards(data, actions), goes_on * self.settings.discount])
        self.replay.add(
            torch.cat(
                [states, actions, policy.tensor(rest), states.roll(-1, 0)[:, : self.parts[-1]]],
                dim=1,
            )
        )
        for _ in range(len(states) * (step >= self.settings.warm_up)):
            self.update(*self.replay.sample(rng, self.settings.batch_size).split(self.parts, dim=1))
        return len(states)

    def _rewards(self, data: PartialInstance, actions: Tensor) -> Floats:
        """(30), measured against equal shares: that removes what no action can change."""
        plain = penalised_cost(data, allocation(data, np.zeros((len(actions), 3, data.devices))))
        cost = penalised_cost(data, self.policy.allocate(data, actions))
        if isinstance(data, VariantStack):  # its costs may be 0 or negative
            return REWARD_SCALE * ((plain - cost) / data.usual_costs).clip(-4, 4)
        return REWARD_SCALE * (1 - cost / plain).clip(-2)
