"""The cells and devices of one draw, from a generator's settings and files."""

import numpy as np

from ..errors import InputError
from ..generator import Generator, Streams
from ..quantities import Floats, Quantity
from . import geometry
from .positions import on_one_plane, read_positions

METRES = Quantity(1e-3, 1e7, "in metres")
POSITION_FILES = ("sites", "users")


class Layout:
    """Places the cells, and the devices if they come from a file.

    The generator needs the options `cells`, `devices`, `cell_circle_m` and `cell_range_m`.
    """

    def __init__(self, generator: Generator) -> None:
        self.generator = generator
        given, tables = generator.given, generator.tables
        self.sites, self.users = on_one_plane(
            read_positions(given["sites"]) if "sites" in given else tables.sites,
            read_positions(given["users"]) if "users" in given else tables.users,
        )
        for name, points, file in ("cells", self.sites, "sites"), ("devices", self.users, "users"):
            if points is not None and name in given and generator.count(name) > len(points):
                raise InputError(f"{given[file]} holds {len(points)} {file}; ask for fewer {name}")

    def draw(
        self, streams: Streams, first_angle: float = 0.0, copies: int = 1
    ) -> tuple[Floats, Floats | None]:
        """The cells (M×2) and the devices (N×2, or None without a file), in metres.

        `copies` is the number of groups of devices to pick, which are returned end to end.
        """
        generator = self.generator
        if self.sites is None:
            radius = generator.option("cell_circle_m", streams)
            cells = geometry.on_circle(generator.count("cells"), radius, first_angle)
            cells += 0 if self.users is None else self.users.mean(axis=0)
        else:
            count = generator.count("cells") if "cells" in generator.given else len(self.sites)
            cells = self.sites[geometry.neighbouring_sites(streams("sites"), self.sites, count)]
        on_ground = self.sites is not None or self.users is not None
        centre = cells.mean(axis=0) if on_ground else np.zeros(2)
        if self.users is None:
            return cells - centre, None
        return cells - centre, self._users(streams, cells, copies) - centre

    def _users(self, streams: Streams, cells: Floats, copies: int) -> Floats:
        assert self.users is not None
        generator = self.generator
        count = generator.count("devices") if "devices" in generator.given else None
        if count is None and (self.sites is None or len(cells) == len(self.sites)):
            return np.tile(self.users, (copies, 1))
        reach, rng = generator.option("cell_range_m", streams), streams("users")
        return self.users[geometry.users_around(rng, self.users, cells, count, reach, copies)]


def positions_for_meta(cells: Floats, devices: Floats) -> dict[str, Floats]:
    """The positions as an instance's `meta` holds them, to the centimetre."""
    return {"cell_xy_m": cells.round(2), "device_xy_m": devices.round(2)}
