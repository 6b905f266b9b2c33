"""Takes from each share what it does not need, and spreads that over its group.

Where only the slowest device counts, or each device has a deadline, most shares have no slope,
so a gradient method crawls. Trimming evens such devices out in a few rounds.
"""

import numpy as np

from ...formulations.quantities import Bools, Floats, Ints
from .landscape import Landscape
from .neighbours import changed

ROUNDS = 12
BISECTIONS = 10
LEAST_CUT = 1e-4  # of a share


def trimmed(landscape: Landscape, genes: Floats) -> Floats:
    """Genes that are no worse."""
    space = landscape.space
    if not space.share_groups:
        return genes
    genes, rank = space.encode(space.decode(genes)), landscape.rank(genes)
    shares = np.concatenate([np.arange(space.size)[group] for group in space.share_groups])
    for _ in range(ROUNDS):
        trial = genes.copy()
        for start in range(0, len(shares), landscape.rows_at_once):
            block = shares[start : start + landscape.rows_at_once]
            trial[block] = _least_needed(landscape, genes, rank, block)
        for group in space.share_groups:
            trial[group] /= trial[group].sum() or 1
        trial_rank = landscape.rank(trial)
        if not trial_rank < rank - 1e-6 * abs(rank):
            break
        genes, rank = trial, trial_rank
    return genes


def _least_needed(landscape: Landscape, genes: Floats, rank: float, positions: Ints) -> Floats:
    """For each position, the smallest value that does no harm while the others stay."""

    def is_harmless(which: Ints, cuts: Floats) -> Bools:
        if not which.size:
            return np.zeros(0, bool)
        rows = changed(genes, positions[which], genes[positions[which]] * (1 - cuts))
        return landscape.ranks(rows) <= rank

    cuts = np.zeros(len(positions))
    slack = np.flatnonzero(genes[positions] > 0)
    slack = slack[is_harmless(slack, cuts[slack] + LEAST_CUT)]
    is_unneeded = is_harmless(slack, cuts[slack] + 1)
    cuts[slack[is_unneeded]], slack = 1, slack[~is_unneeded]
    for step in 0.5 ** np.arange(1, BISECTIONS + 1):
        cuts[slack] += step * is_harmless(slack, cuts[slack] + step)
    return genes[positions] * (1 - cuts)
