"""From the rows of a comparison to one row for each method, or for each pair of methods."""

from itertools import combinations

import pandas as pd

from ...solvers.method import Sight
from .columns import ABSOLUTE, BEST_KNOWN
from .intervals import NO_INTERVAL, interval, mean_interval, seed_margin
from .terms import Terms, with_one_kind_of_gap

TIE = 1e-9


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Means over the runs. Ranked by the share of allowed decisions, and then by the gap.

    Cost and gaps are over the allowed runs alone. Where a family splits its cost, the parts of
    the gap sum to `gap_low`. The 95% interval is over instances and seeds, and goes from the low
    end for `gap_low` to the high end for `gap_high`. With no bound, it is for `gap_low` alone.
    """
    runs = with_one_kind_of_gap(runs)
    terms, good = Terms.of(runs), runs["allowed"]
    figures = {"allowed": good, "feasible": runs["feasible"], "cost": runs["cost"].where(good)}
    if terms.objective.label.text != "cost" or terms.objective.sense != "min":
        figures["objective"] = terms.objective.value_of(figures["cost"])
    figures |= {name: runs[name] for name in ("gap_low", "gap_high", "seconds", "training_seconds")}
    figures |= _gap_parts(runs, terms)
    others = *terms.declared.counts, "gap_method", "gap_estimate"
    figures |= {name: runs[name] for name in others if name in runs}
    means = pd.DataFrame({name: values.to_numpy(float) for name, values in figures.items()})
    groups = runs.groupby("method", sort=False)
    table = means.groupby(runs["method"].to_numpy(), sort=False).mean().rename_axis("method")
    table = table.join(groups[["sees", "reward"]].first())
    if "reconstruction" in runs:
        table["reconstruction"] = table.index.isin(terms.reconstructions)
    ends = {"low": "gap_low", "high": "gap_low" if "gap_to" in runs else "gap_high"}
    intervals = [_gap_interval(group, ends["high"], _tie(runs, terms)) for _, group in groups]
    table[["interval_low", "interval_high"]] = intervals
    # An allowed run without a bound leaves that end of the mean open. Skipping it would flatter.
    for end, column in ends.items():
        for name, source in ((f"gap_{end}", f"gap_{end}"), (f"interval_{end}", column)):
            is_open = (good & runs[source].isna()).groupby(runs["method"]).any()
            table.loc[is_open.index[is_open], name] = float("nan")
    table["runs"] = groups.size()
    table["failed"] = runs["status"].eq("failed").groupby(runs["method"]).sum()
    order = ["allowed", "gap_low"]
    table = table.sort_values(order, ascending=[False, True], kind="stable")
    return _with_kind_of_gap(table, terms)


def _gap_parts(runs: pd.DataFrame, terms: Terms) -> dict[str, pd.Series]:
    split = terms.declared.split
    if split is None or f"optimum_{split.column}" not in runs:
        return {}
    first = runs[split.column] - runs[f"optimum_{split.column}"]
    if not terms.is_absolute:
        first = first / runs["optimum_high"].abs()
    first = first.where(runs["gap_low"].notna())
    return {f"gap_{split.names[0]}": first, f"gap_{split.names[1]}": runs["gap_low"] - first}


def _gap_interval(runs: pd.DataFrame, upper: str, tie: float) -> tuple[float, float]:
    # Without a single miss, nothing shows how large a rare one would be.
    is_proven = runs["status"].eq("optimal").all()
    if runs["gap_low"].max() <= tie and not is_proven:
        return NO_INTERVAL
    low, _ = mean_interval(runs, runs["gap_low"].clip(lower=0))
    _, high = mean_interval(runs, runs[upper].clip(lower=0))
    return low, high


def _tie(runs: pd.DataFrame, terms: Terms) -> float:
    """Gaps that differ by no more than this are equal."""
    return TIE * runs["cost"][runs["allowed"]].abs().median() if terms.is_absolute else TIE


def _with_kind_of_gap(table: pd.DataFrame, terms: Terms) -> pd.DataFrame:
    """A table says so if its gaps are not the usual ones, since it may be read alone."""
    if terms.is_absolute:
        table = table.assign(gap_kind=ABSOLUTE)
    return table.assign(gap_to=BEST_KNOWN) if terms.is_to_best_known else table


def paired_differences(runs: pd.DataFrame) -> pd.DataFrame:
    """For each pair, how far the gap of `other` is above that of the better ranked `method`.

    Only instances on which every run of both was allowed count. `wins`, `ties` and `losses`
    count those instances, for `method`. The 95% interval is for that pair alone. The intervals
    from `corrected_low` to `corrected_high` are wider, so that those of all pairs hold together.
    """
    runs = with_one_kind_of_gap(runs)
    terms = Terms.of(runs)
    tie = _tie(runs, terms)
    groups = dict(tuple(runs[["method", "instance", "draw", "seed", "gap_low"]].groupby("method")))
    gaps = {name: _instance_gaps(group) for name, group in groups.items()}
    draws = runs.groupby("instance")["draw"].first()
    rows = []
    pairs = list(combinations(summarise(runs).index, 2))
    for pair in pairs:
        lead = (gaps[pair[1]] - gaps[pair[0]]).dropna()
        shared = [groups[name][groups[name]["instance"].isin(lead.index)] for name in pair]
        alone, corrected = (
            _paired_interval(lead, draws, shared, among) for among in (1, len(pairs))
        )
        counts = (lead > tie).sum(), (lead.abs() <= tie).sum(), (lead < -tie).sum()
        rows.append([*pair, len(lead), lead.mean(), *alone, *counts, *corrected])
    columns = "method other instances difference interval_low interval_high wins ties losses"
    columns += " corrected_low corrected_high"
    return _with_kind_of_gap(pd.DataFrame(rows, columns=columns.split()), terms)


def _paired_interval(
    lead: pd.Series, draws: pd.Series, runs_of_each: list[pd.DataFrame], among: int
) -> tuple[float, float]:
    margins = [seed_margin(runs, runs["gap_low"], among) for runs in runs_of_each]
    return interval(lead, draws.loc[lead.index], margins, among)


def by_information(summary: pd.DataFrame) -> pd.DataFrame:
    """A table from `summarise` in groups by what the methods see, the best informed first.

    Each group stays in the order of rank.
    """
    place = {str(sight): number for number, sight in enumerate(Sight)}
    return summary.sort_values("sees", key=lambda sees: sees.map(place), kind="stable")


def _instance_gaps(runs: pd.DataFrame) -> pd.Series:
    """The mean gap of each instance on which every run has one."""
    gaps = runs.groupby("instance")["gap_low"]
    return gaps.mean()[gaps.count() == gaps.size()]
