"""The quantities of `joint` in its tight model, exact whichever way a variant pushes them.

A variant can make an overrun worth its energy, so here the model allows one.
"""

from typing import Any

import numpy as np

from ..errors import CannotModelError, InputError
from ..variants.operations import apply, at_least
from ..variants.terms import Term, constant, one_of, tabled, total
from . import model_tight, physics
from .instance import JointInstance
from .model_tight import Option


def build(data: JointInstance, form: str | None, wanted: set[str]) -> tuple[Any, dict[str, Any]]:
    """The model, and its quantities as terms."""
    if form not in (None, "tight"):
        raise InputError(
            f"a variant has only the form 'tight', since '{form}' bounds its energies only from "
            "below; leave the form out"
        )
    try:
        m, options, uploads = model_tight.build_parts(
            data, each_load="delay" in wanted and data.share_cell_cpu, with_overruns=True
        )
    except InputError as error:
        raise CannotModelError(str(error).partition(";")[0]) from None
    entries = [
        _task(data, options[t, i]) | _training(m, data, t, i, uploads.get((t, i), []))
        for t, i in m.tasks
    ]
    for entry in entries:
        entry["energy"] = total([entry["task_energy"], entry["training_energy"]])
    values: dict[str, Any] = {}
    for name in entries[0]:
        column = np.array([entry[name] for entry in entries], object)
        values[name] = column.reshape(data.slots, data.devices, *column.shape[1:])
    values["cost"] = total([*values["energy"].flat, _penalties(m, data, values)])
    return m, values


def _task(data: JointInstance, options: list[tuple[Option, Any]]) -> dict[str, Any]:
    group = one_of([taken for _, taken in options])
    place = np.array([option.place for option, _ in options])
    return {
        "task_energy": tabled(group, [option.energy for option, _ in options]),
        "delay": tabled(group, [option.finish for option, _ in options]),
        "late": tabled(group, [option.late for option, _ in options]),
        "offloaded": tabled(group, place > 0),
        "place": [tabled(group, place == j) for j in range(data.cells + 1)],
    }


def _training(
    m: Any, data: JointInstance, t: int, i: int, uploads: list[tuple[float, Any]]
) -> dict[str, Term]:
    if not uploads:
        return dict.fromkeys(("batch", "counted", "trains", "training_energy"), constant(0))
    wasted = [size for size in m.sizes if (t, i, size) in m.overruns]
    idle = 1 - m.z[t, i]
    picks = [m.picks[t, i, size] for size in m.sizes]
    group = one_of([idle, *picks, *(m.overruns[t, i, size] for size in wasted)])
    batch = np.array([0, *m.sizes, *wasted])
    power = float(data.power_w[i - 1])
    if len(uploads) == 1:
        uploading = tabled(group, (batch > 0) * power * uploads[0][0])
    else:
        shares = one_of([idle, *(taken for _, taken in uploads)])
        uploading = tabled(shares, [0, *(power * seconds for seconds, _ in uploads)])
    return {
        "batch": tabled(group, batch),
        "counted": tabled(group, [0, *m.sizes, *(0 for _ in wasted)]),
        "trains": tabled(group, batch > 0),
        "training_energy": total(
            [tabled(group, physics.fit_energy(data, i - 1, batch)), uploading]
        ),
    }


def _penalties(m: Any, data: JointInstance, values: dict[str, Any]) -> Term:
    if not data.penalty_j:
        return constant(0)
    counted, counts = values["counted"], list(values["late"].flat)
    for t, i in m.windows:
        before = int(data.earlier_samples[t - 1 :, i - 1].sum())
        need = physics.required_samples(data.window_samples) - before
        samples = total(counted[max(t - data.window, 0) : t, i - 1])
        counts.append(at_least(m.window_short[t, i], apply(np.less, samples, constant(need))))
    for t in m.checked_slots:
        need = physics.required_samples(data.slot_samples)
        is_short = apply(np.less, total(counted[t - 1]), constant(need))
        counts.append(at_least(m.slot_short[t], is_short).scaled(data.devices))
    return total(counts).scaled(data.penalty_j)
