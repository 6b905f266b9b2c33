"""What every task is, and the context in which a worker performs it."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from ....formulations.errors import InputError
from ....solvers.result import BrokenBoundError
from ..user_files import is_users_file

Record = dict[str, Any]
COMPILING_LIMIT_S = 1800.0


class RefusalError(InputError):
    """A fault in the study itself that shows only in a worker. It stops the study."""


@dataclass(frozen=True)
class MethodLoader:
    """How a worker gets a method. Users' code runs in processes of its own `worker_group`."""

    identity: str
    load: Callable[[], Any]
    worker_group: str = ""
    load_limit: float | None = COMPILING_LIMIT_S
    uses_gap: bool = False
    uses_time_limit: bool = False


class WorkerContext:
    """Where tasks are performed. It keeps the last method, since tasks come grouped by method."""

    def __init__(self, begin: Callable[[int], None] = lambda seed: None) -> None:
        self.begin = begin  # told when loading is over and the clock starts
        self._identity, self._method = "", None

    def loaded(self, loader: MethodLoader) -> Any:
        if loader.identity != self._identity:
            self._method, self._identity = loader.load(), loader.identity
        return self._method

    def perform(self, task: "Task") -> Record:
        try:
            return task.perform(self)
        except (BrokenBoundError, RefusalError):
            raise
        except (Exception, SystemExit) as error:
            return failure(reason_for(error), self._identity == task.loader.identity)


def failure(reason: str, has_loaded: bool = True) -> Record:
    return {"failure": reason[:500], "has_loaded": has_loaded}


def reason_for(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    last = ([each for each in frames if is_users_file(each.filename)] or frames)[-1]
    return f"{type(error).__name__}: {error} ({Path(last.filename).name}, line {last.lineno})"


class Task:
    """`load_limit` and `run_limit` are the seconds after which its process is killed."""

    usual_seconds: ClassVar[float] = 0.05  # for the time left, until one has finished
    loader: MethodLoader

    @property
    def key(self) -> str:
        raise NotImplementedError

    @property
    def run_limit(self) -> float | None:
        return None

    @property
    def key_with_limit(self) -> str:
        """Its key together with its time limit, under which a run that was cut short is kept."""
        return self.key

    def ended_freely(self, record: Record) -> bool:
        """Whether this record is what the task gives when time is no object."""
        return True

    def perform(self, context: WorkerContext) -> Record:
        raise NotImplementedError
