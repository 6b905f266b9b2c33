"""From the rows of a comparison to one row for each method, or for each pair of methods."""

from itertools import combinations

import pandas as pd

from .intervals import NO_INTERVAL, interval, mean_interval, seed_margin

COUNTS = ["late", "overrun", "window_short", "slot_short"]
TIE = 1e-9


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Means over the runs. Ranked by the share of allowed decisions, and then by the gap.

    Cost and gaps are over the allowed runs alone. The gap is split at the best cost found:
    `gap_low` = `gap_energy` + `gap_penalty`. The 95% interval is over instances and seeds, and
    goes from the low end for `gap_low` to the high end for `gap_high`.
    """
    good = runs["allowed"]
    runs = runs.assign(cost=runs["cost"].where(good), failed=runs["status"] == "failed")
    means = ["allowed", "feasible", "cost", "gap_low", "gap_high", "seconds", "training_seconds"]
    if "late" in runs and "optimum_late" in runs:  # a cost that is energy plus penalties
        energy = runs["energy_j"] - runs["optimum_energy_j"]
        penalty = (runs["cost"] - runs["energy_j"]) - (
            runs["optimum_high"] - runs["optimum_energy_j"]
        )
        optimum = (
            runs["optimum_high"]
            .replace(0, float("inf"))
            .where(runs["gap_low"].notna() & runs["late"].notna())
        )
        runs = runs.assign(gap_energy=energy / optimum, gap_penalty=penalty / optimum)
        means += ["gap_energy", "gap_penalty", *COUNTS]
    means += [name for name in ("gap_method", "gap_estimate") if name in runs]
    groups = runs.groupby("method", sort=False)
    table = groups[means].mean().join(groups[["sees", "reward"]].first())
    table[["interval_low", "interval_high"]] = [_gap_interval(group) for _, group in groups]
    # An allowed run without a bound, or above an optimum of 0, leaves that end of the mean open.
    # Skipping it would flatter.
    for end in ("low", "high"):
        is_open = (good & runs[f"gap_{end}"].isna()).groupby(runs["method"]).any()
        table.loc[is_open.index[is_open], [f"gap_{end}", f"interval_{end}"]] = float("nan")
    table["runs"], table["failed"] = groups.size(), groups["failed"].sum()
    order = ["allowed", "gap_low"]
    return table.sort_values(order, ascending=[False, True], kind="stable")


def _gap_interval(runs: pd.DataFrame) -> tuple[float, float]:
    # Without a single miss, nothing shows how large a rare one would be.
    is_proven = runs["status"].eq("optimal").all()
    if runs["gap_low"].max() <= TIE and not is_proven:
        return NO_INTERVAL
    low, _ = mean_interval(runs, runs["gap_low"].clip(lower=0))
    _, high = mean_interval(runs, runs["gap_high"].clip(lower=0))
    return low, high


def paired_differences(runs: pd.DataFrame) -> pd.DataFrame:
    """For each pair, how far the gap of `other` is above that of the better ranked `method`.

    Only instances on which every run of both was allowed count. `wins`, `ties` and `losses`
    count those instances, for `method`. The 95% interval is for that pair alone.
    """
    groups = dict(tuple(runs[["method", "instance", "draw", "seed", "gap_low"]].groupby("method")))
    gaps = {name: _instance_gaps(group) for name, group in groups.items()}
    draws = runs.groupby("instance")["draw"].first()
    rows = []
    for pair in combinations(summarise(runs).index, 2):
        lead = (gaps[pair[1]] - gaps[pair[0]]).dropna()
        shared = [groups[name][groups[name]["instance"].isin(lead.index)] for name in pair]
        margins = [seed_margin(each, each["gap_low"]) for each in shared]
        ends = interval(lead, draws.loc[lead.index], margins)
        counts = (lead > TIE).sum(), (lead.abs() <= TIE).sum(), (lead < -TIE).sum()
        rows.append([*pair, len(lead), lead.mean(), *ends, *counts])
    columns = "method other instances difference interval_low interval_high wins ties losses"
    return pd.DataFrame(rows, columns=columns.split())


def _instance_gaps(runs: pd.DataFrame) -> pd.Series:
    """The mean gap of each instance on which every run has one."""
    gaps = runs.groupby("instance")["gap_low"]
    return gaps.mean()[gaps.count() == gaps.size()]
