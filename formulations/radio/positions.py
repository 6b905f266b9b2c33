"""Real positions of cells and devices, read from CSV and turned into metres."""

import re
from dataclasses import dataclass

import numpy as np

from ..errors import InputError, blaming
from ..files import PathLike
from ..quantities import Floats
from ..sheets import Sheet, read_sheet

EARTH_RADIUS_M = 6_371_000.0
MAX_SPAN_M = 1_000_000.0
_DEGREES = ({"latitude", "lat"}, {"longitude", "lon", "lng", "long"})
_METRES = ({"x"}, {"y"})
_UNIT = re.compile(r"[\s_(\[]+(m|metres|meters|deg|degrees|°)[)\]]?$")


@dataclass(frozen=True)
class Positions:
    """Rows of (latitude, longitude) if `in_degrees`, else of (x, y)."""

    path: PathLike
    points: Floats
    in_degrees: bool


def on_one_plane(
    sites: Positions | None, users: Positions | None
) -> tuple[Floats | None, Floats | None]:
    """Both in metres."""
    given = [table for table in (sites, users) if table]
    if sites and users and sites.in_degrees != users.in_degrees:
        raise InputError(f"{sites.path} and {users.path}: give both in degrees or both in metres")
    first, second = (_in_metres(t, given[0].points[0]) if t else None for t in (sites, users))
    return first, second


def _in_metres(table: Positions, origin: Floats) -> Floats:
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


def coordinate_columns(names: list[str]) -> list[int]:
    """Latitude and longitude, or x and y, or none."""
    bare = [_UNIT.sub("", name) for name in names]
    for pair in (_DEGREES, _METRES):
        found = [[n for n, name in enumerate(bare) if name in side] for side in pair]
        if all(found) and max(map(len, found)) > 1:
            raise InputError("the header names a coordinate twice; keep one")
        if all(found):
            return [found[0][0], found[1][0]]
    return []


def positions_in(path: PathLike, sheet: Sheet) -> Positions:
    columns = coordinate_columns(sheet.names)
    in_degrees = sheet.names[columns[0]].startswith("lat")
    points = np.column_stack([sheet.numbers(column, in_degrees) for column in columns])
    for n in np.flatnonzero(in_degrees & (np.abs(points) > (90, 360)).any(axis=1))[:1]:
        raise InputError(
            f"line {sheet.lines[n]}: {points[n].tolist()} is no latitude and longitude; "
            "are they swapped?"
        )
    return Positions(path, points, in_degrees)


def read_positions(path: PathLike) -> Positions:
    with blaming(path):
        wanted = "'latitude' and 'longitude', or 'x' and 'y' in metres"
        return positions_in(path, read_sheet(path, coordinate_columns, wanted))
