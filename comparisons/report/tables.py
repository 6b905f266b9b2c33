"""Tables as text, for the console, the page and LaTeX alike; and as CSV."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ...formulations.family import Label
from ...formulations.files import replacing
from ...formulations.latex import latex_text
from ..formatting import MISSING, number, share
from ..statistics.measures import Measure
from ..statistics.terms import Terms
from ..studies.labels import distinct
from ..studies.sweeps import spelled_value

_FORMULA = r"^(?=\s*[=+\-@]|[\t\r])"


@dataclass(frozen=True)
class Table:
    """`text_columns` are aligned left, and the others hold numbers."""

    header: list[str]
    rows: list[list[str]]
    text_columns: tuple[int, ...] = (0,)


def ranking(summary: pd.DataFrame, terms: Terms) -> Table:
    """A table from `summarise`, without the columns that say nothing."""
    gap = Label(terms.gap_name, terms.gap_unit if terms.is_absolute else "")
    columns = {
        "method": list(summary.index),
        "information": summary["sees"].str.split(",").str[0],
        str(gap): [terms.mean_gap(line) for _, line in summary.iterrows()],
        "95% interval": map(terms.gap_range, summary["interval_low"], summary["interval_high"]),
    }
    split = terms.declared.split
    for part in (*(split.names if split else ()), "method", "estimate"):
        if f"gap_{part}" in summary:
            columns[f"by {part}"] = summary[f"gap_{part}"].map(terms.gap_text)
    others = {"meets hard constraints": summary["allowed"].map(share)}
    if not summary["feasible"].equals(summary["allowed"]):
        others["no violations"] = summary["feasible"].map(share)
    others |= {
        "failed": [str(count or MISSING) for count in summary["failed"]],
        "decision time (s)": [number(seconds, 2) for seconds in summary["seconds"]],
        "training time (s)": [number(seconds, 2) for seconds in summary["training_seconds"]],
        "reward": summary["reward"].fillna(MISSING),
    }
    if "objective" in summary:  # the reward of this name follows the objective
        others["reward"] = others["reward"].replace("cost", "objective")
    objective = distinct([*columns, *others, str(terms.objective.label)])[-1]
    columns[objective] = [number(terms.objective.value_of(cost), 5) for cost in summary["cost"]]
    columns |= others
    return telling_table(columns, (0, 1))


def telling_table(columns: dict[str, Any], text_columns: tuple[int, ...]) -> Table:
    """The first three columns, and those of the others that are not empty."""
    cells = {name: list(column) for name, column in columns.items()}
    kept = {k: v for n, (k, v) in enumerate(cells.items()) if n < 3 or set(v) != {MISSING}}
    return Table(list(kept), [list(row) for row in zip(*kept.values(), strict=True)], text_columns)


def with_optimum(runs: pd.DataFrame, measures: dict[str, Measure], by: list[str]) -> pd.DataFrame:
    """Means for each method at each value of `by`, below those of the optimum."""
    own_name = distinct([*runs["method"].unique(), Terms.of(runs).optimum])[-1]
    instances, keys = runs.drop_duplicates("instance").assign(method=own_name), [*by, "method"]
    measures = dict(zip(distinct([*keys, *measures])[len(keys) :], measures.values(), strict=True))
    rows = [
        instances[keys].assign(**{title: m.of_optimum(instances) for title, m in measures.items()}),
        runs[keys].assign(**{title: m.of_methods(runs) for title, m in measures.items()}),
    ]
    means = pd.concat(rows).groupby(keys, sort=False, as_index=False).mean()
    if by:  # the rows of one point stay together
        point = means.groupby(by, sort=False).ngroup()
        means = means.loc[point.sort_values(kind="stable").index]
    return means


def by_rank(runs: pd.DataFrame, measures: dict[str, Measure], order: pd.Index) -> pd.DataFrame:
    means = with_optimum(runs, measures, []).set_index("method")
    return means.loc[[means.index[0], *order]]


def as_table(frame: pd.DataFrame, text_columns: int) -> Table:
    rows = [
        [*map(spelled_value, row[:text_columns]), *map(number, row[text_columns:])]
        for row in frame.itertuples(index=False)
    ]
    return Table(list(frame.columns), rows, tuple(range(text_columns)))


def violations(runs: pd.DataFrame, order: pd.Index) -> Table | None:
    """The mean count of each kind of violation, if the family counts them."""
    counts = {name: Measure(name, name) for name in Terms.of(runs).declared.counts}
    if not counts or not all(each.applies_to(runs) for each in counts.values()):
        return None
    return as_table(by_rank(runs, counts, order).reset_index(), 1)


def latex_table(table: Table, caption: str) -> str:
    align = "".join("l" if n in table.text_columns else "r" for n in range(len(table.header)))
    header, *rows = (
        " & ".join(map(latex_text, row)) + r" \\" for row in (table.header, *table.rows)
    )
    lines = [
        r"\begin{table*}[t]\centering\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{latex_text(caption)}}}",
        rf"\begin{{tabular}}{{{align}}}\hline",
        rf"{header} \hline",
        *rows,
        r"\hline\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines)


def write_csv(table: pd.DataFrame, path: Path) -> Path:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front.

    The file starts with a byte-order mark, without which Excel does not read it as UTF-8.
    """

    def guarded(column: pd.Series) -> pd.Series:
        if pd.api.types.is_numeric_dtype(column):
            return column
        return column.replace(_FORMULA, "'", regex=True)

    with replacing(path) as scratch:
        table.apply(guarded).to_csv(scratch, index=False, lineterminator="\n", encoding="utf-8-sig")
    return path
