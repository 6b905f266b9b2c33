"""The user's own methods: a function or a policy in a file, or an object in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from ....learners.environments import sight
from ....solvers.method import Method
from ..keys import key_of
from ..serialisation import SerialisedMethod
from ..sources import LoadedPolicy, Source
from ..study_instance import StudyInstance
from ..tasks.base import MethodLoader, Task
from ..tasks.describing import DescribeTask, described
from .base import Finished, MethodSpec, PlannedRun, runs_for_seeds

IMPORT_LIMIT_S = 120.0
POLICY_LIMIT_S = 3600.0


@dataclass(frozen=True, kw_only=True)
class FunctionSpec(MethodSpec):
    source: Source

    def stated(self, family: str) -> dict[str, Any]:
        return {"source_hash": self.source.identity, "settings": self.settings}

    def preparations(self, item: StudyInstance, seeds: int) -> list[Task]:
        identity = self.source.identity
        loader = MethodLoader(identity, self.source.as_method, identity, IMPORT_LIMIT_S)
        return [DescribeTask(loader, item.instance.family)]

    def planned_runs(
        self, item: StudyInstance, seeds: int, finished: Finished
    ) -> Iterator[PlannedRun]:
        (probe,) = self.preparations(item, seeds)
        return runs_for_seeds(finished(probe), probe.loader, seeds)


@dataclass(frozen=True, kw_only=True)
class PolicySpec(FunctionSpec):
    """`load(point, seed)` may train, so it runs for each seed and counts as training time."""

    parallel: bool
    training_limit: float | None

    def planned_runs(
        self, item: StudyInstance, seeds: int, finished: Finished
    ) -> Iterator[PlannedRun]:
        sees = sight(item.instance.family, self.parallel)
        failure = finished(*self.preparations(item, seeds)).get("failure")
        for seed in range(seeds):
            plan = item.point, seed, self.parallel
            loader = MethodLoader(
                key_of(self.source.identity, *plan, self.settings),
                partial(LoadedPolicy.load, self.source, *plan, self.settings),
                self.source.identity,
                IMPORT_LIMIT_S + (self.training_limit or POLICY_LIMIT_S),
            )
            yield PlannedRun(seed, sees, None if failure else loader, failure)

    @property
    def run_settings(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True, kw_only=True)
class ObjectSpec(MethodSpec):
    """A function, an agent or a policy from the caller's own process."""

    method: Method

    def check(self, instances: list[StudyInstance]) -> None:
        for item in instances:
            self.method.prepare(item.shown, self.settings)

    def planned_runs(
        self, item: StudyInstance, seeds: int, finished: Finished
    ) -> Iterator[PlannedRun]:
        return runs_for_seeds(described(self.method, item.instance.family), self._loader, seeds)

    @cached_property
    def _loader(self) -> MethodLoader:
        serialised = SerialisedMethod(self.method)
        return MethodLoader(serialised.identity, serialised, serialised.identity)
