"""An instance's keys from CSV tables: a row for each cell, each device, or each task."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from .base import Instance
from .errors import InputError, blaming, require_known
from .quantities import AXES, COUNT_NAMES, MAX_SIZE, Floats, Ints, check_sizes, position, read_array
from .radio.positions import Positions, coordinate_columns, positions_in
from .sheets import Sheet, read_sheet

TABLES = ("cell_table", "device_table", "task_table")
_REMARKS = "id", "name", "label", "note"
_FOR_ONE_CELL = re.compile(r"(\w+)_\d+")


@dataclass
class Tables:
    """`ids` has, for cells and for devices, the row of each name by which other tables call it."""

    specs: dict[str, Mapping[str, Any]]
    values: dict[str, Any] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    ids: dict[str, dict[str, int]] = field(default_factory=dict)
    sites: Positions | None = None
    users: Positions | None = None

    def merged_into(self, stated: dict[str, Any], with_counts: bool = False) -> dict[str, Any]:
        for name in stated.keys() & self.values.keys():
            raise InputError(f"{name} is both a column of a table and a key; keep one")
        counts = {COUNT_NAMES[axis]: size for axis, size in self.sizes.items() if with_counts}
        for name, size in counts.items():
            if stated.get(name, size) != size:
                raise InputError(f"{name} is {stated[name]}, but the tables have {size}; drop it")
        return {k: v for k, v in stated.items() if k not in TABLES} | counts | self.values

    def add_rows(self, path: Any, axis: str) -> Positions | None:
        """Cells or devices. They keep the file's order, unless they are numbered 1, 2, ..."""
        keys = [k for k, spec in self.specs.items() if spec["axes"] in (axis, f"T{axis}")]
        sheet = _read(path, keys, [AXES[axis]])
        check_sizes({axis: len(sheet.rows)})
        ids = _ids(sheet, AXES[axis])
        if set(ids) == {str(n + 1) for n in range(len(ids))}:
            sheet, ids = sheet.picked(np.argsort(list(map(int, ids)))), sorted(ids, key=int)
        self.sizes[axis], self.ids[axis] = len(ids), {name: n for n, name in enumerate(ids)}
        for column, name in enumerate(sheet.names):
            if name == AXES["M"] and name in keys:
                self._add(name, self._references(sheet, column, "M") + 1.0, axis)
            elif name in keys:
                self._add(name, sheet.numbers(column), axis)
        return positions_in(path, sheet) if coordinate_columns(sheet.names) else None

    def add_tasks(self, path: Any) -> None:
        """A key with a cell's axis takes a column for each cell, such as cell_gain_1."""
        keys = [name for name, spec in self.specs.items() if spec["axes"] == "TN"]
        wide = [name for name, spec in self.specs.items() if spec["axes"] == "TNM"]
        if not keys:
            raise InputError("this family has no tasks; give its data in device_table")
        sheet = _read(path, keys, ["slot", "device"], wide)
        if not {"slot", "device"} <= set(sheet.names):
            raise InputError("add the columns slot and device, which count from 1")
        t, i = (self._references(sheet, sheet.names.index(AXES[axis]), axis) for axis in "TN")
        self.sizes |= {"T": int(t.max()) + 1, "N": self.sizes.get("N", int(i.max()) + 1)}
        order = _grid_order(sheet, t * self.sizes["N"] + i, (self.sizes["T"], self.sizes["N"]))
        for name in (name for name in keys if name in sheet.names):
            self._add(name, sheet.numbers(sheet.names.index(name))[order], "TN")
        for name in wide:
            if count := sum(each.startswith(f"{name}_") for each in sheet.names):
                names = [f"{name}_{j + 1}" for j in range(self.sizes.setdefault("M", count))]
                if count != len(names) or not set(names) <= set(sheet.names):
                    raise InputError(f"give one column for each cell: {names[0]} to {names[-1]}")
                columns = [sheet.numbers(sheet.names.index(each))[order] for each in names]
                self._add(name, np.stack(columns, axis=-1), "TNM")

    def _add(self, name: str, values: Floats, axes: str) -> None:
        if name in self.values:
            raise InputError(f"{name} is a column of two tables; keep one")
        checked = read_array(name, values, self.specs[name]["quantity"], axes, self.sizes)
        self.values[name] = checked.tolist() if checked.ndim == 1 else checked

    def _references(self, sheet: Sheet, column: int, axis: str) -> Ints:
        """Rows from 0, of the slots, cells or devices that a column names."""
        rows = self.ids.get(axis)
        found = []
        for line, text in zip(sheet.lines, map(_id, sheet.texts(column)), strict=True):
            numbered = int(text) - 1 if text.isdecimal() and len(text) < 9 else -1
            found.append(rows.get(text, -1) if rows else numbered)
            if not 0 <= found[-1] < MAX_SIZE[axis]:
                fix = f"one of the {AXES[axis]}_table" if rows else f"1 to {MAX_SIZE[axis]:,}"
                raise InputError(f"line {line}: the {AXES[axis]} is {text!r:.40}; use {fix}")
        return np.array(found)


def read_tables(kind: type[Instance], paths: Mapping[str, Any]) -> Tables:
    """`paths` may hold any of TABLES."""
    tables = Tables({f.name: f.metadata for f in fields(kind) if f.metadata})
    if path := paths.get("cell_table"):
        with blaming(path):
            tables.sites = tables.add_rows(path, "M")
    if path := paths.get("device_table"):
        with blaming(path):
            tables.users = tables.add_rows(path, "N")
    if path := paths.get("task_table"):
        with blaming(path):
            tables.add_tasks(path)
    return tables


def _read(path: Any, keys: list[str], indices: list[str], wide: Any = ()) -> Sheet:
    """An unknown column of numbers is refused: a mistyped key would otherwise go unnoticed."""

    def known(names: list[str]) -> list[int]:
        own = [n for n, name in enumerate(names) if name in keys or _stem(name) in wide]
        return own + ([] if wide else coordinate_columns(names))

    sheet = read_sheet(path, known, f"a key such as {' or '.join(keys[:3])}")
    for column, name in enumerate(sheet.names):
        if name and sheet.names.count(name) > 1:
            raise InputError(f"the column {name} is there twice; keep one")
        if name and column not in sheet.numeric and sheet.has_numbers(column):
            require_known("column", name, [*keys, *(f"{k}_1" for k in wide), *indices, *_REMARKS])
    return sheet


def _stem(name: str) -> str | None:
    return match[1] if (match := _FOR_ONE_CELL.fullmatch(name)) else None


def _id(text: str) -> str:
    """Spreadsheets write 7 as 07 or 7.0 too."""
    return re.sub(r"^0*(\d+)([.,]0*)?$", r"\1", text.casefold())


def _ids(sheet: Sheet, own: str) -> list[str]:
    for name in (name for name in (own, "id", "name") if name in sheet.names):
        ids, seen = list(map(_id, sheet.texts(sheet.names.index(name)))), set()
        for line, each in zip(sheet.lines, ids, strict=True):
            if each in seen or not each:
                raise InputError(
                    f"line {line}: its {name} is empty or taken; give it one of its own"
                )
            seen.add(each)
        return ids
    return [str(n + 1) for n in range(len(sheet.rows))]


def _grid_order(sheet: Sheet, places: Ints, shape: tuple[int, int]) -> Ints:
    """Slots × devices: the row of each task. There must be exactly one."""
    order = np.argsort(places, kind="stable")
    wrong = np.flatnonzero(np.r_[places[order], shape[0] * shape[1]] != np.arange(len(order) + 1))
    for n in wrong[:1]:
        if n < len(order) and places[order[n]] < n:
            raise InputError(f"line {sheet.lines[order[n]]} repeats a slot and device; keep one")
        raise InputError(f"there is no task{position('TN', divmod(n, shape[1]))}; add its row")
    return order.reshape(shape)
