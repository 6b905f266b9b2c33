"""A study's folder. Records go into one SQLite file, which survives a kill or a full disk, and
whose lock keeps a second run out until the first one's process is gone."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...formulations.errors import InputError, blaming
from ...formulations.files import PathLike, check_writable, replacing
from .tasks.base import Record

STUDY_FORMAT = "offgap-study/1"
DATABASE = "study.sqlite"
# All that a study writes. A folder that has one of these and no database is someone else's.
OURS = ["report.html", "runs.csv", "record.json", "reproduced.toml", "agents", "figures", "tables"]


class Store:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self._database, self._version = folder, database, version("offgap")

    def get(self, key: str) -> Record | None:
        """Without its decision, which only a report's worst instance needs."""
        found = self._database.execute("SELECT record FROM records WHERE key = ?", [key]).fetchone()
        record = found and json.loads(found[0])
        if record and record.pop("has_agent", False):
            if not self.agent_file(key).is_file():
                return None
            record["agent"] = self.agent_file(key).read_bytes()
        return record

    def decision(self, key: str) -> Any:
        query = "SELECT decision FROM records WHERE key = ?"
        return json.loads(self._database.execute(query, [key]).fetchone()[0])

    def put(self, key: str, record: Record) -> Record:
        """Returns the record as `get` will."""
        kept: Record = record | {"version": self._version}
        decision = json.dumps(kept.pop("decision", None), separators=(",", ":"))
        stored = kept.copy()
        if agent := stored.pop("agent", None):
            stored["has_agent"] = True
            with replacing(self.agent_file(key)) as scratch:
                scratch.write_bytes(agent)
        row = key, json.dumps(stored), decision
        self._database.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", row)
        return kept

    def agent_file(self, key: str) -> Path:
        return self.folder / "agents" / f"{key}.safetensors"

    def replace_outputs(self, written: list[Path]) -> None:
        """Remove what an earlier report wrote and this one did not, and nothing else."""
        names = [path.relative_to(self.folder).as_posix() for path in written]
        earlier = set((self.get("outputs") or {}).get("names", [])) - set(names)
        for path in [*self.folder.glob("figures/*"), *self.folder.glob("tables/*")]:
            if path.relative_to(self.folder).as_posix() in earlier:
                path.unlink()
        self.put("outputs", {"names": names})


@contextmanager
def open_store(path: PathLike) -> Iterator[Store]:
    folder = Path(path)
    with blaming(folder):
        check_writable(folder / DATABASE)
        if not (folder / DATABASE).exists():
            for name in (name for name in OURS if (folder / name).exists()):
                raise InputError(f"it holds a '{name}' that no study wrote; name another folder")
    try:
        with closing(sqlite3.connect(folder / DATABASE, 1, isolation_level=None)) as database:
            _claim(folder, database)
            yield Store(folder, database)
    except sqlite3.Error as error:
        advice = {
            "SQLITE_BUSY": "another run is using this folder; wait for it, or name another",
            "SQLITE_NOTADB": f"its {DATABASE} is not a study's; name another folder",
            "SQLITE_CORRUPT": f"its {DATABASE} is damaged; restore it, or name another folder",
        }.get(error.sqlite_errorname, f"{error}; make room, and the same command goes on")
        raise InputError(f"{folder}: {advice}") from None


def _claim(folder: Path, database: sqlite3.Connection) -> None:
    database.execute("PRAGMA locking_mode = EXCLUSIVE")
    database.execute("BEGIN EXCLUSIVE")
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    if not tables:
        database.execute("CREATE TABLE records (key TEXT PRIMARY KEY, record TEXT, decision TEXT)")
        database.execute("CREATE TABLE about (format TEXT)")
        database.execute("INSERT INTO about VALUES (?)", [STUDY_FORMAT])
    elif "about" not in tables or [*database.execute("SELECT * FROM about")] != [(STUDY_FORMAT,)]:
        raise InputError(f"{folder}: its {DATABASE} is not an {STUDY_FORMAT} file")
    database.execute("COMMIT")
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = NORMAL")
