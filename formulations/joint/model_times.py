"""Times as linear expressions of the decisions, for the `minlp` and `bigm` forms.

A pool makes a rate depend on the number of its users through a logarithm. One binary for each
possible number turns that into a table, exactly.
"""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..errors import InputError
from . import physics
from .instance import JointInstance
from .model_base import add_batch_choice, devices_of

# A solver keeps constraints and integers only to about 1e-7, and rounds at 1e-16.
LONGEST_IN_DEADLINES = 1e5
LARGEST_IN_COSTS = {"bigm": 1e12, "minlp": 1e7}
SHORTEST_SAMPLE_S = 1e-8


def require_moderate_numbers(data: JointInstance, form: str) -> None:
    """Refuse an instance on which rounding in the solver could give this form a false optimum."""
    t, i = np.arange(data.slots)[:, None], np.arange(data.devices)
    slot, device, cell = np.nonzero(data.cell_gain)
    sending = physics.send_time(data, slot, device, cell, data.devices)
    serving = physics.server_time(data, slot, device, cell, data.devices)
    uploading = physics.upload_time(data, t, i, data.devices)
    fitting = physics.fit_time(data, i, data.batch_sizes[-1])
    times = [
        (sending + serving) / data.deadline_s[slot, device],
        physics.local_time(data, t, i) / data.deadline_s,
        (uploading + fitting) / data.slot_s,
    ]
    energies = [
        data.power_w[device] * sending,
        physics.local_energy(data, t, i),
        data.power_w * uploading + physics.fit_energy(data, i, data.batch_sizes[-1]),
    ]
    longest = max(each.max(initial=0) for each in times)
    largest = max(each.max(initial=0) for each in energies)
    least_cost = physics.least_task_energy(data).sum() or data.penalty_j or 1.0
    per_sample = physics.fit_time(data, i, 1).min()
    shortest = SHORTEST_SAMPLE_S * max(longest / 10, 1)  # a large big-M makes rounding worse
    if per_sample < shortest and len(data.batch_sizes) > 1:
        cause = f"a sample takes only {per_sample:.0e} s to train on"
    elif longest > LONGEST_IN_DEADLINES:
        cause = f"a step can take {longest:.0e} times its deadline or slot"
    elif largest > LARGEST_IN_COSTS[form] * least_cost:
        cause = f"a step can use {largest:.0e} J where all tasks need only {least_cost:.0e} J"
    else:
        return
    raise InputError(
        f"{cause}, and a solver cannot hold the form '{form}' exactly over such a range; "
        "check the units, or use the form 'tight' or the method 'exact'"
    )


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
