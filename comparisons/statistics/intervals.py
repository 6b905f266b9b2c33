"""95% intervals for means over a table of runs, which hold for few and skewed values.

A bootstrap never reaches beyond the values that it has seen, and Student's t assumes that there
is no skew. A small sample of gaps usually lacks the rare large ones, so both are too narrow. Here
each end is Student's t plus an allowance for skewness. Standard errors come from the jackknife,
over draws and over seeds. Instances of one draw share random numbers, so they count as one.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from ...formulations.quantities import Floats

MIN_DRAWS = 4
TAIL = 0.025  # the chance that the true mean lies beyond one end
# In standard errors. They were chosen by simulation, so that intervals hold for tails as heavy as
# a lognormal's with σ = 1.5. The first is for skewness that a small sample does not show.
HIDDEN_SKEW_ALLOWANCE = 90.0
SEEN_SKEW_ALLOWANCE = 8.0

NO_INTERVAL = np.nan, np.nan


def mean_interval(runs: pd.DataFrame, values: pd.Series) -> tuple[float, float]:
    """The ends of the interval for the mean of the values that are not NaN.

    `runs` gives the `draw` and `seed` of each value. Both ends are NaN below `MIN_DRAWS` draws.
    If no value is negative, neither is the low end.
    """
    low, high = interval(values, runs["draw"], [seed_margin(runs, values)])
    if values.min() >= 0:
        low = float(np.maximum(low, 0))
    return low, high


def interval(
    values: pd.Series, draws: pd.Series, seed_margins: Iterable[float], among: int = 1
) -> tuple[float, float]:
    """The interval for a mean over draws, with the `seed_margin` of each method that is in it.

    It is one `among` so many intervals that must all hold together, by Bonferroni's correction.
    """
    influence = influences(values, draws)
    if len(influence) < MIN_DRAWS:
        return NO_INTERVAL
    error = np.linalg.norm(influence)
    skewness = np.sqrt(len(influence)) * np.sum((influence / error) ** 3) if error else 0.0
    from_seeds = np.linalg.norm(list(seed_margins))
    below = np.hypot(error * critical_value(len(influence), -skewness, among), from_seeds)
    above = np.hypot(error * critical_value(len(influence), skewness, among), from_seeds)
    return float(values.mean() - below), float(values.mean() + above)


def critical_value(draws: int, skewness: float, among: int = 1) -> float:
    """How many standard errors an end lies from the mean. `skewness` is toward that end."""
    allowance = HIDDEN_SKEW_ALLOWANCE / draws**1.5 + SEEN_SKEW_ALLOWANCE * skewness / draws**0.5
    # Skewness moves a quantile z of the t statistic in proportion to 2z² + 1 (Cornish and Fisher).
    growth = (2 * ndtri(TAIL / among) ** 2 + 1) / (2 * ndtri(TAIL) ** 2 + 1)
    return student_t(draws, among) + float(growth) * max(allowance, 0)


def student_t(count: int, among: int = 1) -> float:
    """The critical value of a 95% interval from so many normal values."""
    return float(stdtrit(count - 1, 1 - TAIL / among))


def influences(values: pd.Series, groups: pd.Series) -> Floats:
    """How far each group pulls the mean, in the groups' sorted order. NaN values are left out.

    The norm of the result is the jackknife's standard error of the mean.
    """
    known = values.notna().to_numpy()
    group = pd.factorize(groups[known], sort=True)[0]
    sizes = np.bincount(group)
    if len(sizes) < 2:
        return np.zeros(len(sizes))
    deviations = np.bincount(group, values.to_numpy(float)[known] - values.mean())
    return deviations / (sizes.sum() - sizes) * np.sqrt(1 - 1 / len(sizes))


def seed_margin(runs: pd.DataFrame, values: pd.Series, among: int = 1) -> float:
    """The half-width that the luck of whole seeds adds, such as that of a training run."""
    error, seeds = seed_error(runs, values)
    return error * student_t(seeds, among) if error else 0.0


def seed_error(runs: pd.DataFrame, values: pd.Series) -> tuple[float, int]:
    """The standard error of the mean that is due to seeds alone, and the number of seeds.

    The noise of single runs is in the spread of both draws and seeds, so it is taken out here.
    """
    known = values.notna().to_numpy()
    draw, seed = (pd.factorize(runs[name][known])[0] for name in ("draw", "seed"))
    draws, seeds = len(np.bincount(draw)), len(np.bincount(seed))
    if seeds < 2:
        return 0.0, seeds
    variance = np.sum(influences(values, runs["seed"]) ** 2)
    if draws > 1:
        residuals = values.to_numpy(float)[known]
        for group in (draw, seed):
            residuals = residuals - (np.bincount(group, residuals) / np.bincount(group))[group]
        by_cell = np.bincount(draw * seeds + seed, residuals) / len(residuals)
        variance -= np.sum(by_cell**2) * draws * seeds / ((draws - 1) * (seeds - 1))
    return max(float(variance), 0.0) ** 0.5, seeds
