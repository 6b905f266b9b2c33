"""What every learner is: a policy, and a way to improve it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from .settings import ExploringSettings


class Policy(nn.Module):
    """`fits` holds what an instance must share with those it was trained on."""

    def __init__(self, fits: dict[str, Any], settings: Any) -> None:
        super().__init__()
        self.fits, self.settings = fits, settings

    @staticmethod
    def traits(instance: Any) -> dict[str, Any]:
        raise NotImplementedError

    def decide(self, instance: Any, rng: np.random.Generator) -> Any:
        raise NotImplementedError

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=next(self.parameters()).device)


class Learner(nn.Module):
    """All that changes in training is in its modules, buffers and optimisers, so that a
    checkpoint is a state dict. Randomness comes in through `advance`."""

    policy_type: ClassVar[type[Policy]]
    policy: Any

    def __init__(self, generator: Any, example: Any, settings: Any) -> None:
        super().__init__()
        self.generator, self.settings = generator, settings
        self.policy = self.policy_type(self.policy_type.traits(example), settings)

    def advance(self, rng: np.random.Generator, step: int, progress: float) -> int:
        """Train on a little fresh experience, and return the number of steps taken."""
        raise NotImplementedError


class Adam(nn.Module):
    """Adam over one flat copy of the weights, which become views of it.

    These networks are so small that torch.optim spends more on bookkeeping than on arithmetic.
    """

    BETAS, EPSILON = (0.9, 0.999), 1e-8
    mean: Tensor
    square: Tensor
    count: Tensor

    def __init__(self, weights: Iterable[nn.Parameter], rate: float) -> None:
        super().__init__()
        self.weights, self.rate = tuple(weights), rate
        self.flat = flattened(self.weights)
        self.register_buffer("mean", torch.zeros_like(self.flat))
        self.register_buffer("square", torch.zeros_like(self.flat))
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))

    def descend(self, loss: Tensor) -> None:
        self.apply_gradients(torch.autograd.grad(loss, self.weights))

    def apply_gradients(self, gradients: Sequence[Tensor]) -> None:
        gradient = torch.cat([each.reshape(-1) for each in gradients])
        count = int(self.count.add_(1))
        first, second = (1 - beta**count for beta in self.BETAS)
        self.mean.lerp_(gradient, 1 - self.BETAS[0])
        self.square.lerp_(gradient.square_(), 1 - self.BETAS[1])
        spread = self.square.sqrt().add_(self.EPSILON * second**0.5)
        self.flat.addcdiv_(self.mean, spread, value=-self.rate * second**0.5 / first)


def flattened(weights: Iterable[nn.Parameter]) -> Tensor:
    """One vector of which these weights become views."""
    listed = list(weights)
    flat = nn.utils.parameters_to_vector(listed).detach()
    nn.utils.vector_to_parameters(flat, listed)
    return flat


class Mlp(nn.Module):
    """Linear layers with ReLU between them, and a linear output."""

    def __init__(
        self, inputs: int, hidden: Sequence[int], outputs: int, quiet: bool = False
    ) -> None:
        """A `quiet` network starts with outputs near 0."""
        super().__init__()
        layers = [nn.Linear(a, b) for a, b in pairwise([inputs, *hidden, outputs])]
        self.layers = nn.ModuleList(layers)
        self.pairs = [(layer.weight, layer.bias) for layer in layers]
        for weight in self.pairs[-1] if quiet else ():
            weight.data *= 0.01

    def features(self, x: Tensor) -> Tensor:
        for weight, bias in self.pairs[:-1]:
            x = nn.functional.linear(x, weight, bias).relu_()
        return x

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.linear(self.features(x), *self.pairs[-1])


class Replay(nn.Module):
    """A ring of the latest rows."""

    rows: Tensor
    written: Tensor

    def __init__(self, capacity: int, *shape: int) -> None:
        super().__init__()
        self.register_buffer("rows", torch.zeros(capacity, *shape))
        self.register_buffer("written", torch.zeros((), dtype=torch.int64))

    def __len__(self) -> int:
        return min(int(self.written), len(self.rows))

    def add(self, rows: Tensor) -> None:
        rows = rows[-len(self.rows) :]
        self.rows[(int(self.written) + torch.arange(len(rows))) % len(self.rows)] = rows
        self.written += len(rows)

    def sample(self, rng: np.random.Generator, count: int) -> Tensor:
        return self.rows.index_select(
            0, torch.as_tensor(rng.integers(len(self), size=count), device=self.rows.device)
        )


def epsilon(settings: ExploringSettings, progress: float, start: float = 1.0) -> float:
    return max(
        start - (start - settings.epsilon_end) * progress / settings.exploring, settings.epsilon_end
    )


@contextmanager
def one_thread() -> Iterator[None]:
    """More threads only slow networks this small, and would make sums depend on the machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
