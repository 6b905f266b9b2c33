"""The figures of a run that a report can draw, each beside the same figure of the optimum."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...formulations.family import Family
from .columns import NOT_FIGURES

OBJECTIVE_NAMES = "objective", "cost"  # both are the objective, in its own sign


@dataclass(frozen=True)
class Measure:
    """A column of the runs, divided by `over(runs)`."""

    title: str
    column: str
    over: Callable[[Any], Any] = lambda runs: 1

    def applies_to(self, runs: Any) -> bool:
        return self.column in runs and self.optimum_column in runs

    def of_methods(self, runs: Any) -> Any:
        """NaN where a decision is not allowed: breaking a constraint can save anything."""
        return (runs[self.column] / self.over(runs)).where(runs["allowed"])

    def of_optimum(self, runs: Any) -> Any:
        return runs[self.optimum_column] / self.over(runs)

    @property
    def optimum_column(self) -> str:
        return "optimum_high" if self.column == "cost" else f"optimum_{self.column}"


@dataclass(frozen=True)
class Chart:
    """A bar for each method, made of some measures. They are given by their names in the legend."""

    name: str  # of its file
    caption: str
    axis: str
    parts: Mapping[str, Measure]


@dataclass(frozen=True)
class CostSplit:
    """The cost is the figure in `column` plus a rest, and so a gap has these two parts."""

    column: str
    names: tuple[str, str]
    caption: str


@dataclass(frozen=True)
class FamilyMeasures:
    """What a family adds to reports. Every figure of its score is a measure without this."""

    named: Mapping[str, Measure] = field(default_factory=dict)
    counts: tuple[str, ...] = ()  # the figures that count violations, for summaries
    split: CostSplit | None = None
    charts: tuple[Chart, ...] = ()
    charts_title: str = ""
    curves: Mapping[str, str] = field(default_factory=dict)  # titles of learning curves' figures


def offered_measures(family: Family, figures: Iterable[str]) -> list[str]:
    """The names that a study may ask for, given the keys of one of the family's scores."""
    figures = [name for name in figures if name not in NOT_FIGURES]
    declared = family.extra("measures") or FamilyMeasures()
    named = [name for name, measure in declared.named.items() if measure.column in figures]
    return list(dict.fromkeys([*OBJECTIVE_NAMES, *named, *figures]))
