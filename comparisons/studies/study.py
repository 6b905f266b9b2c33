"""What a study is, however it was stated."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...formulations.base import Instance
from ...formulations.errors import InputError, blaming
from ...formulations.quantities import Quantity
from ..twin.estimates import Round

if TYPE_CHECKING:
    from .contenders import Contender

SEEDS = Quantity(1, 10_000, whole=True)
MAX_RUNS = 1_000_000


@dataclass(frozen=True)
class Case:
    """One instance of a study. Cases with the same `draw` share their random numbers."""

    name: str
    instance: Instance
    draw: str
    point: dict[str, Any]  # the family, and the settings that drew it or else its sizes
    swept: dict[str, Any] = field(default_factory=dict)
    known: dict[str, Any] | None = None  # the record of its optimum, from a reference set
    round: Round | None = None  # under a twin; `instance` is then its truth

    @property
    def shown(self) -> Instance:
        return self.round.estimate if self.round else self.instance


@dataclass(frozen=True)
class Study:
    title: str
    cases: list[Case]
    contenders: list["Contender"]
    seeds: int
    gap: float
    reference_limit: float | None
    measures: tuple[str, ...] = ()
    document: dict[str, Any] = field(default_factory=dict)  # as it was stated

    def __post_init__(self) -> None:
        """Refuse now, and not after an hour of other runs."""
        if not self.cases or not self.contenders:
            raise InputError("a comparison needs at least one instance and one method")
        if len(self.cases) * len(self.contenders) * self.seeds > MAX_RUNS:
            raise InputError(f"instances × methods × seeds is above the limit of {MAX_RUNS:,}")
        for contender in self.contenders:
            with blaming(contender.label):
                contender.check(self.cases)


def distinct(names: Iterable[str], key: Callable[[str], str] = str) -> list[str]:
    """Number the repeats, so that two different things never share a row or a file."""
    repeats: dict[str, int] = {}
    labels = []
    for name in names:
        label = name
        while key(label) in repeats:
            repeats[key(name)] += 1
            label = f"{name} ({repeats[key(name)]})"
        repeats[key(label)] = 1
        labels.append(label)
    return labels
