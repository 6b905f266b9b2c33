"""Results, scores and tables as text."""

import json
import sys
from typing import Any

_SCORE_UNITS = {"_j": " J", "_s": " s"}
_STOPS = {"time_limit": "stopped by the time limit", "interrupt": "stopped by Ctrl-C"}


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_line(name: str, text: object) -> None:
    print(f"{name:<16}{text}", flush=True)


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


def print_table(table: Any, title: str) -> None:
    """A table from `offgap.comparisons.report.tables`."""
    widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    print(f"\n{title}\n")
    for row in (table.header, ["-" * width for width in widths], *table.rows):
        sides = (str.ljust if n in table.text_columns else str.rjust for n in range(len(row)))
        cells = (side(text, width) for side, text, width in zip(sides, row, widths, strict=True))
        print("  ".join(cells).rstrip(), flush=True)


def print_methods(as_json: bool) -> None:
    from ..comparisons.studies.catalogue import describe_methods

    methods = describe_methods()
    if as_json:
        return print(json.dumps(methods, indent=1))
    for method in methods:
        sights = "; ".join(f"{family}: sees {sight}" for family, sight in method["sees"].items())
        print_line(method["name"], method["summary"] + " (needs training)" * method["trains"])
        print_line("", sights)
        for name, setting in method["settings"].items():
            print_line("", f"  method.{name}={json.dumps(setting['default'])}: {setting['about']}")
