"""Figures of comparisons. Each takes its data and, if you like, the axes to draw on."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..formulations.files import PathLike, replacing
from ..solvers.method import Sight
from .summary import summarise

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = dict(zip(Sight, ("#0072B2", "#E69F00", "#CC79A7"), strict=True))


def plot_gaps(runs: pd.DataFrame, title: str = "", axes: Any = None) -> Any:
    """Each method's mean optimality gap as a bar, and each run as a dot."""
    table = summarise(runs)
    axes = axes or Figure(figsize=(7, 1.5 + 0.33 * len(table)), layout="constrained").subplots()
    for sight, colour in COLOURS.items():
        if (rows := np.flatnonzero(table["sees"] == sight)).size:
            axes.barh(
                rows, 100 * table["gap_high"].iloc[rows].fillna(0), 0.6, color=colour, label=sight
            )
    for row, (method, line) in enumerate(table.iterrows()):
        gaps = 100 * runs.loc[runs["method"] == method, "gap_high"].dropna()
        axes.plot(gaps, np.full(len(gaps), row), "k.", markersize=3, alpha=0.6)
        text = f"{line['gap_high']:.2%}" if len(gaps) else "no gap"
        text += f" ({line['allowed']:.0%} allowed)" * (line["allowed"] < 1)
        axes.annotate(
            text,
            (max(gaps, default=0), row),
            (5, 0),
            textcoords="offset points",
            va="center",
            fontsize=8,
        )
    axes.set_yticks(range(len(table)), table.index, parse_math=False)
    axes.set_xscale("symlog", linthresh=1, linscale=0.7)
    axes.xaxis.set_major_formatter("{x:g}%")
    axes.set(
        xlim=(0, 400 * max(runs["gap_high"].fillna(0).max(), 0.01)), ylim=(len(table) - 0.5, -0.5)
    )
    axes.set_xlabel("cost above the proven optimum (linear to 1%, then logarithmic)")
    axes.set_title(title, loc="left", fontsize=10, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    if table["sees"].nunique() > 1:
        axes.legend(title="may see", fontsize=8, title_fontsize=8, frameon=False, loc="upper right")
    return axes


def save_figure(axes: Any, path: PathLike) -> None:
    with replacing(path) as scratch:
        axes.figure.savefig(scratch, dpi=150)
