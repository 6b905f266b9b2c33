"""A trained policy as a method, and its file: safetensors, so that loading runs no code."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import safetensors.torch
import torch

from ..formulations.base import Instance
from ..formulations.errors import InputError, blaming
from ..formulations.files import PathLike, checked_path, replacing
from ..solvers.budget import Budget
from ..solvers.method import Answer, Run, Settings, Sight
from .learner import Policy
from .networks import one_thread
from .table import learner_named

AGENT_FORMAT = "offgap-agent/1"


@dataclass(frozen=True)
class Training:
    """How an agent was trained. `curve` has the validation cost and gap at each check."""

    method: str
    instances: dict[str, Any]
    seed: int
    steps: int
    seconds: float
    stopped_by: str | None
    curve: list[dict[str, Any]]


@dataclass(frozen=True, eq=False)
class Agent:
    policy: Policy
    training: Training

    @property
    def name(self) -> str:
        return self.training.method

    @property
    def reward(self) -> str:
        """What it was trained on: the judged `cost`, or the `paper`'s (22)."""
        return getattr(self.policy.settings, "reward", "cost")

    def sees(self, family: str) -> Sight:
        limited = not getattr(self.policy.settings, "sees_others", True)
        return Sight.OWN if limited else learner_named(self.name).sees

    def is_random(self, family: str) -> bool:
        return getattr(self.policy, "is_random", False)

    def prepare(self, instance: Instance, settings: Mapping[str, Any]) -> Run:
        Settings.read(settings)
        if instance.family != (family := learner_named(self.name).family):
            raise InputError(f"this {self.name} agent is for {family}, not for {instance.family}")
        for name, value in self.policy.traits(instance).items():
            if value != self.policy.fits[name]:
                raise InputError(
                    f"this {self.name} agent was trained with {name} = {self.policy.fits[name]}, "
                    f"and the instance has {value}; train one with the instance's settings"
                )
        return self._run

    def _run(self, instance: Instance, budget: Budget, seed: int) -> Answer:
        with torch.no_grad(), one_thread():
            decision = self.policy.decide(instance, np.random.default_rng(seed))
        how = {"reward": self.reward, "training_steps": self.training.steps}
        return Answer(decision, details=how | {"training_seconds": self.training.seconds})

    def save(self, path: PathLike) -> None:
        about = {"fits": self.policy.fits, "settings": self.policy.settings.model_dump()}
        write_tensors(path, AGENT_FORMAT, self.policy.state_dict(), about | asdict(self.training))

    def __repr__(self) -> str:
        return f"<{self.name} agent: {self.training.steps:,} steps, reward '{self.reward}'>"


def load_agent(path: PathLike) -> Agent:
    with blaming(path):
        tensors, about = read_tensors(checked_path(path), AGENT_FORMAT)
        try:
            fits, settings = about.pop("fits"), about.pop("settings")
            training = Training(**about)
            entry = learner_named(training.method)
            with torch.device("meta"):  # allocates nothing, whatever sizes the file claims
                shapes = entry.load().policy_type(fits, entry.settings.read(settings)).state_dict()
            if {k: v.shape for k, v in shapes.items()} != {k: v.shape for k, v in tensors.items()}:
                raise ValueError("its weights do not fit its settings")
            if not all(tensor.isfinite().all() for tensor in tensors.values()):
                raise ValueError("some weights are not numbers")
            with torch.random.fork_rng(devices=[]):
                policy = entry.load().policy_type(fits, entry.settings.read(settings))
            policy.load_state_dict(tensors)
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"the agent is damaged ({error}); train it again") from None
        return Agent(policy, training)


def write_tensors(
    path: PathLike, kind: str, tensors: Mapping[str, torch.Tensor], about: dict[str, Any]
) -> None:
    own = {name: tensor.detach().cpu().clone() for name, tensor in tensors.items()}
    with replacing(path) as scratch:
        scratch.write_bytes(
            safetensors.torch.save(own, {"format": kind, "about": json.dumps(about)})
        )


def read_tensors(path: PathLike, kind: str) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = file.metadata() or {}
            if header.get("format") != kind:
                raise ValueError(f"its format is {header.get('format')!r}")
            return {name: file.get_tensor(name) for name in list(file.keys())}, json.loads(
                header["about"]
            )
    except (safetensors.SafetensorError, KeyError, ValueError, RecursionError) as error:
        raise InputError(f"this is not an {kind} file from `offgap train` ({error})") from None
