"""The task of training a built-in learner."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from ....formulations.files import digest
from ....formulations.generator import FILE_SETTINGS
from ..keys import key_of
from .base import MethodLoader, Record, Task, WorkerContext
from .describing import described


@dataclass(frozen=True)
class TrainTask(Task):
    """Its record holds the agent's file as bytes, because a worker may be on another machine."""

    usual_seconds: ClassVar[float] = 30.0
    loader: MethodLoader
    method: str
    point: dict[str, Any]
    settings: dict[str, Any]
    seed: int
    steps: int | None
    time_limit: float | None
    checkpoint: Path | None = None

    @cached_property
    def key(self) -> str:
        tables = {name: digest(self.point[name]) for name in self.point.keys() & FILE_SETTINGS}
        plan = self.point | tables, self.settings, self.seed, self.steps, self.time_limit
        return key_of("train", self.method, *plan)

    def perform(self, context: WorkerContext) -> Record:
        train = context.loaded(self.loader)
        context.begin(self.seed)
        agent = train(
            self.method,
            seed=self.seed,
            steps=self.steps,
            time_limit=self.time_limit,
            checkpoint=self.checkpoint,
            **{name: value for name, value in self.point.items() if name != "family"},
            **{f"method.{name}": value for name, value in self.settings.items()},
        )
        if agent.training.stopped_by == "interrupt":
            raise KeyboardInterrupt
        with tempfile.TemporaryDirectory() as folder:
            agent.save(file := Path(folder, "agent"))
            return described(agent, self.point["family"]) | {"agent": file.read_bytes()}
