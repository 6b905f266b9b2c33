"""What a study is, however it was stated."""

from dataclasses import dataclass, field, fields
from typing import Any, get_type_hints

from ...formulations.errors import InputError, blaming
from ...formulations.families import find_family
from ...formulations.quantities import Quantity
from ..statistics.measures import MEASURES
from .specs.base import MethodSpec
from .study_instance import StudyInstance

SEEDS = Quantity(1, 10_000, whole=True)
MAX_RUNS = 1_000_000


@dataclass(frozen=True)
class Study:
    title: str
    instances: list[StudyInstance]
    methods: list[MethodSpec]
    seeds: int
    gap: float
    reference_limit: float | None
    measures: tuple[str, ...] = ()
    document: dict[str, Any] = field(default_factory=dict)  # as it was stated

    def __post_init__(self) -> None:
        """Refuse now, and not after an hour of other runs."""
        if not self.instances or not self.methods:
            raise InputError("a comparison needs at least one instance and one method")
        if len(self.instances) * len(self.methods) * self.seeds > MAX_RUNS:
            raise InputError(f"instances × methods × seeds is above the limit of {MAX_RUNS:,}")
        _check_measures(self.measures, {item.instance.family for item in self.instances})
        for spec in self.methods:
            with blaming(spec.label):
                spec.check(self.instances)


def _check_measures(names: tuple[str, ...], families: set[str]) -> None:
    score_types = [get_type_hints(find_family(family).score)["return"] for family in families]
    figures = {each.name for score_type in score_types for each in fields(score_type)}
    offered = [name for name, measure in MEASURES.items() if measure.column in figures]
    for name in names:
        if name not in offered:
            family = " or ".join(sorted(families))
            raise InputError(f"{family} has no measure '{name}'; use one of: {', '.join(offered)}")
