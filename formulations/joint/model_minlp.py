"""(19) as printed: products of decisions, with an epigraph for the maximum in (17)."""

from typing import Any

import pyomo.environ as pyo

from . import model_base as base
from . import model_times, physics
from .instance import JointInstance


def build(data: JointInstance) -> Any:
    m = base.decisions(data, "minlp")
    model_times.add_batches(m, data)
    model_times.add_times(m, data)
    slot = data.slot_s * (1 + physics.TOLERANCE)
    # Where a device does not train, its task alone may take longer than the slot.
    m.overlap = pyo.Var(
        m.trainings, bounds=(0, slot), doc="(17) t^max: the longer of sending and training [s]"
    )

    @m.Expression(m.tasks, doc="(4) time of a task that stays on the device [s]")
    def computing(m: Any, t: int, i: int) -> Any:
        return m.u[t, i, 0] * float(physics.local_time(data, t - 1, i - 1))

    @m.Expression(m.tasks, doc="(2) time to send a task that leaves [s]")
    def sending(m: Any, t: int, i: int) -> Any:
        return sum(m.u[t, i, j] * m.send[t, i, j] for j in base.cells_of(data, t, i))

    @m.Constraint(m.tasks, doc="(9b) the task ends by its deadline")
    def deadline(m: Any, t: int, i: int) -> Any:
        serving = sum(m.u[t, i, j] * m.serve[t, i, j] for j in base.cells_of(data, t, i))
        finish = m.computing[t, i] + m.sending[t, i] + serving
        limit = float(data.deadline_s[t - 1, i - 1]) * (1 + physics.TOLERANCE)
        return (1 - base.broken(m, "late", t, i)) * finish / limit <= 1

    @m.Constraint(m.trainings, doc="(17) the maximum is at least the sending time [s]")
    def overlap_sending(m: Any, t: int, i: int) -> Any:
        return m.overlap[t, i] >= m.z[t, i] * m.sending[t, i]

    @m.Constraint(m.trainings, doc="(17) the maximum is at least the training time [s]")
    def overlap_fit(m: Any, t: int, i: int) -> Any:
        return m.overlap[t, i] >= m.fit[t, i]

    @m.Constraint(m.trainings, doc="(19b) training ends within the slot")
    def slot_limit(m: Any, t: int, i: int) -> Any:
        # On the device itself nothing is sent, so the overlap is the training time.
        return m.z[t, i] * (m.computing[t, i] + m.overlap[t, i] + m.upload[t, i]) / slot <= 1

    @m.Expression(m.tasks, doc="(5), (6) task energy [J]")
    def task_energy(m: Any, t: int, i: int) -> Any:
        local = float(physics.local_energy(data, t - 1, i - 1))
        return m.u[t, i, 0] * local + float(data.power_w[i - 1]) * m.sending[t, i]

    @m.Expression(m.trainings, doc="(16) training energy [J]")
    def training_energy(m: Any, t: int, i: int) -> Any:
        fit = float(physics.fit_energy(data, i - 1, 1)) * m.h[t, i]
        return m.z[t, i] * (fit + float(data.power_w[i - 1]) * m.upload[t, i])

    base.add_sample_minimums(m, data)
    base.add_objective(m, data)
    return m
