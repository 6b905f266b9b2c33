"""Times as linear expressions of the decisions, for the `minlp` and `bigm` forms.

A pool makes a rate depend on the number of its users through a logarithm. One binary for each
possible number turns that into a table, exactly.
"""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from . import physics
from .instance import JointInstance
from .model_base import add_batch_choice, devices_of


def add_batches(m: Any, data: JointInstance) -> None:
    """h ∈ ℋ: an integer multiple of the step, where ℋ is evenly spaced."""
    steps = np.unique(np.diff(data.batch_sizes)).tolist()
    if len(steps) != 1:
        add_batch_choice(m, data)
        return
    most = len(data.batch_sizes) - 1
    m.steps = pyo.Var(
        m.trainings, domain=pyo.Integers, bounds=(0, most), doc="(19) k: h over its step"
    )

    @m.Constraint(m.trainings, doc="(19) h is in ℋ [samples]")
    def batch_size(m: Any, t: int, i: int) -> Any:
        return m.h[t, i] == steps[0] * m.steps[t, i]

    @m.Constraint(m.trainings, doc="(19) no batch without training")
    def batch_needs_training(m: Any, t: int, i: int) -> Any:
        return m.steps[t, i] <= most * m.z[t, i]

    @m.Constraint(m.trainings, doc="(19) no training without a batch")
    def training_needs_batch(m: Any, t: int, i: int) -> Any:
        return m.steps[t, i] >= m.z[t, i]


def add_times(m: Any, data: JointInstance) -> None:
    """What each step would take, if the device took it."""
    m.links = pyo.Set(dimen=3, initialize=[(t, i, j) for t, i, j in m.choices if j])
    _add_counts(m, data)

    @m.Expression(m.links, doc="(1), (2) time to send the task to cell j [s]")
    def send(m: Any, t: int, i: int, j: int) -> Any:
        if data.cell_pool_hz is None:
            return float(physics.send_time(data, t - 1, i - 1, j - 1, 1))
        loads = np.arange(len(devices_of(data, t, j)) + 1)
        table = physics.send_time(data, t - 1, i - 1, j - 1, loads).tolist()
        return sum(seconds * m.load_is[t, j, n] for n, seconds in enumerate(table))

    @m.Expression(m.links, doc="(3) time on cell j's server [s]")
    def serve(m: Any, t: int, i: int, j: int) -> Any:
        alone = float(physics.server_time(data, t - 1, i - 1, j - 1, 1))
        return alone * m.n[t, j] if data.share_cell_cpu else alone

    @m.Expression(m.trainings, doc="(10) time to train on the batch [s]")
    def fit(m: Any, t: int, i: int) -> Any:
        return float(physics.fit_time(data, i - 1, 1)) * m.h[t, i]

    @m.Expression(m.trainings, doc="(12), (13) time to upload the model [s]")
    def upload(m: Any, t: int, i: int) -> Any:
        if data.macro_pool_hz is None:
            return float(physics.upload_time(data, t - 1, i - 1, 1))
        table = physics.upload_time(data, t - 1, i - 1, np.arange(data.devices + 1)).tolist()
        return sum(seconds * m.trainers_are[t, n] for n, seconds in enumerate(table))


def longest(data: JointInstance, t: int, i: int, j: int) -> tuple[float, float]:
    """The longest that sending and serving can take: when all in range use the cell."""
    at = (data, t - 1, i - 1, j - 1, len(devices_of(data, t, j)))
    return float(physics.send_time(*at)), float(physics.server_time(*at))


def _add_counts(m: Any, data: JointInstance) -> None:
    if data.cells_are_shared:
        m.n = pyo.Var(
            m.slots, m.cells, bounds=(0, data.devices), doc="(3) n: the load of the cell [tasks]"
        )

        @m.Constraint(m.slots, m.cells, doc="(3) the tasks that share a cell [tasks]")
        def cell_load(m: Any, t: int, j: int) -> Any:
            return m.n[t, j] == sum(m.u[t, i, j] for i in devices_of(data, t, j))

    if data.cell_pool_hz is not None:
        counts = {(t, j): range(len(devices_of(data, t, j)) + 1) for t, j in m.n}
        index = [(t, j, n) for (t, j), possible in counts.items() for n in possible]
        m.load_is = pyo.Var(index, domain=pyo.Binary, doc="(1) w^cell: the cell holds n tasks")

        @m.Constraint(m.slots, m.cells, doc="(1) one load for each cell")
        def one_load(m: Any, t: int, j: int) -> Any:
            return sum(m.load_is[t, j, n] for n in counts[t, j]) == 1

        @m.Constraint(m.slots, m.cells, doc="(1) it is the cell's true load [tasks]")
        def true_load(m: Any, t: int, j: int) -> Any:
            return sum(n * m.load_is[t, j, n] for n in counts[t, j]) == m.n[t, j]

    if data.macro_pool_hz is not None and len(m.trainings):
        numbers = range(data.devices + 1)
        m.trainers_are = pyo.Var(
            m.slots, numbers, domain=pyo.Binary, doc="(12) w^macro: m devices train"
        )

        @m.Constraint(m.slots, doc="(12) one number of trainers for each slot")
        def one_count(m: Any, t: int) -> Any:
            return sum(m.trainers_are[t, n] for n in numbers) == 1

        @m.Constraint(m.slots, doc="(12) it is the true number [devices]")
        def true_count(m: Any, t: int) -> Any:
            training = sum(m.z[t, i] for i in m.devices)
            return sum(n * m.trainers_are[t, n] for n in numbers) == training
