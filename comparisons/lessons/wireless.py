"""Words for a wireless schedule."""

from collections.abc import Iterator
from typing import Any

from ...formulations.wireless.evaluator import simulate
from ...formulations.wireless.instance import Schedule, WirelessInstance
from .naming import named


def summary(data: WirelessInstance, best: Schedule) -> list[str]:
    offloads = best.offload == 1
    if not offloads.any():
        return ["No device offloads, so all harvest energy for the whole frame."]
    outcome = simulate(data, best)
    share = outcome.rate[offloads] @ data.weight[offloads] / outcome.objective
    return [
        f"All devices harvest energy for {best.harvest:.1%} of the frame.",
        f"The rest is for sending by {named(offloads, 'device')}, which gives {share:.1%} of the "
        "objective.",
    ]


def binding(data: WirelessInstance, best: Schedule) -> Iterator[str]:
    """The multiplier λ follows from objective = λ + 2/3 × the local devices' part."""
    outcome, stays = simulate(data, best), best.offload == 0
    price = outcome.objective - 2 / 3 * outcome.rate[stays] @ data.weight[stays]
    yield (
        f"The frame is used in full. If the shares could sum to 1.01, the objective would be "
        f"about {price / 100:.3g} bit/s larger."
    )
    yield "Every device spends all the energy that it has harvested."


def more(data: WirelessInstance, factor: float) -> dict[str, dict[str, Any]]:
    keys = {"Power of the access point": "power_w", "Bandwidth": "bandwidth_hz"}
    return {name: {key: factor * getattr(data, key)} for name, key in keys.items()}
