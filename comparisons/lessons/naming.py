"""Names a set of devices or cells in a sentence."""

import numpy as np

from ...formulations.quantities import Bools

MOST_NAMED = 8


def named(which: Bools, noun: str) -> str:
    """Such as 'devices 1, 4', 'every device' or '20 of the 50 devices'."""
    numbers = np.flatnonzero(which) + 1
    if which.all() or not which.any():
        return f"{'every' if which.all() else 'no'} {noun}"
    if len(numbers) > MOST_NAMED:
        return f"{len(numbers):,} of the {len(which):,} {noun}s"
    return f"{noun}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
