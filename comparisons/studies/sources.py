"""Users' Python files: a hash that changes when their code does, and running them in a worker."""

import ast
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import cloudpickle

from ...formulations.base import Instance
from ...formulations.errors import InputError, blaming
from ...formulations.families import AnyFamily
from ...formulations.family import Family
from ...formulations.files import checked_path, digest
from ...learners.environments import EnvPolicy, env_policy
from ...solvers.method import Run, Sight, UserFunction
from .keys import key_of
from .reuse.file_states import State
from .reuse.mentions import mentions_in_code
from .reuse.released import may_read_files, nested_codes
from .tasks.base import RefusalError


@dataclass(frozen=True)
class Source:
    """A function in a file. The code travels with it, so an edit during a study changes nothing."""

    path: Path
    name: str
    code: bytes
    identity: str
    files: frozenset[Path]  # itself, and the files beside it that it imports
    keyed: frozenset[str]  # the hashes of those and of the files in `uses`

    @classmethod
    def read(cls, reference: str, folder: Path, uses: list[Path]) -> Self:
        file, _, name = reference.rpartition(":")
        if not (file.lower().endswith(".py") and name.isidentifier()):
            raise InputError(f"write FILE.py:FUNCTION, not {reference!r:.80}")
        with blaming(file):
            path = checked_path((folder / file).resolve())
            files = with_imports(path, path.read_bytes())
            code, used = sorted(map(digest, files)), [digest(each) for each in uses]
            identity = key_of(name, key_of(code), used)
            return cls(path, name, path.read_bytes(), identity, files, frozenset(code + used))

    @property
    def mentions(self) -> set[str]:
        """The strings in its code, some of which may name files."""
        return mentions_in_code(self.code.decode(errors="replace"))

    def has_only_keyed_inputs(self, loaded: Iterable[tuple[str, State]]) -> bool:
        """Whether `identity` covers all that it can read, given the paths that loading it used."""
        for path, state in loaded:
            is_an_import_looked_for = path.endswith(".py") and state in (None, "file")
            if not is_an_import_looked_for and str(state) not in self.keyed:
                return False
        return not self._may_read_when_called

    @cached_property
    def _may_read_when_called(self) -> bool:
        try:
            modules = [compile(file.read_bytes(), file, "exec") for file in self.files]
        except (OSError, SyntaxError, ValueError):
            return True
        return may_read_files(code for module in modules for code in nested_codes(module))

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


def with_imports(path: Path, code: bytes) -> frozenset[Path]:
    """A file with this code, and all the files beside it that it imports, directly or not."""
    found, waiting = {path}, list(_imported(path, code, path.parent))
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _imported(file, file.read_bytes(), path.parent)
    return frozenset(found)


def _imported(file: Path, code: bytes, folder: Path) -> Iterator[Path]:
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError):
        return  # running the file reports it
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names:
                target = file.parents[level - 1] if level else folder
                for part in filter(None, f"{package}.{alias.name}".split(".")):
                    target /= part
                    yield from filter(Path.is_file, [target / "__init__.py", Path(f"{target}.py")])


@dataclass(frozen=True)
class LoadedPolicy:
    """The policy from a user's `load(point, seed)`. Each run gets it as it was loaded, so that
    it cannot learn from one test instance for the next."""

    played: EnvPolicy
    fresh: Callable[[], Any]

    @classmethod
    def load(
        cls,
        source: Source,
        point: dict[str, Any],
        seed: int,
        parallel: bool,
        settings: Any,
        family: Family,
    ) -> Self:
        if not family.is_built_in:  # its name alone would not find it
            point = point | {"family": family}

        def make() -> EnvPolicy:
            return env_policy(loader(dict(point), seed, **settings), source.name, parallel=parallel)

        loader = source.function()
        played = make()
        try:
            return cls(played, partial(cloudpickle.loads, cloudpickle.dumps(played)))
        except Exception:  # anything can go wrong in a user's __reduce__
            return cls(played, make)

    @property
    def name(self) -> str:
        return self.played.name

    def sees(self, family: AnyFamily) -> Sight:
        return self.played.sees(family)

    def is_random(self, family: AnyFamily) -> bool:
        return True

    def prepare(self, instance: Instance, settings: Mapping[str, Any]) -> Run:
        return self.fresh().prepare(instance, settings)
