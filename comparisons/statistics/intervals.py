"""Resampled means of a table of runs, over its draws and its seeds."""

import zlib
from functools import lru_cache

import numpy as np
import pandas as pd

from ...formulations.quantities import Floats

RESAMPLES = 2000
MOST_WEIGHTS = 5_000_000


def resampled_means(runs: pd.DataFrame, values: pd.Series, name: str = "") -> Floats:
    """The mean of the values that are not NaN, in each resample. NaN with fewer than two draws.

    Instances of one draw share random numbers, so they are resampled together. Tables with the
    same draws get the same resamples of them, which pairs their means. Seeds are resampled apart
    for each `name`.
    """
    draws, seeds = (pd.factorize(runs[column], sort=True)[0] for column in ("draw", "seed"))
    known = values.notna().to_numpy()
    if len(set(draws[known])) < 2:
        return np.full(1, np.nan)
    by_draw = _weights(draws.max() + 1, "draws", draws.max() + 1)
    by_seed = _weights(seeds.max() + 1, f"seeds of {name}", draws.max() + 1)
    sums = []
    for entries in (values.to_numpy(float)[known], 1):
        table = np.zeros((by_draw.shape[1], by_seed.shape[1]))
        np.add.at(table, (draws[known], seeds[known]), entries)
        sums.append(((by_draw @ table) * by_seed).sum(axis=1))
    return sums[0] / np.where(sums[1] > 0, sums[1], np.nan)


def interval(samples: Floats) -> tuple[float, float]:
    """The middle 95%."""
    samples = samples[~np.isnan(samples)]
    low, high = np.quantile(samples, [0.025, 0.975]) if samples.size else (np.nan, np.nan)
    return float(low), float(high)


@lru_cache(maxsize=4)
def _weights(count: int, stream: str, draws: int) -> Floats:
    """How often each of `count` things is in each resample."""
    rng = np.random.default_rng(zlib.crc32(stream.encode()))
    resamples = int(np.clip(MOST_WEIGHTS // draws, 200, RESAMPLES))
    picks = rng.integers(count, size=(resamples, count)) + count * np.arange(resamples)[:, None]
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)
