"""A built-in method that needs no training."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from ....solvers.method import BuiltIn
from ....solvers.solving import as_method
from ..study_instance import StudyInstance
from ..tasks.base import MethodLoader
from ..tasks.describing import described
from .base import Finished, MethodSpec, PlannedRun, runs_for_seeds


@dataclass(frozen=True, kw_only=True)
class BuiltInSpec(MethodSpec):
    is_own = False
    method: BuiltIn

    def check(self, instances: list[StudyInstance]) -> None:
        for family in {item.instance.family for item in instances}:
            self.method.variant(family).settings.read(self.settings)

    def planned_runs(
        self, item: StudyInstance, seeds: int, finished: Finished
    ) -> Iterator[PlannedRun]:
        family = item.instance.family
        return runs_for_seeds(described(self.method, family), self.loader(family), seeds)

    def stated(self, family: str) -> dict[str, Any]:
        settings = self.method.variant(family).settings.read(self.settings)
        return {"name": self.method.name, "settings": settings.model_dump(mode="json")}

    def loader(self, family: str) -> MethodLoader:
        name, uses_gap = self.method.name, self.method.variant(family).uses_gap
        return MethodLoader(name, partial(as_method, name), uses_gap=uses_gap)
