"""Devices that move by the Gauss–Markov model, and what that does to a partial instance."""

from collections.abc import Iterator

import numpy as np

from ...formulations.errors import InputError
from ...formulations.partial.generator import PartialGenerator
from ...formulations.partial.instance import PartialInstance
from ...formulations.quantities import Floats, read_array
from ...formulations.radio import geometry


def walk(
    devices: Floats, cells: Floats, step_m: float, memory: float, rng: np.random.Generator
) -> Iterator[tuple[Floats, Floats]]:
    """For each round, the true positions and the best prediction from the rounds before.

    A step keeps `memory` of the last one, and its mean length is `step_m`. Devices bounce off
    the box that holds the first positions and the cells.
    """
    corners = np.vstack([devices, cells])
    low, width = corners.min(axis=0), np.ptp(corners, axis=0).clip(1e-9)

    def bounced(points: Floats) -> Floats:
        return low + width - np.abs((points - low) % (2 * width) - width)

    spread = step_m * np.sqrt(2 / np.pi)
    step = rng.normal(0, spread, devices.shape)
    while True:
        predicted = devices + memory * step
        step = memory * step + np.sqrt(1 - memory**2) * rng.normal(0, spread, devices.shape)
        devices = devices + step
        yield bounced(devices), bounced(predicted)


def moved(instance: PartialInstance, devices: Floats) -> PartialInstance:
    """Each device joins its nearest cell. Its gain follows the distance, and keeps its fading."""
    if (positions := instance.positions) is None:
        raise InputError("the instance has no positions in its meta")
    start, cells = positions
    exponent, nearest = (
        read_array(name, instance.made_by.get(name, default), quantity)
        for name in ("path_loss_exponent", "nearest_m")
        for default, quantity in [PartialGenerator.options[name]]
    )
    before = np.hypot(*(start - cells[instance.cell - 1]).T).clip(nearest)
    away = geometry.distances(devices, cells)
    return instance.replace(
        cell=away.argmin(axis=1) + 1,
        gain=instance.gain * (before / away.min(axis=1).clip(nearest)) ** exponent,
        meta=instance.meta | {"device_xy_m": devices},
    )
