"""The demo: both families, with learners trained on the spot."""

from dataclasses import dataclass, field
from typing import Any

from ..formulations.families import generate


@dataclass(frozen=True)
class Part:
    family: str
    title: str
    settings: dict[str, Any]
    instances: int
    methods: tuple[str, ...]
    training_steps: dict[str, int] = field(default_factory=dict)

    def test_instances(self) -> list[Any]:
        """No learner trains on these: the generator keeps the two purposes apart."""
        return [generate(self.family, seed=seed, **self.settings) for seed in range(self.instances)]


PARTS = [
    Part(
        "joint",
        "joint (Xiao et al.): preset shared, 50 devices, 5 cells, 10 slots",
        {"preset": "shared", "devices": 50, "slots": 10},
        4,
        ("exact", "rolling", "ga", "greedy", "ga-pc", "offload-all", "local", "random"),
        {"jofo": 3000, "dqn-plus": 7000},
    ),
    Part(
        "partial",
        "partial (He et al.): P3, 12 devices, 4 cells",
        {"preset": "paper"},
        12,
        ("exact", "ga", "greedy", "equal-shares", "no-offload", "random"),
        {"ddpg": 25_000, "ddpg-plus": 100_000},
    ),
]
