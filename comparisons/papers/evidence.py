"""Statistics of a finished study. Each is an array: the estimate, and then its resamples, so that
any formula of them carries its own bootstrap interval."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...formulations.quantities import Floats
from ..statistics.intervals import RESAMPLES, resampled_means
from ..statistics.measures import MEASURES

OPTIMUM = "the optimum"


@dataclass(frozen=True)
class Evidence:
    done: Any  # a Comparison, or the Trainings of a federated study

    def values(self, column: str) -> list[Any]:
        return self.done.runs[column].dropna().unique().tolist()

    def mean(self, measure: str, method: str, **where: Any) -> Floats:
        """NaN unless every run was allowed, since a mean over the easy ones would flatter."""
        runs = self.done.runs
        for column, value in where.items():
            runs = runs[runs[column] == value]
        if method == OPTIMUM:
            runs = runs.drop_duplicates("instance")
            values = MEASURES[measure].of_optimum(runs)
        else:
            runs = runs[runs["method"] == method]
            values = MEASURES[measure].of_methods(runs)
        samples = np.broadcast_to(resampled_means(runs, values, method), RESAMPLES)
        return np.r_[values.mean(skipna=False), samples]

    def of_curves(self, figure: Callable[[pd.DataFrame], float], **where: Any) -> Floats:
        """A figure of the one learner's curve, as a mean over its seeds."""
        curves = {
            run.plan.seed: pd.DataFrame(run.plan.training["curve"])
            for run in self.done.finished
            if where.items() <= run.item.swept.items() and run.plan.training
        }
        return _over_seeds(list(map(figure, curves.values())), str(where))

    def final(self, line: str, measure: str = "accuracy") -> Floats:
        """In the last ten rounds of a federated run, which evens out the luck of one round."""
        runs = self.done.runs[self.done.runs["method"] == line]
        last = runs[runs["round"] > runs["round"].max() - 10].fillna({"loss": np.inf})
        return _over_seeds(last.groupby("seed")[measure].mean().tolist(), line)


def _over_seeds(figures: list[float], name: str) -> Floats:
    rng = np.random.default_rng(list(name.encode()))
    samples = rng.choice(figures, (RESAMPLES, len(figures))).mean(axis=1)
    return np.r_[np.mean(figures), samples if len(figures) > 1 else samples * np.nan]
