"""A method from the caller's own process, packed for a worker."""

import hashlib
import io
import sys
import types
import uuid
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle

from ...formulations.errors import InputError
from ...solvers.method import Method
from .keys import key_of
from .sources import code_digest
from .user_files import is_users_file


class SerialisedMethod:
    """Gives the object itself in this process, and a copy of it in a worker."""

    def __init__(self, method: Method) -> None:
        self.method = method
        pickler = _NotingPickler(packed := io.BytesIO())
        try:
            pickler.dump(method)
        except Exception as error:  # it can still run in this process
            self.pickled: bytes | Exception = error
            self.identity = uuid.uuid4().hex
        else:
            self.pickled = packed.getvalue()
            code = sorted(map(code_digest, pickler.files))
            self.identity = key_of(hashlib.sha256(self.pickled).hexdigest(), code)

    def __call__(self) -> Method:
        return self.method

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self.pickled, Exception):
            raise InputError(
                f"{self.method.name} cannot be sent to a worker ({self.pickled}); use jobs=0"
            )
        return partial, (cloudpickle.loads, self.pickled)


class _NotingPickler(cloudpickle.Pickler):
    """A pickle only names what can be imported, so the user's files behind it count too."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.files: set[Path] = set()

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, types.ModuleType | types.FunctionType | type):
            name = thing.__name__ if isinstance(thing, types.ModuleType) else thing.__module__
            file = getattr(sys.modules.get(name), "__file__", None) or ""
            if name != "__main__" and file.endswith(".py") and is_users_file(file):
                self.files.add(Path(file))
        return super().reducer_override(thing)
