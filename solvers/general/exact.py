"""`exact` for any family: the Pyomo model, started from the GA's decision; or else enumeration."""

from importlib import import_module
from typing import Any

from ...formulations.base import Instance
from ...formulations.errors import CannotModelError
from ...formulations.families import family_of
from ...formulations.family import Family
from ..budget import Budget
from ..gaps import rank_of
from ..method import Answer, Settings
from ..settings import GaSettings, PyomoSettings
from ..table import methods_of
from . import enumeration

START_SHARE = 0.2  # of the time
START: dict[str, Any] = {"population": 40, "generations": 100, "patience": 25}


def preload(family: Family) -> None:
    methods_of(family)["ga"].load(family)
    if family.has_model:
        methods_of(family)["pyomo"].load(family)


def run(instance: Instance, budget: Budget, seed: int, settings: Settings) -> Answer:
    family = family_of(instance)
    if not family.has_model:
        return _without_model(instance, budget, "the family has no model")
    with budget.share(START_SHARE) as part:
        start = _ga_decision(instance, part, START)
    explicit = import_module("..explicit", __package__)  # Pyomo is slow to load
    try:
        return explicit.run(instance, budget, seed, PyomoSettings.read({}), start)
    except CannotModelError as error:
        return _without_model(instance, budget, str(error))


def _without_model(instance: Instance, budget: Budget, why: str) -> Answer:
    """Enumeration if it can end. Otherwise the best decision that the GA finds, with no bound."""
    family = family_of(instance)
    if obstacle := enumeration.obstacle(family.space(instance)):
        details = {"no_proof": f"{why}, and {obstacle}"}
        return Answer(_ga_decision(instance, budget, {}), details=details)
    with budget.share(1 - START_SHARE) as part:
        answer = enumeration.run(instance, part, 0, Settings.read({}))
    if answer.bound is not None or answer.reason is not None:
        return answer
    candidates = [answer.decision, _ga_decision(instance, budget, {})]
    best = min(candidates, key=lambda decision: rank_of(family.score(instance, decision)))
    return Answer(best, details={"no_proof": f"{why}, and enumeration did not end in time"})


def _ga_decision(instance: Instance, budget: Budget, settings: dict[str, Any]) -> Any:
    """From the family's own GA, if it has one. The seed is fixed, since `exact` is not random."""
    family = family_of(instance)
    ga = methods_of(family)["ga"].load(family)
    return ga(instance, budget, 0, GaSettings.read(settings)).decision
