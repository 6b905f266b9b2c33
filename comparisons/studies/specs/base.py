"""What every method of a study has, whatever its kind."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol

from ....formulations.family import Family
from ....learners.table import ANY_FAMILY, learners_of
from ..own_curves import OwnCurve
from ..reuse.file_states import State
from ..study_instance import StudyInstance
from ..tasks.base import MethodLoader, Record, Task
from ..views import DEFAULT_VIEW


class Finished(Protocol):
    """The tasks that are done."""

    def finished(self, task: Task) -> Record:
        """A task's record."""

    def inputs_of(self, task: Task) -> Iterator[tuple[str, State]]:
        """Each path that a task used, with its state."""


@dataclass(frozen=True)
class PlannedRun:
    """One run that a method is to make, or else the reason why it cannot."""

    seed: int
    sees: str
    loader: MethodLoader | None
    failure: str | None = None
    training: dict[str, Any] | None = None
    agent_key: str | None = None  # in the store


@dataclass(frozen=True, kw_only=True)
class MethodSpec:
    """A method with its settings and its budget. Variants of one entry share their `group`."""

    is_own: ClassVar[bool] = True  # the user's, and not built in
    runs_here: ClassVar[bool] = True  # False if its decisions were made by another program
    label: str
    time_limit: float | None
    group: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    swept: dict[str, Any] = field(default_factory=dict)
    view: str = DEFAULT_VIEW
    training_seconds: float | None = None  # as the user states it
    curves: tuple[OwnCurve, ...] = ()  # of its training, as the user measured them

    def check(self, instances: list[StudyInstance]) -> None:
        """Refuse what is sure to fail, without running anything."""

    def preparations(self, item: StudyInstance, seeds: int) -> list[Task]:
        """What must be finished before `planned_runs` is asked."""
        return []

    def planned_runs(self, item: StudyInstance, seeds: int, done: Finished) -> Iterator[PlannedRun]:
        """Its runs on one instance. `done` has the record of each preparation."""
        raise NotImplementedError

    def is_reconstruction(self, family: Family, plan: PlannedRun) -> bool:
        """Whether it is our own reading of a published method. An agent's training tells."""
        training = plan.training or {}
        if (owner := training.get("written_for", family.base_name)) == ANY_FAMILY:
            return False
        entry = learners_of(owner).get(training["method"]) if training else None
        return entry is not None and entry.is_reconstruction

    @property
    def run_settings(self) -> dict[str, Any]:
        return self.settings

    def stated(self, family: Family) -> dict[str, Any]:
        """For the record: all that defines it, defaults included."""
        if self.training_seconds is None:
            return {"settings": self.settings}
        return {"settings": self.settings, "stated_training_seconds": self.training_seconds}


def runs_for_seeds(
    about: Record, loader: MethodLoader, seeds: int, first: int = 0
) -> Iterator[PlannedRun]:
    """The runs of a method that `described` has described."""
    if "failure" in about:
        yield PlannedRun(first, "unknown", None, about["failure"])
        return
    loader = replace(loader, uses_time_limit=about["uses_time_limit"])
    agent_key = about["key"] if "agent" in about else None
    for seed in range(first, first + (seeds if about["is_random"] else 1)):
        yield PlannedRun(seed, about["sees"], loader, None, about["training"], agent_key)
