"""`exact`, and the exact optimum of each of the paper's restricted schemes."""

from math import inf

from ...formulations.families import generate
from ...formulations.partial.instance import PartialInstance
from ..budget import Budget
from ..method import Answer, Settings
from ..result import finite
from . import infeasibility
from .rules import fastest_equal_shares
from .search import Restriction, Search


def run(data: PartialInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    search = Search(data, Restriction(), budget)
    search.run()
    details = {"nodes": search.nodes, "pricing_rounds": search.rounds}
    if search.bound == inf:
        return Answer(reason=infeasibility.explain(data, budget), details=details)
    return Answer(search.allocation or fastest_equal_shares(data), search.bound, details=details)


def fixed_band_cpu(data: PartialInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    return _restricted(data, Restriction(equal_band_full_cpu=True), budget)


def fixed_server(data: PartialInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    return _restricted(data, Restriction(equal_server=True), budget)


def no_offload(data: PartialInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    return _restricted(data, Restriction(no_offload=True), budget)


def _restricted(data: PartialInstance, only: Restriction, budget: Budget) -> Answer:
    """A scheme's own bound is no bound on the instance, so it goes among the details."""
    search = Search(data, only, budget)
    search.run()
    details = {"scheme_bound": finite(search.bound), "scheme_infeasible": search.bound == inf}
    best_try = fastest_equal_shares(data, offloads=not only.no_offload)
    return Answer(search.allocation or best_try, details=details)


# Compile, or load from the cache, now: `seconds` must not count it.
Search(generate("partial", devices=2, cells=1, cell_hz=1e8), Restriction(), Budget()).run()
