"""The joint family as environments: one agent for all devices, or one for each device.

An episode is an instance, and a step is a slot. A place out of range, which the masks rule out,
is played as the device itself.
"""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from ...formulations.errors import InputError, require_known
from ...formulations.families import read_decision
from ...formulations.joint.instance import JointInstance, Schedule
from ...formulations.joint.stepper import SlotStepper
from ...formulations.quantities import Bools, Floats, Ints
from ...solvers.method import Sight
from ..episodes import Episodes
from . import own_view
from .variant_costs import EpisodeCosts, require_reward_fits

SEES = Sight.PRESENT


class JointEnv(gymnasium.Env[Any, Any]):
    """Observation: N×F, a row for each device. Action: N places, then N indices of batches."""

    def __init__(self, episodes: Episodes, reward: str = "cost") -> None:
        require_known("reward", reward, ["cost", "paper"])
        self.episodes, self.reward, data = episodes, reward, episodes.example
        require_reward_fits(data, reward)
        shape = data.devices, own_view.width(data.cells, data.window) + own_view.variant_width(data)
        self.observation_space = spaces.Box(0, own_view.LARGEST, shape, np.float32)
        self.choices = np.repeat([data.cells + 1, len(data.batch_sizes)], data.devices)
        self.action_space = spaces.MultiDiscrete(self.choices)
        self.stepper: SlotStepper | None = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.instance: JointInstance = self.episodes.draw(self.np_random)
        self.stepper, self._views = SlotStepper(self.instance), own_view.slot_views(self.instance)
        self._penalty, self._reachable = (
            own_view.training_penalty(self.instance),
            self.instance.reachable,
        )
        self._variant_costs = EpisodeCosts()
        return self._observe(), {"action_mask": self.action_masks()}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """The horizon's end ends the problem itself, so it is never a cut-off."""
        if self.stepper is None or self.stepper.observation is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        picks = np.ravel(action)
        if (
            picks.shape != self.choices.shape
            or not ((picks >= 0) & (picks < self.choices) & (picks % 1 == 0)).all()
        ):
            raise InputError(
                f"an action is {len(self.choices) // 2} places from 0 to {self.choices[0] - 1}, "
                f"then as many indices of batches from 0 to {self.choices[-1] - 1}"
            )
        place, batch = picks.astype(np.int64).reshape(2, -1)
        place = place * self.places_in_range()[np.arange(len(place)), place]
        outcome = self.stepper.step(place, self.instance.batch_sizes[batch])
        if progress := self.stepper.progress:
            costs = self._variant_costs.of_slot(outcome, progress)
        elif self.reward == "paper":
            costs = outcome.paper_cost()[0]
        else:
            costs = outcome.cost(self._penalty)[0]
        seen = self._observe()
        info = {"device_costs": costs, "action_mask": self.action_masks()}
        return seen, -float(costs.sum()), self.stepper.observation is None, False, info

    @property
    def decision(self) -> Schedule | None:
        """What was played, once the episode has ended."""
        if self.stepper is None or self.stepper.observation is not None:
            return None
        return self.stepper.schedule

    def action_for(self, decision: Any) -> Ints:
        """The action that plays the present slot of a decision, or of a dict with its keys."""
        if self.stepper is None or self.stepper.observation is None:
            raise gymnasium.error.ResetNeeded("call reset before action_for")
        schedule: Any = read_decision(self.instance, decision)
        batches = self.instance.batch_for(schedule.batch)
        return np.concatenate([schedule.place[self._slot], batches[self._slot]])

    def places_in_range(self) -> Bools:
        """N×(M+1)"""
        return self._reachable[self._slot]

    def action_masks(self) -> Bools:
        """The choices of each entry of the action, end to end, as sb3-contrib takes them."""
        return np.append(
            self.places_in_range(), np.ones(self.choices[len(self.choices) // 2 :].sum(), bool)
        )

    def _observe(self) -> Floats:
        assert self.stepper is not None
        if (now := self.stepper.observation) is None:
            return np.zeros(self.observation_space.shape or (), np.float32)
        self._slot = now.slot
        return own_view.with_variant(own_view.with_recent(self._views[now.slot].copy(), now), now)


class DevicesEnv(ParallelEnv):
    """Each device sees its own row, and picks place × K + the index of its batch."""

    metadata: ClassVar = {"name": "offgap_joint_v1", "render_modes": []}
    render_mode = None

    def __init__(self, episodes: Episodes, reward: str = "cost") -> None:
        self.joint, data = JointEnv(episodes, reward), episodes.example
        self.possible_agents = [f"device_{i + 1}" for i in range(data.devices)]
        self.agents: list[str] = []
        self._batches, row = len(data.batch_sizes), (self.joint.observation_space.shape or ())[1:]
        self.observation_spaces = {
            agent: spaces.Box(0, own_view.LARGEST, row, np.float32)
            for agent in self.possible_agents
        }
        self.action_spaces = {
            agent: spaces.Discrete((data.cells + 1) * self._batches)
            for agent in self.possible_agents
        }

    @property
    def decision(self) -> Schedule | None:
        """What was played, once the episode has ended."""
        return self.joint.decision

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> Any:
        self.agents = self.possible_agents[:]
        return self._each(self.joint.reset(seed=seed)[0]), self._infos()

    def step(self, actions: dict[str, Any]) -> Any:
        if missing := [agent for agent in self.agents if agent not in actions]:
            raise InputError(f"there is no action for {missing[0]}")
        seen, _, ended, _, info = self.joint.step(
            _joined([actions[agent] for agent in self.agents], self._batches)
        )
        self.agents = [] if ended else self.agents
        flags = (dict.fromkeys(self.possible_agents, flag) for flag in (ended, False))
        return self._each(seen), self._each((-info["device_costs"]).tolist()), *flags, self._infos()

    def _infos(self) -> dict[str, Any]:
        masks = self.joint.places_in_range().repeat(self._batches, axis=1).astype(np.int8)
        return self._each([{"action_mask": mask} for mask in masks])

    def _each(self, values: Any) -> dict[str, Any]:
        return dict(zip(self.possible_agents, values, strict=True))


def make(episodes: Episodes, parallel: bool, num_envs: int | None, reward: str) -> Any:
    if parallel and num_envs is not None:
        raise InputError("a parallel environment already steps all devices at once; drop num_envs")
    if num_envs is not None:  # each step is vectorised over the devices already
        return gymnasium.vector.SyncVectorEnv([lambda: JointEnv(episodes, reward)] * num_envs)
    return (DevicesEnv if parallel else JointEnv)(episodes, reward)


def _joined(actions: list[Any], batches: int) -> Ints:
    return np.concatenate(np.divmod(np.ravel(actions), batches))
