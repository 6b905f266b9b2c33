"""What a built-in family's learners see of a variant, and what a broken limit costs them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..formulations.quantities import Floats
from ..formulations.variants.axes import axes_for, lettered
from ..formulations.variants.formulas import Limit

MOST_COLUMNS = 16  # for one key; a longer one is shown as its mean
EXCESS_PRICE, MOST_EXCESS = 4.0, 2.0
FITS_KEY = "variant_inputs"  # in a policy's `fits`, if it was trained on a variant


def is_variant(instance: Any) -> bool:
    return hasattr(instance, "own_axes")


def data_columns(data: Any) -> Floats:
    """N×K, from -1 to 1: the variant's own numbers as each device sees them.

    Each key is scaled by its usual size in the variant, so no other slot affects it.
    """
    columns, usual = [np.zeros((data.devices, 0))], data._definition.usual_data
    for name, value in sorted(data.own_data.items()):
        if value is None or isinstance(value, str):
            continue
        values = _by_device(np.asarray(value, float), data.own_axes[name], data.devices)
        if values.shape[1] > MOST_COLUMNS or data.own_axes[name].count("N") > 1:
            values = values.mean(axis=1, keepdims=True)
        size = usual.get(name) if isinstance(usual.get(name), np.ndarray | int | float) else 1.0
        columns.append(values / (np.abs(values) + (np.abs(size).mean() or 1.0)))
    return np.hstack(columns)


def limit_columns(data: Any, limits: Mapping[str, Limit], slot: int | None = None) -> Floats:
    """N×limits, from -1 to 1: the share that is left of each device's tightest entry."""
    columns = [np.zeros((data.devices, 0))]
    for name, limit in limits.items():
        left, axes = -limit.excess, limit_axes(data, name, limit)
        if slot is not None and "T" in axes:
            left = left.take([slot], axes.index("T"))
        columns.append(_by_device(left, axes, data.devices).min(axis=1, keepdims=True, initial=1))
    left = np.hstack(columns)
    return left / (1 - left.clip(None, 0))  # so that any excess stays above -1


def limit_penalties(data: Any, limits: Mapping[str, Limit]) -> Floats:
    """N: the penalty for broken limits, in units of the variant's usual cost.

    A limit whose entries are all broken costs 1, and more the further they are off. An entry
    that belongs to no device falls on all alike.
    """
    penalties = np.zeros(data.devices)
    for name, limit in limits.items():
        violation = limit.violation
        if violation.any():
            charges = (violation > 0) + EXCESS_PRICE * violation.clip(0, MOST_EXCESS)
            by_device = _by_device(charges, limit_axes(data, name, limit), data.devices)
            penalties += by_device.mean(axis=1) / data.devices
    return penalties


def limit_axes(data: Any, name: str, limit: Limit) -> str:
    """A letter for each axis of one constraint."""
    probed = data._definition.limit_axes.get(name)
    return axes_for(limit.amount.shape, probed, lettered(data.sizes))


def misfit_of_inputs(fits: Mapping[str, Any], found: int) -> str | None:
    """For `Policy.misfit`. `found` is the number of inputs that the instance's variant gives."""
    if fits.get(FITS_KEY, found) == found:
        return None
    return f"sees {fits[FITS_KEY]} numbers of its variant, and the instance has {found}"


def _by_device(values: Floats, axes: str, devices: int) -> Floats:
    if "N" in axes:
        return np.moveaxis(values, axes.index("N"), 0).reshape(devices, -1)
    return np.broadcast_to(values.ravel(), (devices, values.size))
