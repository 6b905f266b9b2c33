"""Why (19) has no solution, in the user's terms. Called once that has been proven."""

import numpy as np

from ...formulations.joint import physics
from ...formulations.joint.evaluator import simulate, window_sums
from ...formulations.joint.instance import JointInstance, Schedule
from ...formulations.quantities import Bools
from .cost_tables import CostTables
from .greedy import greedy_schedule


def explain(data: JointInstance, closest: Schedule | None = None) -> str:
    """One sentence on the cause. `closest` is the best schedule found, if there is one."""
    return _hopeless_task(data) or _hopeless_minimum(data) or _conflict(data, closest)


def _hopeless_task(data: JointInstance) -> str | None:
    fastest = physics.local_time(data, np.arange(data.slots)[:, None], np.arange(data.devices))
    t, i, j = np.nonzero(data.cell_gain)
    remote = physics.send_time(data, t, i, j, 1) + physics.server_time(data, t, i, j, 1)
    np.minimum.at(fastest, (t, i), remote)
    late = ~physics.within(fastest, data.deadline_s)
    if late.any():
        t, i = np.argwhere(late)[0]
        return (
            f"device {i + 1}, slot {t + 1}: the fastest place takes {fastest[t, i]:.4g} s and the "
            f"deadline (9b) is {data.deadline_s[t, i]:.4g} s{_others(late, 'task')}"
        )
    return None


def _hopeless_minimum(data: JointInstance) -> str | None:
    fits = np.isfinite(CostTables.with_fastest_uploads(data, np.inf).alone[0])
    most = (fits * data.batch_sizes).max(axis=2)
    in_window = window_sums(most, data.earlier_samples)
    short = in_window < physics.required_samples(data.window_samples)
    short[: data.first_checked_slot] = False
    if short.any():
        t, i = np.argwhere(short)[0]
        return (
            f"device {i + 1}, slot {t + 1}: at most {in_window[t, i]} samples fit the window that "
            f"ends here (19b), and window_samples (19c) is {data.window_samples:g}"
            f"{_others(short, 'window')}"
        )
    short = most.sum(axis=1) < physics.required_samples(data.slot_samples)
    if short.any():
        t = np.flatnonzero(short)[0]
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
        if flags.any():
            t, i = np.argwhere(flags)[0]
            device = "" if flags is outcome.slot_short else f"device {i + 1}, "
            more = f" and {flags.sum() - 1} more times" if flags.sum() > 1 else ""
            broken.append(f"{name} at {device}slot {t + 1}{more}")
    return (
        "each device could keep its constraints alone, but the shared cells and bandwidth cannot "
        f"serve all at once; the closest schedule found breaks {'; and '.join(broken)}"
    )


def _others(flags: Bools, noun: str) -> str:
    more = int(flags.sum()) - 1
    if more == 0:
        return ""
    nouns = noun if more == 1 else f"{noun}s"
    return f" ({more} more {nouns} likewise)"
