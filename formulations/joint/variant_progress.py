"""A variant of `joint` during its horizon: the cost so far, and what is left of each limit.

The user's functions are written for a whole horizon. They are given quantities of 0 for the slots
that are still to be played, and in place of later data the mean of the slots seen so far.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from ..quantities import Floats, Ints
from ..variants.formulas import Verdict
from .evaluator import Outcome, simulate
from .variant_quantities import quantities_of


class History:
    """The slots that have been shown and played. It holds nothing of any later one."""

    def __init__(self, instance: Any) -> None:
        self.family, self.slots = instance._definition, instance.slots
        self.seen: list[Any] = []
        self.played: list[dict[str, Any]] = []
        self.shapes = {name: np.shape(value) for name, value in instance.own_data.items()}

    def record(self, place: Ints, batch: Ints, outcome: Outcome) -> None:
        """Add the N places and batches of the slot that was shown last."""
        self.played.append(quantities_of(self.seen[-1], place[None], batch[None], outcome))

    def forecast(self, known: int) -> Any:
        """An instance of the whole horizon, from its first `known` slots."""
        seen, first = self.seen[:known], self.seen[0]
        data = first.excerpt(0, 1)
        axes = {f.name: f.metadata.get("axes", "") for f in fields(first)} | first.own_axes
        for name, letters in axes.items():
            if vars(first)[name] is None and self.shapes.get(name):  # hidden from every slot
                usual = np.mean(self.family.usual_data.get(name, 1.0))
                data._set(name, np.full(self.shapes[name], usual))
            elif "T" in letters:
                axis = letters.index("T")
                past = np.concatenate([vars(each)[name] for each in seen], axis)
                is_real = past.dtype.kind == "f"
                later = past.mean(axis, keepdims=True) if is_real else vars(seen[-1])[name]
                data._set(
                    name, np.concatenate([past, later.repeat(self.slots - known, axis)], axis)
                )
        return data

    @cached_property
    def nothing_played(self) -> dict[str, Any]:
        """The quantities of one slot, all 0."""
        first, zeros = self.seen[0], np.zeros((1, self.seen[0].devices), np.int64)
        values = quantities_of(first, zeros, zeros, simulate(first, zeros, zeros))
        return {name: np.zeros_like(value) for name, value in values.items()}

    @cached_property
    def samples(self) -> list[dict[str, Any]]:
        """The quantities of some random schedules, if all slots were like the first."""
        return self.family.sample_quantities(self.forecast(1), 4)

    @cached_property
    def usual_cost(self) -> float:
        """The size of the variant's cost for those."""
        data = self.forecast(1)
        costs = np.array([self.family.formulas.verdict(data, q).cost for q in self.samples])
        return float(np.abs(costs[np.isfinite(costs)]).max(initial=0)) or 1.0


@dataclass(frozen=True)
class Progress:
    """Where a variant stands before this slot. `whole` is the instance, once all is played."""

    history: History
    slot: int
    whole: Any = None

    @cached_property
    def data(self) -> Any:
        return self.whole or self.history.forecast(self.slot + 1)

    @cached_property
    def values(self) -> dict[str, Any]:
        """The quantities of the whole horizon, with 0 for this slot and the later ones."""
        history = self.history
        slots = history.played[: self.slot] + [history.nothing_played] * (history.slots - self.slot)
        values = {k: np.concatenate([q[k] for q in slots]) for k in slots[0] if k != "cost"}
        return values | {"cost": np.sum([q["cost"] for q in slots])}

    @cached_property
    def verdict(self) -> Verdict:
        return self.history.family.formulas.verdict(self.data, self.values)

    @property
    def left(self) -> dict[str, Floats]:
        """For each constraint, its limit less its amount so far."""
        return {name: each.limit - each.amount for name, each in self.verdict.limits.items()}
