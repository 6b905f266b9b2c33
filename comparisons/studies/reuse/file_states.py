"""The state of a file or folder, in the respect in which a method used it."""

import os
from enum import StrEnum
from pathlib import Path

from ....formulations.errors import InputError
from ....formulations.files import digest
from ..keys import key_of

State = str | list[str] | None  # None where nothing is at the path


class Use(StrEnum):
    CONTENTS = "contents"
    PRESENCE = "presence"
    LISTING = "listing"
    VARIABLE = "variable"  # of the environment, with its name in place of a path


def state_of(use: Use, path: Path) -> State:
    """A file's hash, the kind of thing that is at the path, or the names in a folder."""
    try:
        if path.is_dir():
            return sorted(each.name for each in path.iterdir()) if use is Use.LISTING else "folder"
        if path.is_file():
            return digest(path) if use is Use.CONTENTS else "file"
    except (InputError, OSError):
        return "unreadable"
    return None


def variable_state(value: str | None) -> State:
    """A hash of an environment variable's value, which may be a secret."""
    return None if value is None else key_of(value)


def whole_path(folder: Path, name: str) -> Path:
    """An absolute path without "..". Links stay, since one may later point to another file."""
    return Path(os.path.normpath(folder / name))
