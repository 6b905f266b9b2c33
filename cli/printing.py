"""Results, scores and tables as text."""

import json
import sys
import textwrap
from typing import Any

_VERDICT = {"cost", "objective", "violation", "feasible", "allowed"}
_STOPS = {"time_limit": "stopped by the time limit", "interrupt": "stopped by Ctrl-C"}


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_line(name: str, text: object) -> None:
    print(f"{name:<15} {text}", flush=True)


def with_unit(value: Any, unit: str = "") -> str:
    text = f"{value:.7g}" if isinstance(value, float) else str(value)
    return f"{text} {unit}".strip()


def print_score(score: Any, family: Any) -> None:
    """The objective and the other real figures, under the family's own labels."""
    label = family.objective.label
    print_line(label.text, "none" if score.cost is None else with_unit(score.objective, label.unit))
    for name, value in score.to_dict().items():
        if name not in _VERDICT and isinstance(value, float):
            print_line(family.label(name).text, with_unit(value, family.label(name).unit))
    kind = " (penalised)" if score.allowed else " (not allowed)"
    print_line("violations", score.violations + kind if score.violations else "none")


def print_result(result: Any, family: Any) -> None:
    is_cut_short = result.stopped_by and result.status != "optimal"
    stop = f" ({_STOPS[result.stopped_by]})" if is_cut_short else ""
    print_line("method", result.method)
    print_line("status", result.status + stop)
    if result.reason:
        print_line("reason", result.reason)
    if result.score:
        print_score(result.score, family)
    if result.bound is not None:
        kind = "absolute gap" if result.gap_is_absolute else "gap"
        gap = "" if result.gap is None else f" ({kind} {result.gap:.1e})"
        print_line("bound", with_unit(result.objective_bound, family.objective.label.unit) + gap)
    print_line("seconds", f"{result.seconds:.3g}")
    for name, value in result.details.items():
        if value is not None and name != "resolution":
            print_line(name.replace("_", " "), with_unit(value))


def print_table(table: Any, title: str) -> None:
    """A table from `offgap.comparisons.report.tables`."""
    widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    print(f"\n{title}\n")
    for row in (table.header, ["-" * width for width in widths], *table.rows):
        sides = (str.ljust if n in table.text_columns else str.rjust for n in range(len(row)))
        cells = (side(text, width) for side, text, width in zip(sides, row, widths, strict=True))
        print("  ".join(cells).rstrip(), flush=True)


def print_methods(family: str | None, as_json: bool) -> None:
    from ..comparisons.studies.catalogue import describe_methods

    methods = describe_methods(family)
    if as_json:
        return print(json.dumps(methods, indent=1))
    for method in methods:
        sights = "; ".join(f"{family}: sees {sight}" for family, sight in method["sees"].items())
        print_line(method["name"], method["summary"] + " (needs training)" * method["trains"])
        print_line("", sights)
        for name, setting in method["settings"].items():
            print_line("", f"  method.{name}={json.dumps(setting['default'])}: {setting['about']}")


def print_families(asked: str | None) -> None:
    from ..formulations.families import built_in_families, find_family

    for family in [find_family(asked)] if asked else built_in_families():
        aim = {"min": "minimises", "max": "maximises"}[family.objective.sense]
        print_line(family.name, f"{aim} {family.objective.label}")
        if family.presets:
            print_line("  presets", ", ".join(family.presets))
        settings = ", ".join(family.generator().setting_names)
        print_line("  settings", textwrap.fill(settings, 84).replace("\n", "\n" + 16 * " "))
