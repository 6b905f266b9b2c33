"""Seeded simulations: a 95% interval must hold the true mean at least 92 times in 100."""

import numpy as np
import pandas as pd
import pytest
from offgap.comparisons.statistics.intervals import (
    influences,
    interval,
    mean_interval,
    seed_error,
    seed_margin,
)
from scipy import stats

TRIALS = 400


def lognormal(sigma):
    return lambda rng, size: rng.lognormal(-(sigma**2) / 2, sigma, size)


# Each has a mean of 1.
GAPS = {
    "normal": lambda rng, size: rng.normal(1, 0.1, size),
    "lognormal 0.5": lognormal(0.5),
    "lognormal 1": lognormal(1),
    "lognormal 1.5": lognormal(1.5),
    "exponential": lambda rng, size: rng.exponential(1, size),
    "gamma 0.5": lambda rng, size: rng.gamma(0.5, 2, size),
    "Pareto 2.5": lambda rng, size: 0.6 * (1 + rng.pareto(2.5, size)),
    "80% zeros": lambda rng, size: rng.exponential(5, size) * (rng.random(size) < 0.2),
}


def table(gaps):
    """From draws × seeds × points of a sweep."""
    draw, seed, _ = np.indices(gaps.shape).reshape(3, -1)
    return pd.DataFrame({"draw": draw, "seed": seed, "gap": gaps.ravel()})


def one_seed(rng, gaps, n):
    return gaps(rng, (n, 1, 1))


def seed_effect(rng, gaps, n):
    return gaps(rng, (n, 1, 1)) * lognormal(0.3)(rng, (3, 1)) * lognormal(0.3)(rng, (n, 3, 1))


def unbalanced_sweep(rng, gaps, n):
    """Points share their draw, and a third of the runs of all but one seed and point are lost."""
    values = seed_effect(rng, gaps, n) * lognormal(0.2)(rng, (n, 3, 4))
    lost = rng.random(values.shape) < 1 / 3
    lost[:, 0, 0] = False
    return np.where(lost, np.nan, values)


def coverage_of_means(layout, gaps, n, trials=TRIALS):
    """Among the samples that get an interval, which takes a gap above 0."""
    rng, covered = np.random.default_rng(n), []
    while len(covered) < trials:
        runs = table(layout(rng, gaps, n))
        if runs["gap"].max() > 0:
            low, high = mean_interval(runs, runs["gap"])
            assert low >= 0
            covered.append(low <= 1 <= high)
    return np.mean(covered)


def coverage_of_differences(gaps, n, trials=TRIALS):
    """The second method is worse by a skewed amount, and the order of the two alternates."""
    rng, covered = np.random.default_rng(n), []
    while len(covered) < trials:
        sign = (-1) ** len(covered)
        if (more := gaps(rng, n)).any():
            lead = pd.Series(sign * (more - 0.1 * gaps(rng, n)))
            low, high = interval(lead, pd.Series(range(n)), [])
            covered.append(low <= sign * 0.9 <= high)
    return np.mean(covered)


@pytest.mark.parametrize("n", [4, 10, 30])
@pytest.mark.parametrize("name", ["lognormal 1.5", "gamma 0.5", "Pareto 2.5", "80% zeros"])
def test_intervals_cover_skewed_means_and_differences(name, n):
    assert coverage_of_means(one_seed, GAPS[name], n) >= 0.92
    assert coverage_of_differences(GAPS[name], n) >= 0.92


@pytest.mark.parametrize("n", [4, 10, 30])
@pytest.mark.parametrize(
    ("layout", "name"), [(seed_effect, "normal"), (unbalanced_sweep, "lognormal 1")]
)
def test_intervals_cover_the_luck_of_seeds(layout, name, n):
    assert coverage_of_means(layout, GAPS[name], n) >= 0.92


@pytest.mark.slow
@pytest.mark.parametrize("n", [4, 10, 30, 100])
@pytest.mark.parametrize("name", GAPS)
def test_the_documented_coverage(name, n):
    found = [
        coverage_of_means(layout, GAPS[name], n, 2000)
        for layout in (one_seed, seed_effect, unbalanced_sweep)
    ]
    found.append(coverage_of_differences(GAPS[name], n, 2000))
    print(f"\n{name}, {n}:", *(f"{each:.1%}" for each in found))
    assert min(found) >= 0.92


@pytest.mark.parametrize(("n", "most"), [(30, 1.4), (100, 1.2), (1000, 1.03)])
def test_many_instances_give_nearly_students_interval(n, most):
    rng, ratios = np.random.default_rng(0), []
    for _ in range(50):
        runs = table(one_seed(rng, GAPS["normal"], n))
        low, high = mean_interval(runs, runs["gap"])
        student = stats.ttest_1samp(runs["gap"], 0).confidence_interval()
        ratios.append((high - low) / (student.high - student.low))
    assert min(ratios) >= 1 - 1e-9 and np.mean(ratios) <= most


def test_standard_errors_are_those_of_the_analysis_of_variance():
    gaps = seed_effect(np.random.default_rng(0), GAPS["normal"], 12)[:, :, 0]
    runs, by_draw, by_seed = table(gaps[:, :, None]), gaps.mean(axis=1), gaps.mean(axis=0)
    noise = np.sum((gaps - by_draw[:, None] - by_seed + gaps.mean()) ** 2) / (11 * 2)
    error = np.sqrt(by_seed.var(ddof=1) / 3 - noise / 36)
    assert np.linalg.norm(influences(runs["gap"], runs["draw"])) == pytest.approx(
        stats.sem(by_draw)
    )
    assert seed_error(runs, runs["gap"]) == pytest.approx((error, 3))
    assert seed_margin(runs, runs["gap"]) == pytest.approx(4.303 * error, rel=1e-3)
