"""Results, scores and tables as text."""

import json
import math
import sys
from collections.abc import Sequence
from typing import Any

_SCORE_UNITS = {"_j": " J", "_s": " s"}
_STOPS = {"time_limit": "stopped by the time limit", "interrupt": "stopped by Ctrl-C"}


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_line(name: str, text: object) -> None:
    print(f"{name:<16}{text}", flush=True)


def percent(value: float | None) -> str:
    return "-" if value is None or math.isnan(value) else f"{value:.2%}"


def print_score(score: Any) -> None:
    print_line("cost", "none: the round never ends" if score.cost is None else f"{score.cost:.7g}")
    for name, value in score.to_dict().items():
        if name[-2:] in _SCORE_UNITS and value is not None:
            print_line(name[:-2].replace("_", " "), f"{value:.7g}{_SCORE_UNITS[name[-2:]]}")
    kind = " (penalised)" if score.allowed else " (not allowed)"
    print_line("violations", score.violations + kind if score.violations else "none")


def print_result(result: Any) -> None:
    stop = (
        f" ({_STOPS[result.stopped_by]})"
        if result.stopped_by and result.status != "optimal"
        else ""
    )
    print_line("method", result.method)
    print_line("status", result.status + stop)
    if result.reason:
        print_line("reason", result.reason)
    if result.score:
        print_score(result.score)
    if result.bound is not None:
        print_line(
            "bound",
            f"{result.bound:.7g}" + ("" if result.gap is None else f" (gap {result.gap:.1e})"),
        )
    print_line("seconds", f"{result.seconds:.3g}")
    for name, value in result.details.items():
        if value is not None:
            print_line(
                name.replace("_", " ").ljust(15) + " ",
                f"{value:.7g}" if isinstance(value, float) else value,
            )


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)
) -> None:
    """Columns are right-aligned, but for those in `left`."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, ["-" * width for width in widths], *rows):
        cells = (f"{text:{'<' if n in left else '>'}{widths[n]}}" for n, text in enumerate(row))
        print("  ".join(cells).rstrip(), flush=True)


def print_summary(table: Any, title: str) -> None:
    """A table from `summarise`."""
    from ..comparisons.summary import COUNTS

    counts = [name for name in COUNTS if name in table]
    rows = []
    for method, line in table.iterrows():
        gaps = dict.fromkeys([percent(line["gap_low"]), percent(line["gap_high"])])
        broken = (
            "/".join(f"{line[name]:.3g}" for name in counts)
            or f"in {1 - line['allowed']:.0%} of runs"
        )
        learner = isinstance(line["reward"], str)
        rows.append(
            [
                method,
                "-" if math.isnan(line["cost"]) else f"{line['cost']:.4f}",
                " to ".join(gaps),
                *([percent(line["gap_penalty"])] if counts else []),
                broken if counts or line["allowed"] < 1 else "none",
                f"{line['seconds']:.3f}",
                f"{line['training_seconds']:.0f} s, {line['reward']}" if learner else "",
                line["sees"].split(",")[0],
            ]
        )
    header = [
        "method",
        "cost",
        "gap",
        *["by penalty"] * bool(counts),
        "violations",
        "seconds",
        "training, reward",
        "sees",
    ]
    print(f"\n{title}\n")
    print_table(header, rows, left=(0, len(header) - 2, len(header) - 1))
    if counts:
        print(f"violations: mean counts of {' / '.join(counts)}")
    print()


def print_methods(as_json: bool) -> None:
    from ..comparisons.catalogue import describe_methods

    methods = describe_methods()
    if as_json:
        return print(json.dumps(methods, indent=1))
    for method in methods:
        sights = "; ".join(f"{family}: sees {sight}" for family, sight in method["sees"].items())
        print_line(method["name"], method["summary"] + " (needs training)" * method["trains"])
        print_line("", sights)
        for name, setting in method["settings"].items():
            print_line("", f"  method.{name}={json.dumps(setting['default'])}: {setting['about']}")
