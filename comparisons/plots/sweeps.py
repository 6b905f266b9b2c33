"""A figure of the runs against a swept setting."""

from typing import Any

import numpy as np
import pandas as pd

from ...formulations.errors import require_known
from ..statistics.intervals import mean_interval
from ..statistics.measures import MEASURES
from . import style


@style.styled
def plot_sweep(runs: pd.DataFrame, setting: str, measure: str = "cost", axes: Any = None) -> Any:
    """Means with 95% intervals, and the optimum in black. `measure` may also be "gap".

    A hollow marker is a mean over only some runs, because the others were not allowed.
    """
    require_known("column", setting, runs.columns)
    require_known(
        "measure", measure, ["gap", *(k for k, m in MEASURES.items() if m.applies_to(runs))]
    )
    looks = style.line_styles(runs["method"])
    runs = runs[runs[setting].notna()]
    axes = axes or style.axes_over_legend([*runs["method"].unique(), "optimum"])
    runs = runs.assign(x=_places(axes, runs[setting]))
    if measure == "gap":
        runs, title = runs.assign(y=100 * runs["gap_high"]), style.GAP
        lines = [axes.axhline(0, **style.OPTIMUM)]
    else:
        runs, title = runs.assign(y=MEASURES[measure].of_methods(runs)), MEASURES[measure].title
        lines = _draw_optimum(axes, runs.drop_duplicates(["instance", "x"]), measure)
    tops = []
    for method, group in runs.groupby("method", sort=False):
        at = group.groupby("x")
        means, whole = at["y"].mean(), at["allowed"].all()
        low, high = np.transpose([mean_interval(each, each["y"]) for _, each in at])
        axes.vlines(means.index, low, high, looks[method]["color"], linewidth=0.8)
        lines += axes.plot(means, markevery=whole.tolist(), **looks[method])
        axes.plot(means[~whole], **looks[method] | {"linestyle": "", "markerfacecolor": "w"})
        tops += [*means, *high]
    if measure == "gap":
        style.gap_scale(axes, "y", tops)
    elif measure == "cost" and np.nanmax([0, *tops]) > 8 * runs["optimum_high"].mean() > 0:
        style.log_scale(axes, "y")
    axes.set(xlabel=setting, ylabel=title.replace(" (", "\n(") if len(title) > 28 else title)
    style.legend_below(axes, lines)
    return axes


def _places(axes: Any, values: pd.Series) -> pd.Series:
    """Numbers stand at their values, and anything else in order."""
    points = values.unique()
    if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
        if 0 < 50 * points.min() < points.max():
            axes.set_xscale("log")
            axes.minorticks_off()
        if len(points) <= 8:
            axes.set_xticks(points, [f"{each:g}" for each in points])
        return values
    crowded = sum(len(str(each)) for each in points) > 40
    turned = {"rotation": 45, "ha": "right"} if crowded else {}
    axes.set_xticks(range(len(points)), map(style.short, points), **turned)
    return values.map({each: n for n, each in enumerate(points)})


def _draw_optimum(axes: Any, cases: pd.DataFrame, measure: str) -> list[Any]:
    at = cases.assign(y=MEASURES[measure].of_optimum(cases)).groupby("x")
    if measure == "cost":  # where it is only bracketed
        low, high = at["optimum_low"].mean(), at["y"].mean()
        axes.fill_between(low.index, low, high, color="black", alpha=0.2, linewidth=0)
    return axes.plot(at["y"].mean(), marker=".", **style.OPTIMUM)
