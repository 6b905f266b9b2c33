"""Refuses an instance on which a solver's rounding could give a form a false optimum.

A solver keeps constraints and integers only to about 1e-7, and rounds its sums at 1e-16.
"""

from typing import NoReturn

import numpy as np

from ..errors import InputError
from . import physics
from .instance import JointInstance

LARGEST_IN_COSTS = {"tight": 1e12, "bigm": 1e12, "minlp": 1e7}
LONGEST_IN_DEADLINES = 1e5
SHORTEST_SAMPLE_S = 1e-8


def require_moderate_numbers(data: JointInstance, form: str) -> None:
    """Raise `InputError` if the energies or times are too far apart for this form."""
    t, i = np.arange(data.slots)[:, None], np.arange(data.devices)
    slot, device, cell = np.nonzero(data.cell_gain)
    sending = physics.send_time(data, slot, device, cell, data.devices)
    uploading = physics.upload_time(data, t, i, data.devices)
    energies = [
        data.power_w[device] * sending,
        physics.local_energy(data, t, i),
        data.power_w * uploading + physics.fit_energy(data, i, data.batch_sizes[-1]),
    ]
    largest = max(each.max(initial=0) for each in energies)
    least_cost = physics.least_task_energy(data).sum() or data.penalty_j or 1.0
    if largest > LARGEST_IN_COSTS[form] * least_cost:
        _refuse(form, f"a step can use {largest:.0e} J where the cost may be {least_cost:.0e} J")
    if form == "tight":  # its constraints hold no times
        return

    serving = physics.server_time(data, slot, device, cell, data.devices)
    times = [
        (sending + serving) / data.deadline_s[slot, device],
        physics.local_time(data, t, i) / data.deadline_s,
        (uploading + physics.fit_time(data, i, data.batch_sizes[-1])) / data.slot_s,
    ]
    longest = max(each.max(initial=0) for each in times)
    if longest > LONGEST_IN_DEADLINES:
        _refuse(form, f"a step can take {longest:.0e} times its deadline or slot")
    per_sample = physics.fit_time(data, i, 1).min()
    shortest = SHORTEST_SAMPLE_S * max(longest / 10, 1)  # a large big-M makes rounding worse
    if per_sample < shortest and len(data.batch_sizes) > 1:
        _refuse(form, f"a sample takes only {per_sample:.0e} s to train on")


def _refuse(form: str, cause: str) -> NoReturn:
    raise InputError(
        f"{cause}, and a solver cannot hold the form '{form}' exactly over such a range; "
        "check the units, write a gain of 0 for a cell out of range, or use the method 'exact'"
    )
