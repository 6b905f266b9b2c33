import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

CASES = Path(__file__).parent / "cases"


@pytest.fixture
def document():
    """A known case as a dict, with some keys changed."""
    return lambda name, **changes: json.loads((CASES / f"{name}.json").read_text()) | changes


@pytest.fixture
def offgap(tmp_path):
    """Runs the command as a process of its own, in an empty folder."""

    def run(*arguments, code=0):
        command = [sys.executable, "-m", "offgap.cli", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
