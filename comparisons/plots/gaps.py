"""How far each method is from the optimum. Gaps are those to the proven bound."""

from typing import Any

import numpy as np
import pandas as pd

from ...solvers.method import Sight
from ..formatting import between, percent, share
from ..statistics.summary import summarise
from . import style
from .style import styled

_SIGHTS = {
    Sight.HORIZON: {"color": style.BLUE},
    Sight.PRESENT: {"color": style.ORANGE, "hatch": "////"},
    Sight.OWN: {"color": style.PINK, "hatch": "...."},
}


@styled
def plot_gaps(runs: pd.DataFrame, title: str = "", axes: Any = None) -> Any:
    """Each method's mean gap with its 95% interval, best first."""
    table = summarise(runs)
    has_legend = table["sees"][table["sees"].isin(_SIGHTS)].nunique() > 1
    height = 0.7 + 0.2 * len(table) + 0.45 * has_legend + 0.2 * bool(title)
    axes = axes or style.Figure(height_in=height).subplots()
    means, low, high = (100 * table[name] for name in ("gap_high", "interval_low", "interval_high"))
    bars = [
        axes.barh(
            rows, means.iloc[rows].fillna(0), 0.65, label=f"sees {sight}", edgecolor="w", **look
        )
        for sight, look in _SIGHTS.items()
        if (rows := np.flatnonzero(table["sees"] == sight)).size
    ]
    axes.hlines(range(len(table)), low, high, "black", linewidth=1)
    ends = np.fmax(means, high).fillna(0)
    for row, (_, line) in enumerate(table.iterrows()):
        text = percent(line["gap_high"])
        if pd.isna(line["gap_high"]):
            text = "no gap" if pd.isna(line["gap_low"]) else between(line["gap_low"], None)
        text += f" ({share(line['allowed'])} allowed)" * (line["allowed"] < 1)
        place = {"xytext": (3, 0), "textcoords": "offset points", "va": "center"}
        axes.annotate(text, (max(ends.iloc[row], 0), row), fontsize=7, **place)
    axes.set_yticks(range(len(table)), map(style.short, table.index))
    style.gap_scale(axes, "x", ends)
    axes.set(xlim=(0, 2 * axes.get_xlim()[1]), ylim=(len(table) - 0.5, -0.5))
    axes.set(xlabel=style.GAP, title=title)
    if has_legend:
        style.legend_below(axes, bars)
    return axes


@styled
def plot_gap_distributions(runs: pd.DataFrame, axes: Any = None) -> Any:
    """The share of each method's runs within a gap. Runs without a gap keep a line below 100%."""
    looks = style.line_styles(runs["method"])
    axes = axes or style.axes_over_legend(looks)
    style.gap_scale(axes, "x", 100 * runs["gap_high"])
    lines, (left, right) = [], axes.get_xlim()
    for method, group in runs.groupby("method", sort=False):
        gaps = np.sort(100 * group["gap_high"].dropna())
        shares = 100 * np.r_[0, 1 : len(gaps) + 1, len(gaps)] / len(group)
        steps = {"drawstyle": "steps-post", "markevery": [(len(gaps) + 1) // 2]}
        lines += axes.plot(np.r_[left, gaps, right], shares, **steps, **looks[method])
    axes.set(xlabel=style.GAP, ylabel="runs within that gap (%)", ylim=(-2, 102))
    style.legend_below(axes, lines)
    return axes


@styled
def plot_gap_against_time(runs: pd.DataFrame, axes: Any = None) -> Any:
    """Mean gap against mean time to decide. Training is not in that time."""
    table, looks = summarise(runs), style.line_styles(runs["method"])
    table = table[table["seconds"].gt(0) & table["gap_high"].notna()]
    axes = axes or style.axes_over_legend(table.index)
    points = []
    for method, line in table.iterrows():
        look = looks[method] | {"linestyle": "", "markersize": 6}
        fill = "full" if line["allowed"] == 1 else "none"
        points += axes.plot(line["seconds"], 100 * line["gap_high"], fillstyle=fill, **look)
    axes.set(xlabel="time to decide (s)", ylabel=style.GAP)
    style.gap_scale(axes, "y", 100 * table["gap_high"])
    style.log_scale(axes, "x")
    axes.grid(alpha=0.25)
    style.legend_below(axes, points)
    return axes
