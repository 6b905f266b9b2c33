"""Improves the real numbers of a decision by SLSQP, with its integers held."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

from ...formulations.quantities import Floats
from ..gaps import is_allowed_rank
from .landscape import SEARCH_TOLERANCE, Landscape
from .trimming import trimmed

MOST_VARIABLES = 200  # SLSQP's matrices are dense, so more are improved a block at a time
STEP = 1e-7
BISECTIONS = 30


def polished(
    landscape: Landscape, genes: Floats, rng: np.random.Generator, steps: int = 60
) -> Floats:
    """Genes that are no worse, after at most `steps` iterations for each block of variables."""
    genes = trimmed(landscape, genes)
    reals = np.flatnonzero(~landscape.space.is_integer)
    if len(reals) > MOST_VARIABLES:
        reals = rng.permutation(reals)
    for start in range(0, len(reals), MOST_VARIABLES):
        genes = _Descent(landscape, genes, reals[start : start + MOST_VARIABLES]).run(steps)
    return genes


def last_allowed(landscape: Landscape, allowed: Floats, aim: Floats) -> Floats:
    """The allowed point nearest to `aim` on the line from `allowed`, by bisection."""
    for _ in range(BISECTIONS):
        middle = (allowed + aim) / 2
        if is_allowed_rank(landscape.rank(middle)):
            allowed = middle
        else:
            aim = middle
    return allowed


class _Descent:
    """Each variable is measured in its own unit, in which the cost curves about equally. SLSQP
    starts from a unit Hessian, and would otherwise spend most of its steps on learning that."""

    def __init__(self, landscape: Landscape, genes: Floats, free: Any) -> None:
        self.landscape, self.start, self.free = landscape, genes, free
        self.best, self.best_rank = genes, landscape.rank(genes)
        self.last = genes
        self.unit = np.ones(len(free))
        self.cost_unit = self.violation_unit = 1.0
        self._slopes_at: tuple[bytes, Floats] | None = None
        self._edge: tuple[Floats, float] | None = None  # the slope and offset of a violation
        self._figures_at: tuple[bytes, Floats] | None = None

    def run(self, steps: int) -> Floats:
        with np.errstate(all="ignore"):
            if self._choose_units():
                self._minimise(steps)
        if is_allowed_rank(self.best_rank) and not is_allowed_rank(self.landscape.rank(self.last)):
            self._offer(last_allowed(self.landscape, self.best, self.last))
        return self.best

    def _choose_units(self) -> bool:
        """False if the cost is undefined here."""
        x = self.start[self.free]
        step = np.clip(0.1 * np.minimum(x, 1 - x), 1e-5, None)
        moves = np.diag(step)
        centre = x.clip(step, 1 - step)
        costs, violations = self._evaluated(np.vstack([x, centre + moves, centre - moves, centre]))
        if not np.isfinite(costs[0] + violations[0]):
            return False
        above, below = costs[1:-1].reshape(2, -1)
        slope = np.nan_to_num(np.abs(above - below) / (2 * step), posinf=0)
        curvature = np.nan_to_num(np.abs(above + below - 2 * costs[-1]) / step**2, posinf=0)
        self.cost_unit = max(abs(costs[0]), float((slope * step).sum()), 1e-300)
        self.unit = np.sqrt(self.cost_unit / (curvature + slope + 1e-300)).clip(1e-4, 3)
        spread = np.abs(violations[np.isfinite(violations)] - violations[0]).max()
        self.violation_unit = 10 * spread if spread > 0 else 1.0
        return True

    def _minimise(self, steps: int) -> None:
        constraints = [
            {
                "type": "ineq",
                "fun": lambda y: -self._violation(y),
                "jac": lambda y: -self._slopes(y)[1],
            }
        ]
        for group in self.landscape.space.share_groups:
            is_member = (group.start <= self.free) & (self.free < group.stop)
            if is_member.any():
                held = self.start[group].sum() - self.start[self.free[is_member]].sum()
                constraints.append(_at_most(is_member * self.unit, 1 - held))
        minimize(
            lambda y: self._figures(y)[0],
            self.start[self.free] / self.unit,
            jac=lambda y: self._slopes(y)[0],
            method="SLSQP",
            bounds=np.column_stack([0 * self.unit, 1 / self.unit]),
            constraints=constraints,
            options={"maxiter": steps, "ftol": 1e-10},
        )

    def _figures(self, y: Floats) -> Floats:
        """The cost and the violation, in their units."""
        if self._figures_at is None or self._figures_at[0] != y.tobytes():
            self.last = self._with((y * self.unit)[None])[0]
            self._offer(self.last)
            self._figures_at = y.tobytes(), self._scaled((y * self.unit)[None])[:, 0]
        return self._figures_at[1]

    def _violation(self, y: Floats) -> float:
        """An evaluator may give 0 for every allowed point, and SLSQP would then not know how much
        room is left. The plane through the latest broken point tells it."""
        violation = float(self._figures(y)[1])
        if violation != 0 or self._edge is None:
            return violation
        slope, offset = self._edge
        return min(float(slope @ y) + offset, 0.0)

    def _slopes(self, y: Floats) -> Floats:
        if self._slopes_at is None or self._slopes_at[0] != y.tobytes():
            x = (y * self.unit).clip(0, 1)
            # Step down where possible, since a step up may break the sum of a group of shares.
            step = np.where(x > STEP * self.unit, -STEP, STEP)
            moved = self._scaled(x + np.diag(step * self.unit))
            slopes = (moved - self._figures(y)[:, None]) / step
            violation = self._figures(y)[1]
            if violation > 0 and (moved[1] > 0).all():
                self._edge = slopes[1], float(violation - slopes[1] @ y)
            elif violation >= 0 and self._edge is not None:
                slopes[1] = self._edge[0]
            self._slopes_at = y.tobytes(), np.ascontiguousarray(slopes)  # SLSQP ignores strides
        return self._slopes_at[1]

    def _scaled(self, points: Floats) -> Floats:
        costs, violations = self._evaluated(points)
        violations = np.where(violations > SEARCH_TOLERANCE, violations, violations.clip(None, 0))
        figures = np.array([costs / self.cost_unit, violations / self.violation_unit])
        return np.nan_to_num(figures, nan=1e6, posinf=1e6)

    def _evaluated(self, points: Floats) -> tuple[Floats, Floats]:
        return self.landscape.figures(self._with(points))

    def _with(self, points: Floats) -> Floats:
        genes = np.tile(self.start, (len(points), 1))
        genes[:, self.free] = np.nan_to_num(points).clip(0, 1)
        return genes

    def _offer(self, genes: Floats) -> None:
        if (rank := self.landscape.rank(genes)) < self.best_rank:
            self.best, self.best_rank = genes, rank


def _at_most(weights: Floats, limit: float) -> dict[str, Any]:
    return {"type": "ineq", "fun": lambda y: limit - weights @ y, "jac": lambda y: -weights}
