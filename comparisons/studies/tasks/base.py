"""What every task is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol

from ....formulations.errors import InputError
from ....formulations.family import Family
from ..keys import key_of

Record = dict[str, Any]
COMPILING_LIMIT_S = 1800.0


class RefusalError(InputError):
    """A fault in the study itself that shows only in a worker. It stops the study."""


@dataclass(frozen=True)
class FamilyLoader:
    """How a worker gets a user's family. The fields mean what those of a MethodLoader do."""

    identity: str
    load: Callable[[], Family]
    home: Path | None
    mentions: frozenset[str]
    is_in_memory: bool = False  # it came as a module or a namespace, and not as a file


@dataclass(frozen=True)
class MethodLoader:
    """How a worker gets a method. `identity` changes whenever the method's known code does.

    A method of the user's has a `worker_group`, and a family of the user's adds to that. Each
    `group` runs in processes of its own, where the files that it opens and imports are recorded.
    """

    identity: str
    load: Callable[..., Any]
    worker_group: str = ""
    load_limit: float | None = COMPILING_LIMIT_S
    uses_gap: bool = False
    uses_time_limit: bool = False
    holds_settings: bool = False  # its identity has them all, however the study spelled them
    home: Path | None = None  # the folder of the user's code
    mentions: frozenset[str] = frozenset()  # strings of its code and settings, which may name files
    released_identity: str | None = None  # in release 0.2.0, if the runs of that release hold
    takes_family: bool = False  # as the argument of `load`
    family_name: str = ""
    family_loader: FamilyLoader | None = None

    @property
    def group(self) -> str:
        """Empty if no code of the user's runs."""
        return self.worker_group + (self.family_loader.identity if self.family_loader else "")

    def for_family(self, name: str, own: FamilyLoader | None) -> "MethodLoader":
        """The loader for a task on this family. `own` is None for a built-in one."""
        if own is None:
            return replace(self, family_name=name)
        return replace(
            self,
            identity=key_of(self.identity, own.identity),
            home=self.home or own.home,
            mentions=self.mentions | own.mentions,
            released_identity=None,
            family_name=name,
            family_loader=own,
        )


class Context(Protocol):
    """What a task can ask of the process that performs it."""

    @property
    def begin(self) -> Callable[[int], None]:
        """Call it with the seed when loading is over and the clock starts."""

    def loaded(self, loader: MethodLoader) -> Any:
        """What the loader loads. The last one is kept."""

    def family(self, loader: MethodLoader) -> Family:
        """The family that the loader is for."""


def failure(reason: str, has_loaded: bool = True) -> Record:
    return {"failure": reason[:500], "has_loaded": has_loaded}


class Task:
    """`load_limit` and `run_limit` are the seconds after which its process is killed."""

    usual_seconds: ClassVar[float] = 0.05  # for the time left, until one has finished
    record_keys: ClassVar[tuple[str, ...]] = ()  # a stored record without one of them is damaged
    loader: MethodLoader

    @property
    def key(self) -> str:
        """A hash of all that its record depends on, as far as that is known before it runs."""
        raise NotImplementedError

    @property
    def released_key(self) -> str | None:
        """Its key in release 0.2.0, if a record of that release still holds."""
        return None

    @property
    def run_limit(self) -> float | None:
        return None

    def with_limit(self, key: str) -> str:
        """A key together with the time limit, under which a run that was cut short is kept."""
        return key

    def ended_freely(self, record: Record) -> bool:
        """Whether this record is what the task gives when time is no object."""
        return True

    def refreshed(self, record: Record, decision: Callable[[], Any]) -> Record | None:
        """A stored record as today's code would give it, or None if the task must run again."""
        return record

    def perform(self, context: Context) -> Record:
        raise NotImplementedError
