"""Words for an allocation. A constraint binds if it is within NEAR of its limit."""

from collections.abc import Iterator
from typing import Any

from ...formulations.partial.evaluator import simulate
from ...formulations.partial.instance import Allocation, PartialInstance
from ...formulations.partial.physics import cell_sums
from .naming import named

NEAR = 1e-3


def summary(data: PartialInstance, best: Allocation) -> list[str]:
    now = simulate(data, best)
    chosen = f" It chooses E = {best.local_iterations}." if data.accuracy else ""
    return [
        f"A round takes {now.time:.4g} s and {now.energy:.4g} J. Devices offload from "
        f"{best.offload.min():.0%} to {best.offload.max():.0%} of their data.{chosen}"
    ]


def binding(data: PartialInstance, best: Allocation) -> Iterator[str]:
    now = simulate(data, best)
    used = {
        "(19) the round waits": (now.device_time / now.device_time.max(), "device"),
        "(21b) the upload limit binds": (now.upload / data.upload_limit_s, "device"),
        "(21d) the least CPU binds": (data.device_min_hz / (best.cpu * data.device_hz), "device"),
        "(21e) the full CPU is used": (best.cpu, "device"),
        "(21h) the whole server is used": (cell_sums(data.cell, data.cells, best.server), "cell"),
    }
    for what, (part, noun) in used.items():
        yield f"{what} for {named(part >= 1 - NEAR, noun)}."
    for name in ("round limit (21a)", "bandwidth (21g)"):
        part = 1 + float(now.excess[name])
        yield f"The {name} {'binds' if part >= 1 - NEAR else f'does not bind: {part:.0%} is used'}."


def more(data: PartialInstance, factor: float) -> dict[str, dict[str, Any]]:
    keys = {
        "Bandwidth": "bandwidth_hz",
        "Server CPU": "cell_hz",
        "Time for the round": "round_limit_s",
        "Time for an upload": "upload_limit_s",
    }
    return {name: {key: factor * getattr(data, key)} for name, key in keys.items()}
