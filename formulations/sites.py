"""Real positions of cells and devices, read from CSV and turned into metres."""

import csv
import re
from dataclasses import dataclass

import numpy as np

from .errors import InputError, blaming
from .files import PathLike, checked_path
from .quantities import Floats

EARTH_RADIUS_M = 6_371_000.0
SEPARATORS = ",;\t| "
MAX_TITLE_LINES = 50
MAX_SPAN_M = 1_000_000.0
_DEGREES = ({"latitude", "lat"}, {"longitude", "lon", "lng", "long"})
_METRES = ({"x"}, {"y"})
_UNIT = re.compile(r"[\s_(\[]+(m|metres|meters|deg|degrees|°)[)\]]?$")


@dataclass(frozen=True)
class Table:
    """Rows of (latitude, longitude) if `in_degrees`, else of (x, y)."""

    path: PathLike
    points: Floats
    in_degrees: bool


def read_positions(
    sites: PathLike | None, users: PathLike | None
) -> tuple[Floats | None, Floats | None]:
    """The positions in both files, in metres on one plane."""
    tables = [None if path is None else _read_table(path) for path in (sites, users)]
    given = [table for table in tables if table]
    if len({table.in_degrees for table in given}) > 1:
        raise InputError(f"{sites} and {users}: give both in degrees or both in metres")
    first, second = (_in_metres(t, given[0].points[0]) if t else None for t in tables)
    return first, second


def _in_metres(table: Table, origin: Floats) -> Floats:
    if not table.in_degrees:
        return table.points
    north, east = np.radians((table.points - origin + 180) % 360 - 180).T
    metres = EARTH_RADIUS_M * np.column_stack([east * np.cos(np.radians(origin[0])), north])
    far = np.hypot(*metres.T) > MAX_SPAN_M
    if far.any():
        raise InputError(
            f"{table.path}: point {far.argmax() + 1} is over {MAX_SPAN_M / 1000:.0f} km from the "
            "first site; check that latitude and longitude are not swapped"
        )
    return metres


def _read_table(path: PathLike) -> Table:
    with blaming(path):
        # Only numbers are read, so a name in another encoding does no harm.
        text = checked_path(path).read_text(encoding="utf-8-sig", errors="replace")
        try:
            return _parse(path, text.split("\n"))
        except csv.Error as error:
            raise InputError(f"this is not a CSV table: {error}") from None


def _parse(path: PathLike, lines: list[str]) -> Table:
    start, separator, columns, in_degrees = _find_header(lines)
    rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    header = next(rows)
    points: list[list[float]] = []
    for row in rows:
        line = f"line {start + rows.line_num}"
        if row == header or not "".join(row).strip():
            continue
        if row[0].startswith("#"):
            if any(re.fullmatch(r"[-+\d.,\s]*\d\s*", row[n]) for n in columns if n < len(row)):
                raise InputError(f"{line} could be a comment or a position; remove it or its '#'")
            continue
        if len(row) <= max(columns) or "".join(row[len(header) :]).strip():
            raise InputError(f"{line} has {len(row)} fields, but the header has {len(header)}")
        point = [_number(row[n], in_degrees, f"{line}, {header[n].strip()}") for n in columns]
        is_total = {"total", "sum"} & set(re.findall(r"\w+", " ".join(row).lower()))
        if is_total and len(points) > 1 and np.allclose(point, np.sum(points, axis=0), 1e-4, 0.5):
            continue
        if in_degrees and (abs(point[0]) > 90 or abs(point[1]) > 360):
            raise InputError(f"{line}: {point} is no latitude and longitude; are they swapped?")
        points.append(point)
    if not points:
        raise InputError("there are no positions below the header")
    return Table(path, np.array(points), in_degrees)


def _find_header(lines: list[str]) -> tuple[int, str, list[int], bool]:
    for number, line in enumerate(lines[:MAX_TITLE_LINES]):
        for separator in SEPARATORS:
            row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if separator == " " and len(row) > 2 and {"and", "&"} & set(row):
                continue  # a title that mentions the columns
            names = [_UNIT.sub("", name.strip("# \t\xa0").lower()) for name in row]
            for pair in (_DEGREES, _METRES):
                found = [[n for n, name in enumerate(names) if name in side] for side in pair]
                if all(found) and max(map(len, found)) > 1:
                    raise InputError(f"line {number + 1} names a coordinate twice; keep one")
                if all(found):
                    return number, separator, [found[0][0], found[1][0]], pair is _DEGREES
    raise InputError(
        "found no header with 'latitude' and 'longitude', or 'x' and 'y' in metres; "
        "add one, and save the file as UTF-8 CSV"
    )


def _number(text: str, in_degrees: bool, where: str) -> float:
    cleaned = text.strip().replace("−", "-")
    if not in_degrees and re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cleaned):
        raise InputError(f"{where}: the comma in '{cleaned}' is ambiguous; use a decimal point")
    try:
        value = float(cleaned.replace(",", "."))
    except ValueError:
        value = np.nan
    if not np.isfinite(value):
        raise InputError(f"{where}: {text!r:.40} is not a number")
    return value
