"""From the rows of a comparison to one row for each method, best first."""

import numpy as np
import pandas as pd

COUNTS = ["late", "overrun", "window_short", "slot_short"]
RESAMPLES = 2000


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Means over the runs. Ranked by the share of allowed decisions, and then by the gap.

    Cost and gaps are over the allowed runs alone. The gap is split at the best cost found:
    `gap_low` = `gap_energy` + `gap_penalty`. The interval is a 95% bootstrap over instances
    and seeds.
    """
    good = runs["allowed"]
    runs = runs.assign(
        cost=runs["cost"].where(good), training_seconds=runs["training_seconds"].astype(float)
    )
    means = ["allowed", "cost", "gap_low", "gap_high", "seconds", "training_seconds"]
    if "late" in runs:  # a cost that is energy plus penalties
        energy = ((runs["energy_j"] - runs["optimum_energy_j"]) / runs["optimum_high"]).where(good)
        runs = runs.assign(gap_energy=energy, gap_penalty=runs["gap_low"] - energy)
        means += ["gap_energy", "gap_penalty", *COUNTS]
    groups = runs.groupby("method", sort=False)
    table = groups[means].mean().join(groups[["sees", "reward"]].first())
    table[["interval_low", "interval_high"]] = [_interval(group) for _, group in groups]
    table["runs"] = groups.size()
    return table.sort_values(["allowed", "gap_high"], ascending=[False, True], kind="stable")


def _interval(runs: pd.DataFrame) -> tuple[float, float]:
    """From the low end of the lower gaps' interval to the high end of the upper gaps'."""
    ends = []
    for column, level in ("gap_low", 0.025), ("gap_high", 0.975):
        gaps = runs.pivot_table(column, "instance", "seed").to_numpy()
        if len(gaps) < 2:
            return np.nan, np.nan
        rng = np.random.default_rng(0)
        rows, seeds = (rng.multinomial(n, np.full(n, 1 / n), RESAMPLES) for n in gaps.shape)
        total, count = (
            ((rows @ each) * seeds).sum(axis=1) for each in (np.nan_to_num(gaps), np.isfinite(gaps))
        )
        ends.append(float(np.quantile(total[count > 0] / count[count > 0], level)))
    return ends[0], ends[1]
