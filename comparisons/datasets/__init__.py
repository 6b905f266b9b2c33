"""Instances with their optima, as stacked arrays. docs/datasets.md describes the arrays."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from ...formulations.errors import InputError, blaming, require_known
from ...formulations.families import AnyFamily, find_family
from ...formulations.files import PathLike, check_writable
from ...formulations.generator import check_seed
from ...formulations.quantities import Quantity, read_array
from ...solvers.budget import DEFAULT_GAP, DEFAULT_TIME_LIMIT, Budget
from ...solvers.verification.verifying import verify
from .arrays import Arrays, Layout
from .checkpoint import Checkpoint
from .files import check_dataset_name, write_arrays
from .labelling import label_rows
from .own_rows import fitted_rows
from .request import Request

PURPOSES = ("train", "validation", "test")
SEED_STRIDE = 10**9  # more than a data set has rows, so that two seeds share no instance
COUNT = Quantity(1, 10**8, whole=True)
_GOING_ON = "The same command goes on from there."


def make_dataset(
    family: AnyFamily,
    preset: str | None = None,
    *,
    count: int | None = None,
    rows: Mapping[str, Any] | None = None,
    seed: int = 0,
    purpose: str = "train",
    gap: float = DEFAULT_GAP,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    strict: bool = False,
    output: PathLike | None = None,
    jobs: int = 2,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
    settings: Mapping[str, Any] | None = None,
    **more_settings: Any,
) -> Arrays:
    """Solve many instances, and return a dict of arrays with a row for each.

    `count` instances are drawn, or `rows` gives arrays for some of their keys. Other keywords are
    the generator's settings; put one into `settings` if its name is taken here. `gap` and
    `time_limit` hold for each row. `output` is an .npz or .mat file to write.

    Ctrl-C leaves the finished rows in a file beside `output`, from which the same call goes on.
    Without `output`, it returns them.
    """
    found = find_family(family)
    stated = found.spelled(dict(settings or {}) | more_settings)
    own: Arrays = {}
    if rows is not None:
        own, stated = fitted_rows(found, preset, stated, rows)
    budget = Budget(gap, time_limit)
    options = {"gap": budget.gap, "time_limit": budget.time_limit, "strict": strict}
    request = Request(found, preset, stated, purpose, _first_seed(seed, purpose), options)
    total = _row_count(count, own)
    first = request.instance(0, {name: values[0] for name, values in own.items()})
    layout = Layout(first)
    layout.check_size(total)
    if output is not None:
        with blaming(output):
            check_dataset_name(output, layout.names)
            check_writable(output)
    if not found.is_built_in:
        _verify(request)

    finished = Checkpoint(output, request, own, layout)
    try:
        label_rows(request, own, layout, finished, total, jobs, scheduler, progress)
        arrays = finished.arrays(total)
        if output is not None:
            write_arrays(output, arrays)
    except BaseException as error:
        if output is not None and finished.rows:
            finished.save()
            _warn(f"{len(finished.rows):,} finished rows are in {finished.path}. {_GOING_ON}")
        if output is not None or not isinstance(error, KeyboardInterrupt):
            raise
        _warn(f"stopped after {len(finished.rows):,} of {total:,} rows")
        return finished.arrays(total)
    finished.discard(total)
    return arrays


def _first_seed(seed: int, purpose: str) -> int:
    """Test rows are the instances of `generate` and of studies, whose seeds follow one another."""
    require_known("purpose", purpose, PURPOSES)
    read_array("the seed", check_seed(seed), Quantity(0, 2**32, whole=True))
    return seed if purpose == "test" else seed * SEED_STRIDE


def _row_count(count: int | None, own: Arrays) -> int:
    given = len(next(iter(own.values()))) if own else None
    if count is None and given is None:
        raise InputError("say how many instances to draw, with --count (count= in Python)")
    total = read_array("count", given if count is None else count, COUNT)
    if given is not None and total > given:
        raise InputError(f"count is {total:,}, but there are only {given:,} rows; leave it out")
    return total


def _verify(request: Request) -> None:
    """A model that disagrees with its evaluator would give false optima."""
    verification = verify(request.family, request.preset, quick=True, **request.settings)
    if not verification:
        raise InputError(f"{request.family.name}: {verification.counterexample}")


def _warn(message: str) -> None:
    logging.getLogger("offgap").warning("%s", message)
