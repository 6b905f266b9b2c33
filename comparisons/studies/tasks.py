"""The units of a study's work. Each gives a record: a dict that JSON can hold."""

import copy
import hashlib
import json
import os
import sysconfig
import tempfile
import traceback
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from ...formulations.base import Instance, plain
from ...formulations.errors import InputError
from ...formulations.files import digest
from ...formulations.generator import FILE_SETTINGS
from ...solvers.method import Method
from ...solvers.result import BrokenBoundError
from ...solvers.solving import solve
from ..twin.estimates import Round

Record = dict[str, Any]
COMPILING_LIMIT_S = 1800.0
_OUR_FOLDERS = [
    f"{Path(__file__).parents[2] / layer}{os.sep}"
    for layer in ("formulations", "solvers", "learners", "comparisons")
]


def key_of(*parts: Any) -> str:
    """Stored studies hold these, so equal parts must give the same key in every release."""
    spelled_alike = json.loads(json.dumps(parts, default=_as_json), parse_int=_as_float)
    return hashlib.sha256(json.dumps(spelled_alike, sort_keys=True).encode()).hexdigest()[:32]


def _as_json(value: Any) -> Any:
    return repr(value) if plain(value) is value else plain(value)


def _as_float(digits: str) -> float | int:
    return float(digits) if len(digits) < 16 else int(digits)


class RefusalError(InputError):
    """A fault in the study itself that shows only in a worker. It stops the study."""


@dataclass(frozen=True)
class Recipe:
    """How a worker gets a method. Users' code runs in processes of its own `tenant`."""

    identity: str
    load: Callable[[], Any]
    tenant: str = ""
    load_limit: float | None = COMPILING_LIMIT_S
    uses_gap: bool = False
    uses_time_limit: bool = False


class Bench:
    """Where tasks are performed. It keeps the last method, since tasks come grouped by method."""

    def __init__(self, begin: Callable[[int], None] = lambda seed: None) -> None:
        self.begin = begin  # told when loading is over and the clock starts
        self._identity, self._method = "", None

    def loaded(self, recipe: Recipe) -> Any:
        if recipe.identity != self._identity:
            self._method, self._identity = recipe.load(), recipe.identity
        return self._method

    def perform(self, task: "Task") -> Record:
        try:
            return task.perform(self)
        except (BrokenBoundError, RefusalError):
            raise
        except (Exception, SystemExit) as error:
            return failure(reason_for(error), self._identity == task.recipe.identity)


def failure(reason: str, has_loaded: bool = True) -> Record:
    return {"failure": reason[:500], "has_loaded": has_loaded}


def is_users_file(path: str) -> bool:
    return not path.startswith((*_OUR_FOLDERS, *map(sysconfig.get_path, ["stdlib", "purelib"])))


def reason_for(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    last = ([each for each in frames if is_users_file(each.filename)] or frames)[-1]
    return f"{type(error).__name__}: {error} ({Path(last.filename).name}, line {last.lineno})"


class Task:
    """`load_limit` and `run_limit` are the seconds after which its process is killed."""

    usual_seconds: ClassVar[float] = 0.05  # for the time left, until one has finished
    recipe: Recipe

    @property
    def key(self) -> str:
        raise NotImplementedError

    @property
    def run_limit(self) -> float | None:
        return None

    @property
    def place(self) -> str:
        """Its key together with its time limit, under which a run that was cut short is kept."""
        return self.key

    def ended_freely(self, record: Record) -> bool:
        """Whether this record is what the task gives when time is no object."""
        return True

    def perform(self, bench: Bench) -> Record:
        raise NotImplementedError


@dataclass(frozen=True)
class Run(Task):
    """One method on one instance. Under a twin, it decides on what the `round` shows it."""

    recipe: Recipe
    instance: Instance
    seed: int
    gap: float
    time_limit: float | None
    settings: dict[str, Any] = field(default_factory=dict)
    round: Round | None = None
    twin: bool = True

    @cached_property
    def key(self) -> str:
        view = self.round and (self.round.estimate.fingerprint if self.twin else self.round.delay_s)
        budget = self.recipe.uses_gap and self.gap, self.recipe.uses_time_limit and self.time_limit
        method = self.recipe.identity, self.settings, self.seed
        return key_of("run", *method, self.instance.fingerprint, view, *budget)

    @property
    def run_limit(self) -> float | None:
        """Our own methods watch the clock, and are killed only if that fails."""
        if self.time_limit is None:
            return None
        return 1.1 * self.time_limit + 1 if self.recipe.tenant else 2 * self.time_limit + 60

    @property
    def place(self) -> str:
        return f"{self.key} within {self.time_limit} s"

    def ended_freely(self, record: Record) -> bool:
        in_time = self.time_limit is None or (record["seconds"] or 0) <= self.time_limit
        return in_time and not record["stopped_by"]

    def perform(self, bench: Bench) -> Record:
        shown = self.round.shown(self.twin) if self.round else self.instance
        given = copy.copy(shown) if self.recipe.tenant else shown
        method: Method = bench.loaded(self.recipe)
        method.prepare(given, self.settings)
        bench.begin(self.seed)
        budget: Any = {"gap": self.gap, "time_limit": self.time_limit, "seed": self.seed}
        result = solve(given, method, **budget, **self.settings)
        if result.stopped_by == "interrupt":
            raise KeyboardInterrupt
        if given is not shown and (given.fresh_fingerprint(), given.meta) != (
            shown.fingerprint,
            shown.meta,
        ):
            raise InputError("it changed its instance; work on a copy")
        result = self.round.judged(result, self.twin) if self.round else result
        return result.to_dict() | {
            "seconds": result.details.get("reported_seconds", result.seconds),
            "time_limit": self.time_limit,
            "violations": result.score.violations if result.score else "",
        }


@dataclass(frozen=True)
class Probe(Task):
    """Loads a method to learn what it is, away from the study's own process."""

    recipe: Recipe
    family: str

    @cached_property
    def key(self) -> str:
        return key_of("probe", self.recipe.identity, self.family)

    def perform(self, bench: Bench) -> Record:
        return described(bench.loaded(self.recipe), self.family)


def described(method: Method, family: str) -> Record:
    training = getattr(method, "training", None)
    return {
        "sees": str(method.sees(family)),
        "is_random": method.is_random(family),
        "uses_time_limit": "time_limit" in getattr(method, "parameters", ()),
        "training": training and asdict(training),
    }


@dataclass(frozen=True)
class Train(Task):
    """Its record holds the agent's file as bytes, because a worker may be on another machine."""

    usual_seconds: ClassVar[float] = 30.0
    recipe: Recipe
    method: str
    point: dict[str, Any]
    settings: dict[str, Any]
    seed: int
    steps: int | None
    time_limit: float | None
    checkpoint: Path | None = None

    @cached_property
    def key(self) -> str:
        tables = {name: digest(self.point[name]) for name in self.point.keys() & FILE_SETTINGS}
        plan = self.point | tables, self.settings, self.seed, self.steps, self.time_limit
        return key_of("train", self.method, *plan)

    def perform(self, bench: Bench) -> Record:
        train = bench.loaded(self.recipe)
        bench.begin(self.seed)
        agent = train(
            self.method,
            seed=self.seed,
            steps=self.steps,
            time_limit=self.time_limit,
            checkpoint=self.checkpoint,
            **{name: value for name, value in self.point.items() if name != "family"},
            **{f"method.{name}": value for name, value in self.settings.items()},
        )
        if agent.training.stopped_by == "interrupt":
            raise KeyboardInterrupt
        with tempfile.TemporaryDirectory() as folder:
            agent.save(file := Path(folder, "agent"))
            return described(agent, self.point["family"]) | {"agent": file.read_bytes()}
