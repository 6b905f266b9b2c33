"""The figures of a run that a report can draw, each beside the same figure of the optimum."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Measure:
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


def _tasks(runs: Any) -> Any:
    return runs["devices"] * runs["slots"]


MEASURES = {
    "cost": Measure("cost", "cost"),
    "energy": Measure("energy (J)", "energy_j"),
    "time": Measure("time of a round (s)", "time_s"),
    "total_energy": Measure(
        "energy (J per device and slot)",
        "energy_j",
        lambda runs: runs["devices"] * runs.get("slots", 1),
    ),
    "task_energy": Measure("task energy (J per device and slot)", "task_energy_j", _tasks),
    "training_energy": Measure(
        "training energy (J per device and slot)", "training_energy_j", _tasks
    ),
    "late": Measure("late tasks (%)", "late", lambda runs: _tasks(runs) / 100),
    "short_windows": Measure(
        "short windows (% of devices × slots)", "window_short", lambda runs: _tasks(runs) / 100
    ),
    "short_slots": Measure("short slots (%)", "slot_short", lambda runs: runs["slots"] / 100),
    "paper_cost": Measure("cost (22) per device and slot", "paper_cost", _tasks),
}
