"""What a comparison shows, in sentences."""

from collections.abc import Iterator

import pandas as pd

from ..formatting import between, counted, number, percent, share
from ..statistics.intervals import MIN_DRAWS
from ..studies.running import Comparison
from .tables import Table

MOST_REASONS = 3


def answer(runs: pd.DataFrame, summary: pd.DataFrame, pairs: pd.DataFrame) -> str:
    """About the best method that is not itself the proof."""
    proves = (runs["status"] == "optimal").groupby(runs["method"]).all()
    ranked = [name for name in summary.index if not proves[name]] or list(summary.index)
    best = summary.loc[ranked[0]]
    if pd.isna(best["gap_low"]):
        return f"{ranked[0]} has no gap, which takes an allowed decision and an optimum above 0."
    text = f"{ranked[0]} ranks first, and is " if len(ranked) > 1 else f"{ranked[0]} is "
    text = f"Apart from the exact methods, {text}" if ranked[0] != summary.index[0] else text
    text += f"{between(best['gap_low'], best['gap_high'])} above the optimum"
    if best["allowed"] < 1:
        text += f" in the {share(best['allowed'])} of its runs that were allowed"
    if len(ranked) > 1:
        pair = pairs.set_index(["method", "other"]).loc[(ranked[0], ranked[1]), :]
        if summary.loc[ranked[1], "allowed"] < best["allowed"]:
            text += f". The next, {ranked[1]}, gave an allowed decision less often"
        elif pair["interval_low"] > 0:
            text += f". It beats the next, {ranked[1]}, by {points(pair['difference'])} points"
        else:
            text += f". These runs do not tell it apart from the next, {ranked[1]}"
    return f"{text}."


def points(difference: float) -> str:
    return percent(difference).rstrip("%")


def conditions(done: Comparison) -> Iterator[str]:
    """What a reader needs to judge whether the comparison is fair."""
    study, runs = done.study, done.runs
    is_tuning = study.instances[0].instance.made_by.get("purpose") == "tuning"
    kind = "tuning instance" if is_tuning else "instance"
    yield (
        f"Every method ran on the same {counted(len(study.instances), kind)}, and those that draw "
        f"random numbers or train ran with {counted(study.seeds, 'seed')}."
    )
    yield from _about_optima(done)
    limits = {each.label: _seconds(each.time_limit) for each in study.methods}
    if len(shared := set(limits.values())) == 1:
        yield f"Each run had {shared.pop()}. Time to train is counted apart from time to decide."
    else:
        yield f"The budgets are not equal: {'; '.join(f'{k} had {v}' for k, v in limits.items())}."
    for what, which in {
        "The time limit cut short": runs["stopped_by"] == "time_limit",
        "Over the time limit were": runs["stopped_by"].isna()
        & runs["seconds"].gt(runs["time_limit"]),
    }.items():
        if which.any():
            counts = runs["method"][which].value_counts(sort=False).items()
            yield f"{what} " + ", ".join(f"{counted(n, 'run')} of {k}" for k, n in counts) + "."
    for each in study.methods:
        if not each.runs_here:
            yield f"{each.label} ran elsewhere, and its times are those that it reports."
    if runs.loc[runs["sees"] != "unknown", "sees"].nunique() > 1:
        yield "The methods do not all see the same. The optimum sees the whole horizon."
    yield from dict.fromkeys(view.note for view in study.instances[0].views.values())
    if runs["draw"].nunique() < MIN_DRAWS:
        yield f"There are no intervals, which need at least {MIN_DRAWS} independent instances."


def failures(done: Comparison) -> Table:
    failed = done.runs[done.runs["status"] == "failed"]
    reasons = [*zip(failed["method"], failed["reason"], strict=True)]
    reasons += [
        ("the optimum", each["failure"]) for each in done.optima.values() if "failure" in each
    ]
    table = pd.DataFrame(reasons, columns=["method", "reason"])
    rows = []
    for method, group in table.groupby("method", sort=False):
        counts = group["reason"].value_counts()
        rows += [[method, str(count), reason] for reason, count in counts[:MOST_REASONS].items()]
        if others := counts[MOST_REASONS:].sum():
            rows.append([method, str(others), "other reasons, which runs.csv gives"])
    return Table(["method", "failed runs", "reason"], rows, (0, 2))


def _about_optima(done: Comparison) -> Iterator[str]:
    instances = done.runs.drop_duplicates("instance")
    widths = (instances["optimum_high"] / instances["optimum_low"] - 1).dropna()
    source = "The reference set gives" if done.study.instances[0].known else "The exact solver gave"
    if len(widths):
        yield (
            f"{source} a proven bound for {counted(len(widths), 'instance')}. The best known cost "
            f"is at most {number(100 * widths.max(), 2)}% above it, and a gap is shown as a "
            "bracket where that matters."
        )
    if infeasible := sum(each.get("status") == "infeasible" for each in done.optima.values()):
        yield f"{counted(infeasible, 'instance')} proved infeasible: no decision is allowed there."
    if unknown := len(instances) - len(widths) - infeasible:
        yield (
            f"For {counted(unknown, 'instance')} the optimum is not bracketed, so the upper end of "
            "a mean gap is unknown. Raise the reference's time_limit."
        )


def _seconds(limit: float | None) -> str:
    return "no time limit" if limit is None else f"a time limit of {limit:g} s"
