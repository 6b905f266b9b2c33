"""Tells the user's files from those of offgap, Python and installed libraries."""

import os
import sysconfig
from pathlib import Path

_OUR_FOLDERS = [
    f"{Path(__file__).parents[2] / layer}{os.sep}"
    for layer in ("formulations", "solvers", "learners", "comparisons")
]


def is_users_file(path: str) -> bool:
    return not path.startswith((*_OUR_FOLDERS, *map(sysconfig.get_path, ["stdlib", "purelib"])))
