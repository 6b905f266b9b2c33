"""The task of running one method on one instance."""

import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ....formulations.base import Instance
from ....formulations.errors import InputError
from ....solvers.method import Method
from ....solvers.solving import solve
from ..keys import key_of
from ..views import View
from .base import MethodLoader, Record, Task, WorkerContext


@dataclass(frozen=True)
class SolveTask(Task):
    """One method on one instance. With a `view`, it decides on what the view shows."""

    loader: MethodLoader
    instance: Instance
    seed: int
    gap: float
    time_limit: float | None
    settings: dict[str, Any] = field(default_factory=dict)
    view: View | None = None

    @cached_property
    def key(self) -> str:
        view = self.view.identity if self.view else None
        budget = self.loader.uses_gap and self.gap, self.loader.uses_time_limit and self.time_limit
        method = self.loader.identity, self.settings, self.seed
        return key_of("run", *method, self.instance.fingerprint, view, *budget)

    @property
    def run_limit(self) -> float | None:
        """Our own methods watch the clock, and are killed only if that fails."""
        if self.time_limit is None:
            return None
        return 1.1 * self.time_limit + 1 if self.loader.worker_group else 2 * self.time_limit + 60

    @property
    def key_with_limit(self) -> str:
        return f"{self.key} within {self.time_limit} s"

    def ended_freely(self, record: Record) -> bool:
        in_time = self.time_limit is None or (record["seconds"] or 0) <= self.time_limit
        return in_time and not record["stopped_by"]

    def perform(self, context: WorkerContext) -> Record:
        shown = self.view.shown() if self.view else self.instance
        given = copy.copy(shown) if self.loader.worker_group else shown
        method: Method = context.loaded(self.loader)
        method.prepare(given, self.settings)
        context.begin(self.seed)
        budget: Any = {"gap": self.gap, "time_limit": self.time_limit, "seed": self.seed}
        result = solve(given, method, **budget, **self.settings)
        if result.stopped_by == "interrupt":
            raise KeyboardInterrupt
        if given is not shown and (given.fresh_fingerprint(), given.meta) != (
            shown.fingerprint,
            shown.meta,
        ):
            raise InputError("it changed its instance; work on a copy")
        result = self.view.judged(result) if self.view else result
        return result.to_dict() | {
            "seconds": result.details.get("reported_seconds", result.seconds),
            "time_limit": self.time_limit,
            "violations": result.score.violations if result.score else "",
        }
