"""How the joint methods keep to a time limit in the middle of a long step."""

from ...formulations.joint.instance import JointInstance, Schedule
from ...formulations.joint.stepper import SlotRule, SlotStepper
from ..budget import Budget
from .rules import round_robin_schedule

GRACE_S = 0.5  # a policy may overrun by this much, since the schedule that replaces it is poor


class OutOfTimeError(Exception):
    """The budget ended during a step whose partial result is of no use."""


def require_time(budget: Budget) -> None:
    """Raise `OutOfTimeError` if the budget has ended."""
    if budget.exhausted():
        raise OutOfTimeError


def run_policy_within(data: JointInstance, policy: SlotRule, budget: Budget) -> Schedule:
    """The schedule of a policy. Slots that it has no time left for get that of `offload-all`."""
    stepper = SlotStepper(data)
    while (now := stepper.observation) is not None:
        is_overdue = budget.time_limit is not None and budget.elapsed > budget.time_limit + GRACE_S
        if is_overdue and budget.exhausted():
            schedule, rest = stepper.schedule, round_robin_schedule(data)
            schedule.place[now.slot :] = rest.place[now.slot :]
            schedule.batch[now.slot :] = rest.batch[now.slot :]
            return schedule
        stepper.step(*policy(now))
    return stepper.schedule
