"""Where cells and devices stand. The macro station is always at the origin."""

import numpy as np

from ..quantities import Floats, Ints


def distances(devices: Floats, cells: Floats) -> Floats:
    """Metres from each device to each cell: ...×N×M."""
    offset = devices[..., :, None, :] - cells
    return np.hypot(offset[..., 0], offset[..., 1])


def on_circle(count: int, radius_m: float, first_angle: float = 0.0) -> Floats:
    return _polar(radius_m, first_angle + 2 * np.pi * np.arange(count) / count)


def in_discs(rng: np.random.Generator, cells: Floats, count: int, radius_m: float) -> Floats:
    """Each point is uniform in the disc of a random cell."""
    cell, area, turn = rng.random((count, 3)).T
    centres = cells[(cell * len(cells)).astype(int)]
    return centres + _polar(radius_m * np.sqrt(area), 2 * np.pi * turn)


def neighbouring_sites(rng: np.random.Generator, sites: Floats, count: int) -> Ints:
    """A random site and the ones nearest to it, in file order."""
    away = distances(sites[[rng.integers(len(sites))]], sites)[0]
    return np.sort(np.argsort(away, kind="stable")[:count])


def users_around(
    rng: np.random.Generator,
    users: Floats,
    cells: Floats,
    count: int | None,
    range_m: float,
    groups: int,
) -> Ints:
    """For each group, end to end: a random `count` of the users in range, topped up with the
    nearest; or all in range."""
    away = np.maximum(distances(users, cells).min(axis=1), range_m)
    count = count or max(1, int((away <= range_m).sum()))
    near = np.flatnonzero(away <= np.sort(away)[count - 1])
    order = np.lexsort((rng.random((groups, len(near))), np.tile(away[near], (groups, 1))))
    return np.sort(near[order[:, :count]]).ravel()


def _polar(radius: Floats | float, angle: Floats) -> Floats:
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=-1)
