"""The partial family as environments. An episode is one instance and one step."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ...formulations.errors import InputError, require_known
from ...formulations.partial.instance import Allocation, PartialInstance
from ...formulations.quantities import Floats
from ...solvers.method import Sight
from ..episodes import Episodes, fresh_seed
from ..variant_inputs import is_variant
from .state import allocation, penalised_cost, state
from .variants import draw_stack, stack_of, variant_inputs

SEES = Sight.HORIZON
LARGEST = 60.0
REACH = 3.0  # an action of ±1 is so far in the softmax or the logit


class PartialEnv(gymnasium.Env[Any, Any]):
    """Observation: N×(7 + M), and more columns for a variant.

    Action: N numbers for ζ, N for ξ and N for χ, each in [-1, 1]."""

    def __init__(self, episodes: Episodes) -> None:
        self.episodes, data = episodes, episodes.example
        self.observation_space = spaces.Box(-LARGEST, LARGEST, _observe(data).shape, np.float32)
        self.action_space = spaces.Box(-1, 1, (3 * data.devices,), np.float32)
        self.instance: PartialInstance | None = None
        self.decision: Allocation | None = None  # what was played, once the episode has ended

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.instance = self.episodes.draw(self.np_random)
        self.decision = None
        self._seen = _observe(self.instance)
        return self._seen.copy(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self.instance is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        self.decision = _allocate(self.instance, action)
        if is_variant(self.instance):
            stack = stack_of(self.instance)
            cost = penalised_cost(stack, _allocate(stack, action))[0]
        else:
            cost = penalised_cost(self.instance, self.decision)
        return self._seen.copy(), -float(cost), True, False, {}


class PartialVectorEnv(VectorEnv[Any, Any, Any]):
    """Draws and scores its instances as stacks, so a step costs little more than a single one."""

    def __init__(self, episodes: Episodes, num_envs: int) -> None:
        single = PartialEnv(episodes)
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.episodes, self.num_envs = episodes, num_envs
        self.single_observation_space, self.single_action_space = (
            single.observation_space,
            single.action_space,
        )
        self.observation_space = batch_space(single.observation_space, num_envs)
        self.action_space = batch_space(single.action_space, num_envs)
        self._stacks: list[PartialInstance] = []

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        source: Any = self.episodes.source
        self._stacks, wanted = [], self.num_envs
        while wanted:
            if isinstance(source, PartialInstance):
                stack = stack_of(source, wanted)
            else:
                stack = self.episodes.checked(
                    draw_stack(source, fresh_seed(self.np_random), "train", wanted)
                )
            self._stacks.append(stack)
            wanted -= len(stack.cell)
        self._seen = np.concatenate([_observe(stack) for stack in self._stacks])
        return self._seen.copy(), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if not self._stacks:
            raise gymnasium.error.ResetNeeded("call reset before step")
        parts = np.split(np.asarray(actions), np.cumsum([len(s.cell) for s in self._stacks])[:-1])
        costs = [
            penalised_cost(s, _allocate(s, part))
            for s, part in zip(self._stacks, parts, strict=True)
        ]
        ended = np.ones(self.num_envs, bool)
        info = {
            "final_obs": self._seen,
            "_final_obs": ended,
            "final_info": {},
            "_final_info": ended,
        }
        return self.reset()[0], -np.concatenate(costs), ended, ~ended, info


def make(episodes: Episodes, parallel: bool, num_envs: int | None, reward: str) -> Any:
    require_known("reward", reward, ["cost"])
    if parallel:
        raise InputError("partial has one agent, which sets all shares; drop parallel")
    return PartialEnv(episodes) if num_envs is None else PartialVectorEnv(episodes, num_envs)


def _observe(data: PartialInstance) -> Floats:
    seen = np.concatenate([state(data), variant_inputs(data)], axis=-1)
    return seen.clip(-LARGEST, LARGEST).astype(np.float32)


def _allocate(data: PartialInstance, action: Any) -> Allocation:
    values = np.asarray(action, float)
    if values.size != 3 * data.cell.size or not np.isfinite(values).all():
        raise InputError(f"an action is {3 * data.devices} numbers from -1 to 1")
    return allocation(data, REACH * values.clip(-1, 1).reshape(*data.cell.shape[:-1], 3, -1))
