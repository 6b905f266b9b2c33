"""A view stands between a method and an instance, as an estimate or a delayed report does."""

from typing import Protocol

from ...formulations.base import Instance
from ...solvers.result import Result

DEFAULT_VIEW = "default"


class View(Protocol):
    """The method decides on `shown()`, and `judged` says what that gives on the true instance."""

    @property
    def identity(self) -> str | float:
        """What tells it from other views of the same instance. It is part of a run's key."""

    @property
    def note(self) -> str:
        """A sentence for the report, which says what the methods decided on."""

    @property
    def changes_nothing(self) -> bool:
        """Whether a run with this view is the same as a run without it."""

    @property
    def added_cost(self) -> float:
        """What it adds to the cost of every decision."""

    def shown(self) -> Instance:
        """The instance that the method is given."""

    def judged(self, result: Result) -> Result:
        """Takes a result on the instance shown, and returns the result on the true one."""
