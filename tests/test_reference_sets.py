import hashlib

import pytest
from offgap.comparisons import reference_set
from offgap.comparisons.reference import FOLDER, set_names
from offgap.comparisons.studies.tasks import solving
from offgap.formulations import evaluate
from offgap.solvers import solve
from studying import run

# Papers quote these sets, so a released one never changes.
RELEASED = {
    "congested-1": "3534ea540b539116",
    "droo-1": "a41bf314fb997b47",
    "paper-1": "925b0aa75d4701b9",
    "printed-1": "3a629464be04b663",
    "shared-1": "b03832a30a755a69",
}


def test_the_sets_are_as_released_and_small():
    files = {name: (FOLDER / f"{name}.json.xz").read_bytes() for name in set_names()}
    assert {name: hashlib.sha256(each).hexdigest()[:16] for name, each in files.items()} == RELEASED
    assert sum(map(len, files.values())) < 5e6


@pytest.mark.parametrize("name", RELEASED)
def test_costs_are_those_of_the_decisions_and_bounds_hold(name):
    members = reference_set(name)
    for member in members:
        score = evaluate(member.instance, member.decision)
        assert score.allowed and score.cost == pytest.approx(member.cost, rel=1e-9)
        assert member.bound <= member.cost and member.bound * member.cost > 0
    first = members[0]
    other_road = solve(first.instance, "pyomo", gap=1e-3, time_limit=5)
    assert other_road.bound <= first.cost + 1e-6 * abs(first.cost)
    assert first.bound <= other_road.cost


def test_a_study_on_a_set_solves_no_optimum(monkeypatch):
    def only_greedy(instance, method, **options):
        assert method.name == "greedy"
        return solve(instance, method, **options)

    monkeypatch.setattr(solving, "solve", only_greedy)
    instances = {"set": "shared-1", "devices": {"sweep": [10, 20]}}
    runs = run({"instances": instances, "methods": ["greedy"]}, jobs=0)
    assert runs["optimum_low"].tolist() == [each.bound for each in reference_set("shared-1")[:20]]
    assert (runs["gap_low"] >= 0).all()
