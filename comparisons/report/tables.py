"""Tables as text, for the console, the page and LaTeX alike; and as CSV."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ...formulations.files import replacing
from ...formulations.latex import latex_text
from ..formatting import MISSING, between, number, percent, share
from ..statistics.measures import Measure
from ..statistics.summary import COUNTS
from ..studies.labels import distinct
from ..studies.sweeps import spelled_value

_FORMULA = r"^(?=\s*[=+\-@]|[\t\r])"


@dataclass(frozen=True)
class Table:
    """`text_columns` are aligned left, and the others hold numbers."""

    header: list[str]
    rows: list[list[str]]
    text_columns: tuple[int, ...] = (0,)


def ranking(summary: pd.DataFrame) -> Table:
    """A table from `summarise`, without the columns that say nothing."""
    columns = {
        "method": list(summary.index),
        "sees": summary["sees"].str.split(",").str[0],
        "gap": map(between, summary["gap_low"], summary["gap_high"]),
        "95% interval": map(between, summary["interval_low"], summary["interval_high"]),
    }
    for part in ("energy", "penalty", "method", "estimate"):
        if f"gap_{part}" in summary:
            columns[f"by {part}"] = summary[f"gap_{part}"].map(percent)
    columns["cost"] = [number(cost, 5) for cost in summary["cost"]]
    for name in ("allowed", "feasible"):
        if name == "allowed" or not summary["feasible"].equals(summary["allowed"]):
            columns[name] = summary[name].map(share)
    columns |= {
        "failed": [str(count or MISSING) for count in summary["failed"]],
        "decide, s": [number(seconds, 2) for seconds in summary["seconds"]],
        "train, s": [number(seconds, 2) for seconds in summary["training_seconds"]],
        "reward": summary["reward"].fillna(MISSING),
    }
    return _telling(columns, (0, 1))


def final_figures(runs: pd.DataFrame) -> Table:
    """Of federated runs, after their last round."""
    is_last = runs["round"] == runs.groupby("method")["round"].transform("max")
    last = runs[is_last].groupby("method", sort=False)
    accuracy = last["accuracy"]
    columns = {
        "run": list(accuracy.mean().index),
        "rounds": last["round"].max().map(str),
        "accuracy": accuracy.mean().map(percent),
        "range over seeds": map(between, accuracy.min(), accuracy.max()),
        "loss": [number(group.mean(skipna=False)) for _, group in last["loss"]],
        "growth": (last["growth"].mean() - 1).map(percent),
    }
    if runs["seed"].nunique() == 1:
        del columns["range over seeds"]
    spent = [name for name in ("seconds", "joules") if name in runs]
    return _telling(columns | {name: last[name].mean().map(number) for name in spent}, (0,))


def _telling(columns: dict[str, Any], text_columns: tuple[int, ...]) -> Table:
    cells = {name: list(column) for name, column in columns.items()}
    kept = {k: v for n, (k, v) in enumerate(cells.items()) if n < 3 or set(v) != {MISSING}}
    return Table(list(kept), [list(row) for row in zip(*kept.values(), strict=True)], text_columns)


def with_optimum(runs: pd.DataFrame, measures: dict[str, Measure], by: list[str]) -> pd.DataFrame:
    """Means for each method at each value of `by`, below those of the optimum."""
    own_name = distinct([*runs["method"].unique(), "optimum"])[-1]
    instances, keys = runs.drop_duplicates("instance").assign(method=own_name), [*by, "method"]
    rows = [
        instances[keys].assign(**{title: m.of_optimum(instances) for title, m in measures.items()}),
        runs[keys].assign(**{title: m.of_methods(runs) for title, m in measures.items()}),
    ]
    return pd.concat(rows).groupby(keys, sort=False, as_index=False).mean()


def by_rank(runs: pd.DataFrame, measures: dict[str, Measure], order: pd.Index) -> pd.DataFrame:
    means = with_optimum(runs, measures, []).set_index("method")
    return means.loc[[means.index[0], *order]]


def as_table(frame: pd.DataFrame, text_columns: int) -> Table:
    rows = [
        [*map(spelled_value, row[:text_columns]), *map(number, row[text_columns:])]
        for row in frame.itertuples(index=False)
    ]
    return Table(list(frame.columns), rows, tuple(range(text_columns)))


def violations(runs: pd.DataFrame, order: pd.Index) -> pd.DataFrame:
    return by_rank(runs, {name: Measure(name, name) for name in COUNTS}, order)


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
