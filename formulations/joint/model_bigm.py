"""(19) as a plain MILP: each product of the printed form becomes a big-M constraint.

It is exact at integer values, because each M is the most by which its constraint could be broken.
"""

from typing import Any

import pyomo.environ as pyo

from . import model_base as base
from . import model_times, physics
from .instance import JointInstance


def build(data: JointInstance) -> Any:
    m = base.decisions(data, "bigm")
    model_times.add_batches(m, data)
    model_times.add_times(m, data)
    _add_products(m, data)
    slot = data.slot_s * (1 + physics.TOLERANCE)
    m.overlap = pyo.Var(
        m.trainings, bounds=(0, None), doc="(17) t^max: the longer of sending and training [s]"
    )

    @m.Constraint(m.choices, doc="(9b) the task ends by its deadline, at the place it takes")
    def deadline(m: Any, t: int, i: int, j: int) -> Any:
        limit = float(data.deadline_s[t - 1, i - 1]) * (1 + physics.TOLERANCE)
        local = float(physics.local_time(data, t - 1, i - 1))
        big_m = (sum(model_times.longest(data, t, i, j)) if j else local) - limit
        if big_m <= 0:
            return pyo.Constraint.Skip
        finish = m.send[t, i, j] + m.serve[t, i, j] if j else local
        excused = 1 - m.u[t, i, j] + base.broken(m, "late", t, i)
        return (finish - limit) / big_m <= excused

    @m.Constraint(m.trainings, doc="(17) the maximum is at least the sending time [s]")
    def overlap_sending(m: Any, t: int, i: int) -> Any:
        return m.overlap[t, i] >= m.sending[t, i]

    @m.Constraint(m.trainings, doc="(17) the maximum is at least the training time [s]")
    def overlap_fit(m: Any, t: int, i: int) -> Any:
        return m.overlap[t, i] >= m.fit[t, i]

    @m.Constraint(m.trainings, doc="(19b) training ends within the slot")
    def slot_limit(m: Any, t: int, i: int) -> Any:
        local = float(physics.local_time(data, t - 1, i - 1))
        sends = [model_times.longest(data, t, i, j)[0] for j in base.cells_of(data, t, i)]
        big_m = max(local, slot, *sends) - slot
        total = local * m.u[t, i, 0] + m.overlap[t, i] + m.uploading[t, i]
        return total / slot <= 1 + big_m / slot * (1 - m.z[t, i])

    @m.Expression(m.tasks, doc="(5), (6) task energy [J]")
    def task_energy(m: Any, t: int, i: int) -> Any:
        local = float(physics.local_energy(data, t - 1, i - 1))
        return local * m.u[t, i, 0] + float(data.power_w[i - 1]) * m.sending[t, i]

    @m.Expression(m.trainings, doc="(16) training energy [J]")
    def training_energy(m: Any, t: int, i: int) -> Any:
        fit = float(physics.fit_energy(data, i - 1, 1)) * m.h[t, i]
        return fit + float(data.power_w[i - 1]) * m.uploading[t, i]

    base.add_sample_minimums(m, data)
    base.add_objective(m, data)
    return m


def _add_products(m: Any, data: JointInstance) -> None:
    """`sending` = Σ u · send and `uploading` = z · upload. They are linear without a pool."""
    if data.cell_pool_hz is None:

        @m.Expression(m.tasks, doc="(2) time to send a task that leaves [s]")
        def sending(m: Any, t: int, i: int) -> Any:
            return sum(m.send[t, i, j] * m.u[t, i, j] for j in base.cells_of(data, t, i))

    else:
        m.sending = pyo.Var(
            m.tasks, bounds=(0, None), doc="(2) t^send: time to send a task that leaves [s]"
        )

        @m.Constraint(m.links, doc="(2) the sending time at the place taken [s]")
        def sending_time(m: Any, t: int, i: int, j: int) -> Any:
            big_m = model_times.longest(data, t, i, j)[0]
            return m.sending[t, i] >= m.send[t, i, j] - big_m * (1 - m.u[t, i, j])

    if data.macro_pool_hz is None:

        @m.Expression(m.trainings, doc="(13) upload time of a device that trains [s]")
        def uploading(m: Any, t: int, i: int) -> Any:
            return m.upload[t, i] * m.z[t, i]

    else:
        m.uploading = pyo.Var(
            m.trainings, bounds=(0, None), doc="(13) t^up: upload time, if it trains [s]"
        )

        @m.Constraint(m.trainings, doc="(13) the upload time of a device that trains [s]")
        def uploading_time(m: Any, t: int, i: int) -> Any:
            big_m = float(physics.upload_time(data, t - 1, i - 1, data.devices))
            return m.uploading[t, i] >= m.upload[t, i] - big_m * (1 - m.z[t, i])
