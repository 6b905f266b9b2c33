"""The setting `columns`, which says what a user's files call our keys."""

from collections.abc import Mapping

from .csv_reader import CsvTable, column_name
from .errors import InputError
from .files import folded_keys

IGNORED = "ignore"


class ColumnNames:
    """Reads a setting such as `{device_hz = "CPU", ignore = ["battery", "age"]}`.

    `renamed` has our name for each of the user's. A list gives the names in several files.
    """

    def __init__(self, setting: object) -> None:
        self.renamed: dict[str, str] = {}
        self._not_found: dict[str, str] = {}
        if setting is None:
            return
        if not isinstance(setting, Mapping):
            raise InputError(f'columns is {setting!r:.40}; write it as {{device_hz = "CPU"}}')
        for key, labels in folded_keys(dict(setting)).items():
            for label in labels if isinstance(labels, list) else [labels]:
                name = column_name(str(label))
                if self.renamed.setdefault(name, key) != key:
                    raise InputError(f"columns gives {label!r:.40} to two keys; keep one")
                self._not_found[name] = label

    def note_found(self, table: CsvTable) -> None:
        for label in table.labels:
            self._not_found.pop(column_name(label), None)

    def require_all_found(self) -> None:
        """Once every file is read: a mistyped name would leave its key to be drawn."""
        if self._not_found:
            label = next(iter(self._not_found.values()))
            raise InputError(f"columns names {label!r:.40}, but no table has such a column")
