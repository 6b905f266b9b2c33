"""The decisions that a method may choose from, and their form as one vector of genes.

General methods know a problem only through this space. A gene is an index from 0 for an integer,
a position from 0 to 1 for a real number, and the share itself for a share.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .errors import InputError
from .quantities import Bools, Floats, Ints

Choices = dict[str, Any]  # an array for each part, perhaps with leading axes for a stack
MAX_GENES = 5_000_000


@dataclass(frozen=True, eq=False)
class Integers:
    """Integers from `low` to `high`, both included. The two arrays have the decision's shape."""

    low: Ints
    high: Ints

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape

    def decode(self, genes: Floats) -> Ints:
        return self.low + genes.astype(np.int64)

    def encode(self, values: Any) -> Floats:
        return np.asarray(values - self.low, float)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.integers(self.high - self.low + 1, size=(count, *self.shape)).astype(float)


@dataclass(frozen=True, eq=False)
class Reals:
    """Real numbers from `low` to `high`. The two arrays have the decision's shape."""

    low: Floats
    high: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape

    def decode(self, genes: Floats) -> Floats:
        return np.minimum(self.low + genes * (self.high - self.low), self.high)

    def encode(self, values: Any) -> Floats:
        width = self.high - self.low
        return (values - self.low) / np.where(width > 0, width, 1)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.random((count, *self.shape))


class Shares:
    """Numbers of 0 or more that sum to at most 1, such as the shares of a CPU.

    `Shares(n)` has n of them. `Shares((m, n))` has m rows, and each row has its own sum.
    """

    def __init__(self, shape: int | tuple[int, ...]) -> None:
        lengths = np.atleast_1d(shape)
        if lengths.dtype.kind not in "iu" or lengths.ndim != 1 or lengths.min() < 1:
            raise InputError(f"Shares needs a number of shares, or a shape, not {shape!r:.40}")
        self.shape: tuple[int, ...] = tuple(lengths.tolist())

    @property
    def low(self) -> Floats:
        return np.zeros(self.shape)

    @property
    def high(self) -> Floats:
        return np.ones(self.shape)

    def decode(self, genes: Floats) -> Floats:
        """Shares that sum to more than 1 are scaled down."""
        return genes / np.maximum(genes.sum(axis=-1, keepdims=True), 1)

    def encode(self, values: Any) -> Floats:
        return np.asarray(values, float)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """Uniform over the whole space. The last share drawn is the unused rest."""
        weights = rng.exponential(size=(count, *self.shape[:-1], self.shape[-1] + 1))
        return (weights / weights.sum(axis=-1, keepdims=True))[..., :-1]

    def __repr__(self) -> str:
        return f"Shares({self.shape[0] if len(self.shape) == 1 else self.shape})"


Part = Integers | Reals | Shares


class DecisionSpace:
    """Named parts, laid end to end in a vector of `size` genes."""

    def __init__(self, parts: dict[str, Part]) -> None:
        self.parts = parts
        self.slices: dict[str, slice] = {}
        self.size = 0
        for name, part in parts.items():
            length = math.prod(part.shape)
            self.slices[name] = slice(self.size, self.size + length)
            self.size += length
        if not 1 <= self.size <= MAX_GENES:
            raise InputError(f"a decision holds {self.size:,} numbers; use 1 to {MAX_GENES:,}")

    def decode(self, genes: Floats) -> Choices:
        """From genes of shape (..., size) to an array of shape (..., *part.shape) for each part."""
        stack = genes.shape[:-1]
        return {
            name: part.decode(genes[..., self.slices[name]].reshape(stack + part.shape))
            for name, part in self.parts.items()
        }

    def encode(self, choices: Choices) -> Floats:
        """The genes of one decision. This undoes `decode`."""
        pieces = [part.encode(choices[name]) for name, part in self.parts.items()]
        return np.concatenate([np.ravel(piece) for piece in pieces])

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """The genes of `count` uniformly random decisions, with the shape (count, size)."""
        pieces = [part.sample(rng, count).reshape(count, -1) for part in self.parts.values()]
        return np.concatenate(pieces, axis=1)

    @cached_property
    def is_integer(self) -> Bools:
        """For each gene, whether it belongs to an integer."""
        flags = np.zeros(self.size, bool)
        for name, part in self.parts.items():
            flags[self.slices[name]] = isinstance(part, Integers)
        return flags

    @cached_property
    def top(self) -> Floats:
        """The largest value of each gene. The smallest is 0."""
        top = np.ones(self.size)
        for name, part in self.parts.items():
            if isinstance(part, Integers):
                top[self.slices[name]] = np.ravel(part.high - part.low)
        return top

    @cached_property
    def share_groups(self) -> list[slice]:
        """The runs of genes that must sum to at most 1."""
        groups = []
        for name, part in self.parts.items():
            if isinstance(part, Shares):
                whole, length = self.slices[name], part.shape[-1]
                groups += [slice(n, n + length) for n in range(whole.start, whole.stop, length)]
        return groups

    @cached_property
    def units(self) -> Ints:
        """A row for each device (or task), with the positions of the genes that belong to it.

        Only the shapes tell. Parts of one shape go together entry by entry. Otherwise a part is
        split along an axis as long as the first one of the largest integer part.
        """
        genes = np.arange(self.size)
        arrays = {name: part for name, part in self.parts.items() if part.shape} or self.parts
        if len({part.shape for part in arrays.values()}) == 1:
            return np.column_stack([genes[self.slices[name]] for name in arrays])
        leader = max(arrays.values(), key=lambda part: (isinstance(part, Integers), part.shape[0]))
        count, columns = leader.shape[0], []
        for name, part in arrays.items():
            if count in part.shape:
                own = genes[self.slices[name]].reshape(part.shape)
                columns.append(np.moveaxis(own, part.shape.index(count), 0).reshape(count, -1))
        return np.hstack(columns)

    @cached_property
    def is_discrete(self) -> bool:
        return bool(self.is_integer.all())

    @property
    def is_binary(self) -> bool:
        return self.is_discrete and bool((self.top <= 1).all())

    @property
    def log10_count(self) -> float:
        """The number of decisions as a power of ten. It is infinite unless all are integers."""
        return float(np.log10(self.top + 1).sum()) if self.is_discrete else math.inf


def integers(low: Any, high: Any, shape: tuple[int, ...]) -> Integers:
    """`Integers` whose ends may be given as single numbers."""
    return Integers(np.full(shape, low, np.int64), np.full(shape, high, np.int64))


def reals(low: Any, high: Any, shape: tuple[int, ...]) -> Reals:
    """`Reals` whose ends may be given as single numbers."""
    return Reals(np.full(shape, low, float), np.full(shape, high, float))


def row_of(choices: Choices, row: int) -> Choices:
    """One decision of a stack."""
    return {name: values[row] for name, values in choices.items()}
