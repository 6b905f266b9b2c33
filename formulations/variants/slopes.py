"""How a variant's cost and limits change with each quantity, near one decision.

Heuristics and learners use these slopes as prices. They only guide: the user's own functions
always judge the result.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..quantities import Floats
from .formulas import MOST_EXCESS, Formulas


@dataclass(frozen=True)
class Slopes:
    """For each quantity that the variant reads, with its entries in the order of `np.ravel`."""

    cost: dict[str, Floats]
    excess: dict[str, Any]  # sparse: the entries of all limits × those of the quantity


def slopes_at(
    formulas: Formulas,
    data: Any,
    values: Mapping[str, Any],
    steps: Mapping[str, float],
    row: int | None = None,
    check: Callable[[], None] = lambda: None,
) -> Slopes:
    """Forward differences, with one step for each quantity.

    With `row`, only that row of each array is varied. `check` may raise to stop the work.
    """
    read: set[str] = set()
    centre = formulas.verdict(data, values, read)
    excess, slopes = centre.excess, Slopes({}, {})
    for name in sorted(read):
        varied = np.array(values[name], float)
        entries = (varied if row is None or not varied.ndim else varied[row]).reshape(-1)
        costs, found = np.zeros(len(entries)), [(np.zeros(0), np.zeros(0, int), np.zeros(0, int))]
        for position, before in enumerate(entries.tolist()):
            check()
            entries[position] = before + steps[name]
            moved = formulas.verdict(data, {**values, name: varied[()]})
            if np.isfinite([moved.cost, centre.cost]).all():
                costs[position] = moved.cost - centre.cost
            if moved.limits.keys() == centre.limits.keys():
                change = moved.excess - excess
                rows = np.flatnonzero((change != 0) & (np.abs(change) < MOST_EXCESS / 2))
                found.append((change[rows], rows, np.full(len(rows), position)))
            entries[position] = before  # only now, since an amount may be this very array
        changes, rows, columns = map(np.concatenate, zip(*found, strict=True))
        slopes.cost[name] = costs / steps[name]
        slopes.excess[name] = sparse.csc_array(
            (changes / steps[name], (rows, columns)), (len(excess), len(entries))
        )
    return slopes


def spreads(samples: list[dict[str, Any]]) -> dict[str, float]:
    """How much an entry of each quantity usually differs between the sample decisions."""
    found = {}
    for name in samples[0]:
        values = np.array([sample[name] for sample in samples])
        found[name] = float(values.std(axis=0).mean() or np.abs(values).mean() or 1.0)
    return found
