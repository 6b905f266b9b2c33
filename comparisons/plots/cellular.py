"""What the pictures of `joint` and `partial` share: a map, a timeline and an overview.

Each of the two modules has `slot_to_show`, `links`, `draw_timeline` and `draw_overview`.
"""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ...formulations.errors import InputError
from ...formulations.families import family_of
from ...formulations.quantities import Floats, Ints
from . import style
from .decisions import decision_of

MOST_DEVICES = 60
LANE = 0.4


def draw_decisions(
    figure: Any, instance: Any, decisions: list[Any], slot: int | None = None
) -> list[Any]:
    """A timeline and an overview for each decision. A lone decision also gets the map."""
    family = family_of(instance).extra("plot")
    slot = family.slot_to_show(instance, decisions, slot)
    if len(decisions) == 1:
        figure.set_figheight(5.6)
        rows = [["map" if instance.positions else "overview", "timeline"], ["overview", "timeline"]]
        named = figure.subplot_mosaic(rows, width_ratios=[2, 3])
        if "map" in named:
            plot_map(instance, decisions[0], slot, named["map"])
        timelines, overviews = [named["timeline"]], [named["overview"]]
    else:
        figure.set_figheight(6.2)
        shape = {"sharex": "row", "sharey": "row", "height_ratios": [3, 2]}
        timelines, overviews = figure.subplots(2, len(decisions), **shape)
    for decision, timeline, overview in zip(decisions, timelines, overviews, strict=True):
        handles = family.draw_timeline(timeline, instance, decision, slot)
        handles += family.draw_overview(overview, instance, decision)
    figure.legend(handles=handles, loc="outside lower center", ncols=5)
    return list(timelines)


@style.styled
def plot_map(instance: Any, decision: Any, slot: int | None = None, axes: Any = None) -> Any:
    """Cells and devices, with a line from each device to the cell that works for it."""
    if (positions := getattr(instance, "positions", None)) is None:
        raise InputError("a map needs positions: device_xy_m and cell_xy_m in the meta")
    (devices, cells), family = positions, family_of(instance).extra("plot")
    chosen = decision_of(instance, decision)
    slot = family.slot_to_show(instance, [chosen], slot)
    cell, weight, title = family.links(instance, chosen, slot)
    axes, sends = axes or style.Figure(height_in=3.3).subplots(), cell > 0
    lines: Any = np.stack([devices[sends], cells[cell[sends] - 1]], axis=1)
    axes.add_collection(LineCollection(lines, colors=style.SKY, linewidths=0.2 + weight[sends]))
    size = 4 if len(devices) <= 100 else 1.5
    axes.plot(*devices[sends].T, "o", color=style.BLUE, markersize=size, label="offloads")
    axes.plot(*devices[~sends].T, "s", color=style.ORANGE, markersize=size, label="does not")
    axes.plot(*cells.T, "k^", markersize=1.7 * size, label="cell")
    for number, point in enumerate(cells if len(cells) <= 12 else [], 1):
        axes.annotate(number, point, (4, 3), textcoords="offset points", weight="bold")
    axes.set(xlabel="x (m)", ylabel="y (m)", title=title)
    axes.set_aspect("equal", "datalim")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=3, columnspacing=0.4)
    return axes


def rows_for(axes: Any, urgency: Floats) -> tuple[Ints, str]:
    """The devices to show, in their own order, and a remark if they are not all."""
    devices = np.sort(np.argsort(-urgency, kind="stable")[:MOST_DEVICES])
    axes.set(ylim=(len(devices) - 0.4, -0.6), ylabel="device", xlabel="time (s)")
    axes.yaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(
        FuncFormatter(lambda row, _: str(devices[int(row)] + 1) if 0 <= row < len(devices) else "")
    )
    return devices, "" if len(devices) == len(urgency) else f", {len(devices)} of the devices"


def reach(axes: Any, seconds: float) -> None:
    """A timeline that shares its axis with an earlier one must not cut that one short."""
    earlier = 0 if axes.get_autoscalex_on() else axes.get_xlim()[1]
    axes.set_xlim(0, max(1.04 * seconds, earlier))


def bars(axes: Any, lane: int, start: Any, end: Floats, name: str, colour: str, hatch: str) -> Any:
    """One for each row in which it takes time. Returns the legend's entry."""
    start = np.broadcast_to(start, end.shape)
    rows = np.flatnonzero((end > start) & np.isfinite(end))
    left, right, top = start[rows], end[rows], rows + (lane - 1) * LANE
    corners = np.array([[left, top], [right, top], [right, top + LANE], [left, top + LANE]])
    look: Any = {"facecolor": colour, "hatch": hatch, "edgecolor": "w", "linewidth": 0}
    axes.add_collection(PolyCollection(list(corners.transpose(2, 0, 1)), **look))
    return Patch(label=name, **look)
