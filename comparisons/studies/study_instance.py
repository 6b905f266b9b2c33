"""One instance of a study, with what the study knows about it."""

from dataclasses import dataclass, field
from typing import Any

from ...formulations.base import Instance
from .views import DEFAULT_VIEW, View


@dataclass(frozen=True)
class StudyInstance:
    """Instances with the same `draw` share their random numbers."""

    name: str
    instance: Instance  # the true one, on which every decision is scored
    draw: str
    point: dict[str, Any]  # the family, and the settings that drew it or else its sizes
    swept: dict[str, Any] = field(default_factory=dict)
    known: dict[str, Any] | None = None  # the record of its optimum, from a reference set
    views: dict[str, View] = field(default_factory=dict)  # a method picks one by its name

    @property
    def shown(self) -> Instance:
        """What a method decides on, unless it picks another view than the default."""
        return self.views[DEFAULT_VIEW].shown() if self.views else self.instance
