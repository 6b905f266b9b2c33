"""Plays an instance slot by slot, and shows a causal method only the past and the present."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import quantities as q
from ..errors import InputError
from ..quantities import Floats, Ints
from .evaluator import Outcome, check_choices, simulate
from .instance import JointInstance, Schedule
from .variant_progress import History, Progress


@dataclass(frozen=True)
class Observation:
    """All devices in the present slot."""

    slot: int  # counted from 0
    slots: int
    present: JointInstance  # this slot alone
    recent: Ints  # (ϕ−1)×N counted samples, oldest first
    progress: Progress | None = None  # of a variant

    @property
    def left(self) -> dict[str, Floats]:
        """What the earlier slots have left of each of a variant's limits."""
        return self.progress.left if self.progress else {}

    def try_out(self, place: Ints, batch: Ints) -> Outcome:
        """What these choices would do now. They may be stacked: ...×N."""
        waiting = self.present.first_checked_slot - self.slot
        return simulate(
            self.present, place[..., None, :], batch[..., None, :], self.recent, waiting
        )


SlotRule = Callable[[Observation], tuple[Any, Any]]


class SlotStepper:
    def __init__(self, instance: JointInstance) -> None:
        self._instance = instance
        self._place = np.zeros((instance.slots, instance.devices), np.int64)
        self._batch = np.zeros_like(self._place)
        self._history = History(instance) if instance._definition else None
        self.observation: Observation | None = self._observe(0, instance.earlier_samples)

    @property
    def schedule(self) -> Schedule:
        return Schedule(self._place.copy(), self._batch.copy())

    @property
    def progress(self) -> Progress | None:
        """Where a variant stands now, also after the last slot. None for `joint` itself."""
        if self.observation is not None:
            return self.observation.progress
        if self._history is None:
            return None
        return Progress(self._history, self._instance.slots, self._instance)

    def step(self, place: Any, batch: Any) -> Outcome:
        """Play N places and N batches. After the last slot, `observation` is None."""
        now = self.observation
        if now is None:
            raise InputError("the last slot has been played")
        data, sizes = now.present, {"N": now.present.devices}
        place = q.read_array("place", place, q.Quantity(0, data.cells, whole=True), "N", sizes)
        batch = q.read_array("batch", batch, q.COUNT, "N", sizes)
        check_choices(data, place[None], batch[None], now.slot)
        self._place[now.slot], self._batch[now.slot] = place, batch
        outcome = now.try_out(place, batch)
        if self._history:
            self._history.record(place, batch, outcome)
        recent = np.concatenate([now.recent, outcome.counted])[1:]
        self.observation = self._observe(now.slot + 1, recent)
        return outcome

    def _observe(self, slot: int, recent: Ints) -> Observation | None:
        data = self._instance
        if slot == data.slots:
            return None
        present, progress = data.excerpt(slot, slot + 1), None
        if self._history:
            self._history.seen.append(present)
            progress = Progress(self._history, slot)
        return Observation(slot, data.slots, present, q.frozen(recent), progress)


def run_policy(instance: JointInstance, policy: SlotRule) -> Schedule:
    stepper = SlotStepper(instance)
    while stepper.observation is not None:
        stepper.step(*policy(stepper.observation))
    return stepper.schedule
