"""`exact`: branch and price, with the explicit model for what that cannot do."""

from contextlib import suppress
from importlib import import_module
from math import inf

from ...formulations.errors import InputError
from ...formulations.families import generate
from ...formulations.joint.instance import JointInstance
from ..budget import Budget
from ..method import Answer, Settings
from ..settings import PyomoSettings
from . import infeasibility, rules
from .problem import Problem
from .search import Search
from .windows import TooLargeError

# With penalties so small that breaking a floor is a close call, HiGHS's cuts do better than
# our branching, as long as the model is small.
PATIENCE_NODES, FEW_TASKS = 600, 150
SECONDS_TO_LOAD_PYOMO = 2.0


def run(data: JointInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    try:
        search = Search(Problem(data), budget)
    except TooLargeError as error:
        return _without_structure(data, budget, str(error))
    search.start()
    search.run(PATIENCE_NODES if data.slots * data.devices <= FEW_TASKS else inf)
    bound = 0.0
    details: dict[str, object] = {}
    if not search.finished and not budget.exhausted() and budget.remaining > SECONDS_TO_LOAD_PYOMO:
        with suppress(InputError), budget.share(0.6 if search.has_open_nodes else 1) as part:
            answer = _explicit(data, part)
            if answer.reason is not None:
                return answer
            if answer.decision is not None:
                search.offer(answer.decision)
            bound, details = answer.bound or 0.0, {"fallback": "branch and price was slow to end"}
    if bound < search.cost * (1 - budget.gap):
        search.run()
    details = {"nodes": search.nodes, **details}
    if search.bound >= search.problem.infeasible_above:
        return Answer(reason=infeasibility.explain(data, search.schedule), details=details)
    return Answer(search.schedule, max(bound, search.bound), details=details)


def _explicit(data: JointInstance, budget: Budget) -> Answer:
    explicit = import_module("..explicit", __package__)  # Pyomo is slow to load
    return explicit.run(data, budget, 0, PyomoSettings.read({}))


def _without_structure(data: JointInstance, budget: Budget, why: str) -> Answer:
    try:
        answer = _explicit(data, budget)
    except InputError as error:
        raise InputError(f"the fast path cannot be used, because {why}; and {error}") from None
    decision = answer.decision or (None if answer.reason else rules.rota_schedule(data))
    return Answer(decision, answer.bound, answer.reason, answer.details | {"fallback": why})


def _compile() -> None:
    """Compile, or load from the cache, now: `seconds` must not count it."""
    Search(Problem(generate("joint", "shared", devices=2, slots=2)), Budget()).start()


_compile()
