"""The quantities of `wireless` in its model, exact whichever way a variant pushes them."""

from dataclasses import dataclass
from typing import Any

import pyomo.environ as pyo

from ..variants.atoms import DOWN, Given, Writer
from ..variants.terms import single, total
from . import model
from .instance import WirelessInstance
from .physics import full_local_rate


@dataclass(eq=False)
class Rate(Given):
    """In the model a device may leave energy unspent. It may not where a low rate is rewarded."""

    device: int

    def hold(self, writer: Writer, push: int) -> None:
        if push == DOWN:
            m, i = writer.model, self.device
            spent = (m.send[i] + model.SHORTEST_SEND) * model.snr_of(m.spectral_efficiency[i])
            writer.require(spent >= m.unit_snr[i] * m.harvest)


def build(data: WirelessInstance, form: str | None, wanted: set[str]) -> tuple[Any, dict[str, Any]]:
    """The model, and its quantities."""
    m, rates = model.build(data, form), []
    for i, local in zip(m.devices, full_local_rate(data).tolist(), strict=True):
        highest = max(local, pyo.value(m.offloaded_rate[i].ub))
        rates.append(single(Rate(m.rate[i], i, low=0, high=highest)))
    weighted = zip(rates, data.weight.tolist(), strict=True)
    return m, {
        "objective": total(rate.scaled(weight) for rate, weight in weighted),
        "harvest": m.harvest,
        "rate": rates,
        "offload": list(m.offload.values()),
        "send": list(m.send.values()),
    }
