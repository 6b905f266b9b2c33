"""Pictures of one decision, or of two side by side. Each family's module draws its own."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection

from ...formulations.base import Decision
from ...formulations.errors import InputError
from ...formulations.families import evaluate, family_of, read_decision
from . import style


@style.styled
def plot_decision(instance: Any, decision: Any, slot: int | None = None) -> Any:
    """A figure of a decision or a result: the map, each device's timeline, and an overview.

    `slot` counts from 1. The default is the dearest one.
    """
    chosen, family = _decision_of(instance, decision), _family(instance)
    slot = family.slot_to_show(instance, [chosen], slot)
    figure = style.Figure(style.PAGE_IN, 5.6)
    rows = [["map" if instance.positions else "overview", "timeline"], ["overview", "timeline"]]
    panels: Any = figure.subplot_mosaic(rows, width_ratios=[2, 3])  # type: ignore[arg-type]
    if "map" in panels:
        plot_map(instance, chosen, slot, panels["map"])
    handles = family.draw_timeline(panels["timeline"], instance, chosen, slot)
    handles += family.draw_overview(panels["overview"], instance, chosen)
    figure.suptitle(_verdict(instance, chosen))
    figure.legend(handles=handles, loc="outside lower center", ncols=5)
    return figure


@style.styled
def plot_decisions(instance: Any, decisions: Mapping[str, Any]) -> Any:
    """Decisions or results side by side, under their names. A timeline shows the slot in which
    the first is furthest above the last."""
    chosen = {name: _decision_of(instance, each) for name, each in decisions.items()}
    family, figure = _family(instance), style.Figure(style.PAGE_IN, 6.2)
    slot = family.slot_to_show(instance, list(chosen.values()), None)
    shape = {"sharex": "row", "sharey": "row", "squeeze": False, "height_ratios": [3, 2]}
    panels = figure.subplots(2, len(chosen), **shape)  # type: ignore[call-overload]
    for (name, decision), (above, below) in zip(chosen.items(), panels.T, strict=True):
        handles = family.draw_timeline(above, instance, decision, slot)
        handles += family.draw_overview(below, instance, decision)
        above.set_title(
            f"{style.short(name)}\n{_verdict(instance, decision)}\n{above.get_title('left')}"
        )
    figure.legend(handles=handles, loc="outside lower center", ncols=5)
    return figure


@style.styled
def plot_map(instance: Any, decision: Any, slot: int | None = None, axes: Any = None) -> Any:
    """Cells and devices, with a line from each device to the cell that works for it."""
    if (positions := instance.positions) is None:
        raise InputError("a map needs positions: device_xy_m and cell_xy_m in the meta")
    (devices, cells), family = positions, _family(instance)
    chosen = _decision_of(instance, decision)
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


def _decision_of(instance: Any, given: Any) -> Decision:
    if (decision := getattr(given, "decision", given)) is None:
        raise InputError("there is no decision to draw")
    return read_decision(instance, decision)


def _verdict(instance: Any, decision: Decision) -> str:
    score = evaluate(instance, decision)
    cost = "no cost" if score.cost is None else f"cost {score.cost:.5g}"
    return textwrap.fill(f"{cost}; {score.violations or 'no violation'}", 50, max_lines=2)


def _family(instance: Any) -> Any:
    return family_of(instance).extra("plot")
