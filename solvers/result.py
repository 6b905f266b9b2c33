"""The result of one method on one instance, and its file."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal

from ..formulations.base import Decision, Instance
from ..formulations.display import html_facts
from ..formulations.errors import InputError, blaming
from ..formulations.families import read_decision
from ..formulations.files import PathLike, read_document, without_key, write_document
from ..formulations.quantities import Quantity, read_array

RESULT_FORMAT = "offgap-result/1"

Status = Literal["optimal", "feasible", "infeasible", "no_solution"]


def html_of(result: Any) -> str:
    """A result's figures, its score and its details, as one table for a notebook."""
    facts = {f.name: getattr(result, f.name) for f in fields(result) if f.repr}
    if score := result.score:
        facts |= {k: v for k, v in score.to_dict().items() if k not in facts}
        facts |= {"violations": score.violations or "none"}
    return html_facts(facts | result.details)


@dataclass(frozen=True)
class Result:
    """`cost` and `bound` are lower for a better decision. `objective` and `objective_bound` are
    the same figures in the family's own sign."""

    method: str
    status: Status
    objective: float | None
    cost: float | None
    bound: float | None
    objective_bound: float | None = field(repr=False)
    gap: float | None
    gap_is_absolute: bool = field(repr=False)
    seconds: float
    seed: int
    decision: Any = field(repr=False)
    score: Any = field(repr=False)
    reason: str | None
    stopped_by: str | None
    strict: bool
    fingerprint: str = field(repr=False)
    details: dict[str, Any] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        document = {"format": RESULT_FORMAT, **vars(self)}
        if self.decision is not None:
            document |= {"decision": self.decision.to_dict(), "score": self.score.to_dict()}
        return document

    def save(self, path: PathLike) -> None:
        write_document(path, self.to_dict())

    _repr_html_ = html_of


def load_decision(instance: Instance, path: PathLike) -> Decision:
    """The decision in a decision file or a result file."""
    return load_timed_decision(instance, path)[0]


def load_timed_decision(instance: Instance, path: PathLike) -> tuple[Decision, float | None]:
    """Also the `seconds` that the file reports, if it does."""
    with blaming(path):
        found, document = without_key(read_document(path, fold=False), "format")
        if found is not None and str(found).strip().lower() != RESULT_FORMAT:
            raise InputError(f'format is {found!r:.40}, but a result needs "{RESULT_FORMAT}"')
        stamp, document = without_key(document, "fingerprint")
        if stamp is not None and str(stamp).strip().lower() != instance.fingerprint:
            raise InputError(
                "its fingerprint is another instance's; name the instance that it was made for, "
                "with the same --set options"
            )
        seconds, document = without_key(document, "seconds")
        if seconds is not None:
            seconds = read_array("seconds", seconds, Quantity(0, 1e12, "in seconds"))
        is_result = "decision" in (str(name).strip().lower() for name in document)
        values = without_key(document, "decision")[0] if is_result else document
        if values is None:
            raise InputError(f"it holds no decision; its status is {document.get('status')}")
        return read_decision(instance, values), seconds
