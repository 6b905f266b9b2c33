"""The instances and scores of a variant. An instance is also one of its base."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Self

import numpy as np

from ..base import Instance, Score
from ..custom.data import check_key, missing_key, read_value, spelling_of
from ..errors import InputError, require_known
from ..quantities import AXES
from .axes import GROWS_WITH_SLOTS, axes_for, lettered


class VariantInstance(Instance):
    """The base's keys and the variant's own, side by side. Make one with `variant_instance`."""

    _base_type: type[Instance]
    own_axes: dict[str, str]  # for each of the variant's keys, a letter for each axis

    @property
    def base_instance(self) -> Any:
        """The same instance without the variant."""
        base = object.__new__(self._base_type)
        vars(base).update(Instance._values(self))
        return base

    @property
    def own_data(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.own_axes}

    def replace(self, /, **changes: Any) -> Self:
        """A checked copy with some keys changed. One number fills an array."""
        own, others = self.own_data, {}
        for typed, value in changes.items():
            name = spelling_of(typed, [*self._values()])
            require_known("key", name, self._values())
            if name in own:
                value = read_value(name, value, like=own[name])
                is_filling = np.ndim(value) == 0 and np.ndim(own[name]) > 0
                own[name] = np.full(own[name].shape, value) if is_filling else value
            else:
                others[name] = value
        base = self.base_instance.replace(**others) if others else self.base_instance
        return variant_instance(self._definition, base, own, self.own_axes)

    def __getattr__(self, name: str) -> Any:
        raise missing_key(name, [*vars(self).get("own_axes", ()), *(f.name for f in fields(self))])

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"the data cannot be changed; keep {name} in a variable of your own")

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return variant_instance, (self._definition, self.base_instance, self.own_data)

    def _values(self) -> dict[str, Any]:
        return super()._values() | self.own_data

    def _written(self, name: str) -> Any:
        """The variant's arrays are written in full, since nothing else gives their shapes."""
        return vars(self)[name] if name in self.own_axes else super()._written(name)

    def _reshaped(self, axis: str, change: Callable[[Any], Any]) -> Self:
        twin = super()._reshaped(axis, change)
        for name, axes in self.own_axes.items():
            value = vars(self)[name]
            if axis == "T" and (GROWS_WITH_SLOTS in axes or axes.count("T") > 1):
                value = None
            elif axis in axes and value is not None:
                value = _changed_along(value, axes.index(axis), change)
            vars(twin)[name] = value
        return twin


def _changed_along(value: Any, position: int, change: Callable[[Any], Any]) -> Any:
    """`change` is written for the first axis, and may put new axes before it."""
    changed = change(np.moveaxis(value, position, 0))
    added = changed.ndim - value.ndim
    return np.moveaxis(changed, added, added + position)


def variant_instance(
    family: Any, base: Any, own: dict[str, Any], known_axes: dict[str, str] | None = None
) -> Any:
    """An instance of the variant `family`, from one of its base and the variant's own keys."""
    base_type: Any = type(base)
    kind, sizes = _variant_type(base_type), lettered(base._sizes)
    known_axes = family.data_axes if known_axes is None else known_axes
    values, axes = {}, {}
    for name, value in own.items():
        check_own_key(name, base_type)
        values[name] = _fitted(name, read_value(name, value), known_axes.get(name), sizes)
        axes[name] = axes_for(np.shape(values[name]), known_axes.get(name), sizes)
    instance = object.__new__(kind)
    vars(instance).update(base._values())
    vars(instance).update(values, own_axes=axes, family=family.name, _definition=family)
    return instance


def check_own_key(name: Any, base_type: Any) -> None:
    if str(name).lower() in (f.name for f in fields(base_type) if f.name != "meta"):
        raise InputError(
            f"'{name}' is a key of {base_type.family} already; give yours another name, or change "
            "that one with a setting"
        )
    check_key(name, _taken_names(base_type))


@cache
def _variant_type(base_type: Any) -> Any:
    return type(
        f"{base_type.__name__}Variant", (VariantInstance, base_type), {"_base_type": base_type}
    )


@cache
def _taken_names(base_type: Any) -> frozenset[str]:
    return frozenset([*dir(_variant_type(base_type)), "own_axes"])


def _fitted(name: str, value: Any, axes: str | None, sizes: dict[str, int]) -> Any:
    """As in the base's keys, one number fills an array and one row fills every slot."""
    if not axes or value is None or isinstance(value, str) or np.ndim(value) > len(axes):
        return value
    lengths = [1] * (len(axes) - np.ndim(value)) + list(np.shape(value))
    shape = tuple(sizes.get(axis, length) for axis, length in zip(axes, lengths, strict=True))
    if np.shape(value) == shape:
        return value
    if np.shape(value) == tuple(length for length in shape if length != 1):  # as MATLAB writes it
        return read_value(name, np.reshape(value, shape))
    try:
        return read_value(name, np.broadcast_to(value, shape))
    except ValueError:
        parts = zip(axes, shape, strict=True)
        wanted = " × ".join(f"{n} {AXES[axis]}s" if axis in AXES else str(n) for axis, n in parts)
        found = " × ".join(map(str, np.shape(value)))
        raise InputError(f"{name} has the shape {found}, but needs {wanted}") from None


@dataclass(frozen=True)
class VariantScore(Score):
    """The base's figures are attributes too, and its own objective is `base_objective`."""

    value: float | None  # the objective, in its own sign
    broken_limits: tuple[str, ...]
    base_score: Score

    @property
    def objective(self) -> float | None:
        return self.value

    @property
    def base_objective(self) -> float | None:
        return self.base_score.objective

    @property
    def violations(self) -> str:
        found = [*self.broken_limits, self.base_score.violations]
        if self.cost is None and self.base_objective is not None:
            found.append("the objective is not a finite number")
        return ", ".join(filter(None, found))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "base_score" not in vars(self):
            raise AttributeError(name)
        return getattr(self.base_score, name)

    def to_dict(self) -> dict[str, Any]:
        verdict = {"cost": self.cost, "objective": self.value}
        verdict |= {"feasible": self.feasible, "allowed": self.allowed}
        own = {"base_objective": self.base_objective, "broken_limits": list(self.broken_limits)}
        return self.base_score.to_dict() | verdict | own
