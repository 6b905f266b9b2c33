"""A node of the search: the limits that branching has put on batches, counts and short slots."""

from dataclasses import dataclass, field, replace
from math import inf

import numpy as np

from ...formulations.quantities import Ints

Range = tuple[float, float]


@dataclass(frozen=True)
class Node:
    """Batches are indices into `batch_sizes`."""

    trainers: Ints  # at least so many train in each slot, which slows the uploads
    batches: dict[tuple[int, int], Range] = field(default_factory=dict)  # by slot and device
    paths: dict[int, Ints] = field(default_factory=dict)  # devices that a dive has fixed
    counts: dict[tuple[int, int], Range] = field(default_factory=dict)  # batches ≥ k in slot t
    short: dict[int, Range] = field(default_factory=dict)  # by slot
    some_short: bool = False

    def split(self, name: str, key: object, below: int) -> list["Node"]:
        """The halves in which this entry is at most `below`, and more than that."""
        limits = getattr(self, name)
        low, high = limits.get(key, (0, inf))
        halves = (low, min(below, high)), (max(below + 1, low), high)
        return [replace(self, **{name: limits | {key: half}}) for half in halves]

    def batch_ranges(self, slots: int, devices: int, batches: int) -> tuple[Ints, Ints]:
        low, high = np.zeros((slots, devices), np.int64), np.full((slots, devices), batches - 1)
        for task, (least, most) in self.batches.items():
            low[task], high[task] = least, min(most, batches - 1)
        for device, path in self.paths.items():
            low[:, device] = high[:, device] = path
        return low, high
