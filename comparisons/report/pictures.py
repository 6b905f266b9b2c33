"""Which figures a comparison gets, each with its caption."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from .. import plots
from ..plots import style
from ..plots.curves import Curve, plot_curves
from ..plots.splits import plot_parts
from ..statistics.measures import MEASURES
from ..studies.rows import FinishedRun
from ..studies.running import Comparison
from ..studies.specs.base import MethodSpec
from ..studies.sweeps import spelled
from .page import Picture
from .tables import by_rank, violations

MOST_METHODS = 24
MOST_CURVES = 8


def sections(done: Comparison, summary: pd.DataFrame) -> Iterator[tuple[str, Iterator[Picture]]]:
    """Figures are drawn as they are asked for, so that only one is in memory."""
    summary = summary[:MOST_METHODS]
    runs = done.runs[done.runs["method"].isin(summary.index)]
    if summary["gap_low"].notna().any():
        gaps = [("Gaps", _gaps(runs, summary))]
        trends = [("Sweeps", _sweeps(done, runs)), ("Learning", _learning(done))]
        yield from trends + gaps if done.study.measures else gaps + trends
        yield "Energy and violations", _energy(runs, summary)
        yield "The worst instances", _worst(done, summary)


def _gaps(runs: pd.DataFrame, summary: pd.DataFrame) -> Iterator[Picture]:
    yield Picture(
        "gaps", "Mean gaps to the proven bound, with 95% intervals.", plots.plot_gaps(runs)
    )
    caption = "Gaps of single runs. A line that ends below 100% has runs that were not allowed."
    yield Picture("distributions", caption, plots.plot_gap_distributions(runs))
    if (summary["seconds"].gt(0) & summary["gap_high"].notna()).any():
        caption = "Mean gap against mean time. A hollow marker has runs that were not allowed."
        yield Picture("time", caption, plots.plot_gap_against_time(runs))
    for first, second, caption in (
        ("energy", "penalty", "Each gap's parts. Breaking constraints can save energy."),
        ("method", "estimate", "The gap with the truth at hand, and what estimate or query adds."),
    ):
        if f"gap_{first}" in summary:
            parts = 100 * summary[[f"gap_{first}", f"gap_{second}"]].set_axis(
                [first, second], axis=1
            )
            yield Picture(f"split-{second}", caption, plot_parts(parts, "part of the gap (%)"))


def _sweeps(done: Comparison, runs: pd.DataFrame) -> Iterator[Picture]:
    asked = [name for name in done.study.measures if MEASURES[name].applies_to(runs)]
    swept = [name for name in done.study.instances[0].swept if runs[name].nunique() > 1]
    groups = {each.label: each.group for each in done.study.methods}
    own = [name for name in runs if name.startswith("method.") and runs[name].nunique() > 1]
    for setting in swept + own:
        shown = runs.assign(method=runs["method"].map(groups)) if setting in own else runs
        others = [name for name in (swept + own if setting in own else swept) if name != setting]
        remark = f" Each point is a mean over {', '.join(others)}." if others else ""
        for measure in dict.fromkeys([*asked, "cost", "gap"]):
            title = "the gap" if measure == "gap" else MEASURES[measure].title
            caption = (
                f"{title[0].upper()}{title[1:]} against {setting}, with 95% intervals.{remark}"
            )
            yield Picture(
                f"{measure}-by-{setting}", caption, plots.plot_sweep(shown, setting, measure)
            )


@style.styled
def _curve_axes(curves: dict[str, list[Curve]], figure: str, optimum: float | None) -> Any:
    labels = {"gap": style.GAP, "cost": "cost", "paper_cost": "cost (22)"}
    axes = plot_curves(curves, ("training steps", labels[figure]), optimum)
    if figure == "gap":
        style.gap_scale(axes, "y", [y for each in curves.values() for _, ys in each for y in ys])
    elif axes.dataLim.y1 > 8 * axes.dataLim.y0 > 0:
        style.log_scale(axes, "y")
    return axes


def _learning(done: Comparison) -> Iterator[Picture]:
    trained: dict[tuple[str, str], dict[int, FinishedRun]] = defaultdict(dict)
    for run in done.finished:
        if run.plan.training and run.plan.training["curve"][-1]["gap"] is not None:
            # A view's settings have a prefix with a dot, and do not change the training.
            swept = {k: v for k, v in run.item.swept.items() if "." not in k}
            trained[run.spec.label, spelled(swept)][run.plan.seed] = run
    is_crowded = len(trained) > MOST_CURVES
    over = "seeds and points" if is_crowded else "seeds"
    for figure in ("gap", *(name for name in done.study.measures if name.endswith("cost"))):
        curves: dict[str, list[Curve]] = defaultdict(list)
        optima = set()
        for (label, point), finished in trained.items():
            for run in finished.values():
                if curve := _curve(run, figure):
                    curves[label if is_crowded or not point else f"{label}, {point}"].append(curve)
                    optima.add(run.plan.training["curve"][-1].get("optimum"))  # type: ignore[index]
        if curves:
            one = optima.pop() if figure == "cost" and len(optima) == 1 else None
            caption = f"Training, on validation instances. A band is the range over {over}."
            drawing = _curve_axes(curves, figure, 0 if figure == "gap" else one)
            yield Picture(f"learning-{figure}", caption, drawing)


def _curve(run: FinishedRun, figure: str) -> Curve | None:
    """A view that adds the same to every cost moves the curve of the cost by that much."""
    points: Any = (run.plan.training or {})["curve"]
    view = run.item.views.get(run.spec.view)
    extra = view.added_cost if view else 0
    if points[-1].get(figure) is None or (extra and figure != "cost"):
        return None
    scale = 100 if figure == "gap" else 1
    values = [None if each[figure] is None else scale * each[figure] + extra for each in points]
    return [each["steps"] for each in points], values


def _energy(runs: pd.DataFrame, summary: pd.DataFrame) -> Iterator[Picture]:
    if MEASURES["task_energy"].applies_to(runs):
        parts = {"tasks": MEASURES["task_energy"], "training": MEASURES["training_energy"]}
        drawing = plot_parts(by_rank(runs, parts, summary.index), MEASURES["total_energy"].title)
        yield Picture("energy", "Energy for tasks and for training.", drawing)
        drawing = plot_parts(violations(runs, summary.index), "mean count in an instance")
        yield Picture("violations", "Violations. The optimum may pay for some too.", drawing)
    for name in ("energy", "time") if MEASURES["time"].applies_to(runs) else ():
        means = by_rank(runs, {name: MEASURES[name]}, summary.index)
        yield Picture(
            f"round-{name}", f"The {name} of a round.", plot_parts(means, MEASURES[name].title)
        )


def _worst(done: Comparison, summary: pd.DataFrame) -> Iterator[Picture]:
    """For each of the user's own methods, or else for the last in the ranking."""
    gaps = done.runs["gap_low"].dropna()
    worst = gaps.groupby(done.runs["method"]).idxmax()
    own: list[MethodSpec] = [c for c in done.study.methods if c.is_own and c.label in worst]
    last = [name for name in summary.index if name in worst][-1]
    for number, label in enumerate([each.label for each in own[:3]] or [last], 1):
        run = done.finished[worst[label]]
        item, best = run.item, done.best[run.item.name] or run.record
        shown = {f"{label}, seed {run.plan.seed}": run.record, "the best known": best}
        decisions = {name: done.decision(item, record) for name, record in shown.items()}
        caption = f"{label} on {item.name}, where its gap is largest, beside the best decision."
        yield Picture(f"worst-{number}", caption, plots.plot_decisions(item.instance, decisions))
