"""Users' Python files: a hash that changes when their code does, and running them in a worker."""

import ast
import sys
import time
import types
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import cloudpickle

from ...formulations.base import Instance
from ...formulations.errors import InputError, blaming
from ...formulations.files import checked_path, digest
from ...learners.environments import EnvPolicy, env_policy
from ...solvers.method import Run, Sight, UserFunction
from .keys import key_of
from .tasks.base import RefusalError


@dataclass(frozen=True)
class Source:
    """A function in a file. The code travels with it, so an edit during a study changes nothing."""

    path: Path
    name: str
    code: bytes
    identity: str

    @classmethod
    def read(cls, reference: str, folder: Path, uses: list[Path]) -> Self:
        file, _, name = reference.rpartition(":")
        if not (file.lower().endswith(".py") and name.isidentifier()):
            raise InputError(f"write FILE.py:FUNCTION, not {reference!r:.80}")
        with blaming(file):
            path = checked_path((folder / file).resolve())
            identity = key_of(name, code_digest(path), [digest(each) for each in uses])
            return cls(path, name, path.read_bytes(), identity)

    def function(self) -> Any:
        """Runs the file, once in a process. Its folder is importable, as it is for a script."""
        module_name = f"offgap_user_{self.identity}"
        if (module := sys.modules.get(module_name)) is None:
            module = sys.modules[module_name] = types.ModuleType(module_name)
            module.__file__ = str(self.path)
            cloudpickle.register_pickle_by_value(module)  # so that a policy's copy has its globals
            sys.path.insert(0, str(self.path.parent))
            try:
                exec(compile(self.code, self.path, "exec"), vars(module))
            except BaseException:
                del sys.modules[module_name]
                raise
        if not callable(found := getattr(module, self.name, None)):
            raise RefusalError(f"{self.path.name} has no function '{self.name}'")
        return found

    def as_method(self) -> UserFunction:
        return UserFunction(self.function())


def code_digest(path: Path) -> str:
    """Of a file and of all the files beside it that it imports, directly or not."""
    found, waiting = set(), [path]
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _imported(file, path.parent)
    return key_of(sorted(map(digest, found)))


def _imported(file: Path, folder: Path) -> Iterator[Path]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return  # running the file reports it
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names:
                place = file.parents[level - 1] if level else folder
                for part in filter(None, f"{package}.{alias.name}".split(".")):
                    place /= part
                    yield from filter(Path.is_file, [place / "__init__.py", Path(f"{place}.py")])


@dataclass(frozen=True)
class LoadedPolicy:
    """The policy from a user's `load(point, seed)`. Each run gets it as it was loaded, so that
    it cannot learn from one test instance for the next."""

    played: EnvPolicy
    fresh: Callable[[], Any]
    training_seconds: float

    @classmethod
    def load(
        cls, source: Source, point: dict[str, Any], seed: int, parallel: bool, settings: Any
    ) -> Self:
        def make() -> EnvPolicy:
            return env_policy(loader(dict(point), seed, **settings), source.name, parallel=parallel)

        loader, started = source.function(), time.perf_counter()
        played = make()
        seconds = time.perf_counter() - started
        try:
            return cls(played, partial(cloudpickle.loads, cloudpickle.dumps(played)), seconds)
        except Exception:  # anything can go wrong in a user's __reduce__
            return cls(played, make, seconds)

    @property
    def name(self) -> str:
        return self.played.name

    def sees(self, family: str) -> Sight:
        return self.played.sees(family)

    def is_random(self, family: str) -> bool:
        return True

    def prepare(self, instance: Instance, settings: Mapping[str, Any]) -> Run:
        run, how = self.fresh().prepare(instance, settings), self.training_seconds
        return lambda *arguments: replace(run(*arguments), details={"training_seconds": how})
