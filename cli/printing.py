"""Results, scores and tables as text."""

import json
import sys
import textwrap
from typing import Any

_VERDICT = {"cost", "objective", "violation", "feasible", "allowed"}
_STOPS = {"time_limit": "stopped by the time limit", "interrupt": "stopped by Ctrl-C"}


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_lines(lines: list[tuple[str, object]]) -> None:
    """Names on the left, and their values in one column."""
    width = max(15, *(len(name) for name, _ in lines))
    print("\n".join(f"{name:<{width}} {text}" for name, text in lines), flush=True)


def print_line(name: str, text: object) -> None:
    print_lines([(name, text)])


def with_unit(value: Any, unit: str = "") -> str:
    text = f"{value:.7g}" if isinstance(value, float) else str(value)
    return f"{text} {unit}".strip()


def score_lines(score: Any, family: Any) -> list[tuple[str, object]]:
    """The objective and the other real figures, under the family's own labels."""
    label = family.objective.label
    objective = "none" if score.cost is None else with_unit(score.objective, label.unit)
    lines: list[tuple[str, object]] = [(label.text, objective)]
    for name, value in score.to_dict().items():
        if name not in _VERDICT and isinstance(value, float):
            lines.append((family.label(name).text, with_unit(value, family.label(name).unit)))
    kind = " (penalised)" if score.allowed else " (not allowed)"
    return [*lines, ("violations", score.violations + kind if score.violations else "none")]


def print_result(result: Any, family: Any) -> None:
    is_cut_short = result.stopped_by and result.status != "optimal"
    stop = f" ({_STOPS[result.stopped_by]})" if is_cut_short else ""
    lines = [("method", result.method), ("status", result.status + stop)]
    if result.reason:
        lines.append(("reason", result.reason))
    if result.score:
        lines += score_lines(result.score, family)
    if result.bound is not None:
        kind = "absolute gap" if result.gap_is_absolute else "gap"
        gap = "" if result.gap is None else f" ({kind} {result.gap:.1e})"
        bound = with_unit(result.objective_bound, family.objective.label.unit)
        lines.append(("bound", bound + gap))
    lines.append(("seconds", f"{result.seconds:.3g}"))
    for name, value in result.details.items():
        if value is not None and name != "resolution":
            lines.append((name.replace("_", " "), with_unit(value)))
    print_lines(lines)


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
