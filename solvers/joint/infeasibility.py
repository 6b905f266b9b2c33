"""Why (19) has no solution, in the user's terms. Called once that has been proven."""

import numpy as np

from ...formulations.joint import physics
from ...formulations.joint.evaluator import simulate, window_sums
from ...formulations.joint.instance import JointInstance, Schedule
from ...formulations.quantities import Bools
from .greedy import greedy_schedule
from .tables import Tables


def explain(data: JointInstance, closest: Schedule | None = None) -> str:
    return _hopeless_task(data) or _hopeless_floor(data) or _conflict(data, closest)


def _hopeless_task(data: JointInstance) -> str | None:
    fastest = physics.local_time(data, np.arange(data.slots)[:, None], np.arange(data.devices))
    t, i, j = np.nonzero(data.cell_gain)
    remote = physics.send_time(data, t, i, j, 1) + physics.server_time(data, t, i, j, 1)
    np.minimum.at(fastest, (t, i), remote)
    late = ~physics.within(fastest, data.deadline_s)
    for t, i in np.argwhere(late)[:1]:
        return (
            f"device {i + 1}, slot {t + 1}: the fastest place takes {fastest[t, i]:.4g} s and the "
            f"deadline (9b) is {data.deadline_s[t, i]:.4g} s{_others(late, 'task')}"
        )
    return None


def _hopeless_floor(data: JointInstance) -> str | None:
    fits = np.isfinite(Tables.uncrowded(data, np.inf).alone[0])
    most = (fits * data.batch_sizes).max(axis=2)
    in_window = window_sums(most, data.earlier_samples)
    short = in_window < physics.whole_floor(data.window_samples)
    short[: data.first_checked_slot] = False
    for t, i in np.argwhere(short)[:1]:
        return (
            f"device {i + 1}, slot {t + 1}: at most {in_window[t, i]} samples fit the window that "
            f"ends here (19b), and window_samples (19c) is {data.window_samples:g}"
            f"{_others(short, 'window')}"
        )
    short = most.sum(axis=1) < physics.whole_floor(data.slot_samples)
    for t in np.flatnonzero(short)[:1]:
        return (
            f"slot {t + 1}: all devices together can train on at most {most[t].sum()} samples in "
            f"time (19b), and slot_samples (19d) is {data.slot_samples:g}{_others(short, 'slot')}"
        )
    return None


def _conflict(data: JointInstance, closest: Schedule | None) -> str:
    closest = closest or greedy_schedule(data)
    outcome = simulate(data, closest.place, closest.batch)
    broken = []
    for name, flags in {
        "the deadline (9b)": outcome.late,
        "the slot's length (19b)": outcome.overrun,
        "window_samples (19c)": outcome.window_short,
        "slot_samples (19d)": outcome.slot_short,
    }.items():
        for t, i in np.argwhere(flags)[:1]:
            device = "" if flags is outcome.slot_short else f"device {i + 1}, "
            more = f" and {flags.sum() - 1} more times" * bool(flags.sum() > 1)
            broken.append(f"{name} at {device}slot {t + 1}{more}")
    return (
        "each device could keep its constraints alone, but the shared cells and bandwidth cannot "
        f"serve all at once; the closest schedule found breaks {'; and '.join(broken)}"
    )


def _others(flags: Bools, noun: str) -> str:
    more = int(flags.sum()) - 1
    return f" ({more} more {noun}{'s' * (more > 1)} likewise)" if more else ""
