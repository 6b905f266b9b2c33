"""`explain`: an instance's model, and its optimum in words. Each family's module has the words."""

import textwrap
from dataclasses import dataclass
from typing import Any

from ...formulations.base import Instance
from ...formulations.describing import Description, describe
from ...formulations.display import html_table
from ...formulations.errors import InputError
from ...formulations.families import build_model, family_of
from ...formulations.latex import compilable, latex_text
from ...solvers.result import Result
from ...solvers.solving import solve
from ..formatting import between

MORE = 1.05


@dataclass(frozen=True)
class Lesson:
    """`findings` has the sentences under each heading."""

    model: Description
    optimum: Result
    findings: dict[str, list[str]]

    def __str__(self) -> str:
        lines = [str(self.model)]
        for title, sentences in self.findings.items():
            lines += ["", title, "-" * len(title)]
            lines += [textwrap.fill(each, 100, subsequent_indent="    ") for each in sentences]
        return "\n".join(lines)

    def latex(self) -> str:
        lines = [self.model.latex()]
        for title, sentences in self.findings.items():
            lines += [rf"\subsection*{{{latex_text(title)}}}", r"\begin{itemize}"]
            lines += [*(rf"\item {latex_text(each)}" for each in sentences), r"\end{itemize}"]
        return compilable("\n".join(lines))

    def _repr_html_(self) -> str:
        words = (html_table([title], zip(each)) for title, each in self.findings.items())
        return self.model._repr_html_() + "".join(words)


def explain(
    instance: Instance,
    form: str | None = None,
    *,
    strict: bool = False,
    gap: float = 1e-5,
    time_limit: float | None = 10,
) -> Lesson:
    """The time limit is for each solve: one for the optimum, and one for each resource."""
    model = describe(build_model(instance, form, strict=strict))
    data = instance.strict() if strict else instance
    family = family_of(data).extra("lesson")

    def optimum(changes: dict[str, Any]) -> Result:
        result = solve(data.replace(**changes), gap=gap, time_limit=time_limit)
        if result.stopped_by == "interrupt":
            raise KeyboardInterrupt
        return result

    best = optimum({})
    findings = {"The optimum": [_headline(best)]}
    if _is_allowed(best):
        findings["The optimum"] += family.summary(data, best.decision)
        findings["What binds"] = list(family.binding(data, best.decision))
    worth = findings[f"What {MORE - 1:.0%} more is worth, found by solving again"] = []
    for name, changes in family.more(data, MORE).items():
        try:
            worth.append(f"{name}: {_worth(best, optimum(changes))}.")
        except InputError:
            worth.append(f"{name}: it is already at the largest value allowed.")
    return Lesson(model, best, findings)


def _is_allowed(result: Result) -> bool:
    return result.status in ("optimal", "feasible")


def _headline(best: Result) -> str:
    if best.status == "infeasible":
        return f"There is none, as the instance is infeasible: {best.reason}."
    if not _is_allowed(best):
        return "No allowed decision was found within the time limit."
    proof = f"no decision costs less than {best.bound or 0:.7g}"
    if best.status == "optimal":
        return f"The optimal cost is {best.cost:.7g}: {proof}."
    return (
        f"The best cost found in time is {best.cost:.7g}, and {proof}. This is about that decision."
    )


def _worth(before: Any, after: Any) -> str:
    """A bracket, since each optimum is known only between its bound and its cost."""
    if not _is_allowed(after):
        return "it is infeasible" if after.status == "infeasible" else "nothing was found in time"
    if not _is_allowed(before):
        return f"there is then a decision of cost {after.cost:.7g}"
    if not before.cost:
        return "it saves nothing, since the cost is 0"
    least, most = (before.bound or 0) - after.cost, before.cost - (after.bound or 0)
    if least <= 0 <= most:
        return f"no saving shows, and any is at most {100 * most / before.cost:.2g}% of the cost"
    saving = before.cost - after.cost
    return (
        f"it saves {saving:.3g}, or {between(least / before.cost, most / before.cost)} of the cost"
    )
