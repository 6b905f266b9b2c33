import json

import pytest
from conftest import CASES
from offgap.formulations import evaluate, load
from offgap.solvers import solve

NAMES = sorted(path.name.removesuffix(".expected.json") for path in CASES.glob("*.expected.json"))
SMALL = [
    "joint-tiny",
    "joint-tiny-pools",
    "joint-history-5x4",
    "joint-offloading-only",
    "joint-strict-infeasible",
]


def case(name):
    return load(CASES / f"{name}.json"), json.loads((CASES / f"{name}.expected.json").read_text())


def assert_in_range(result, between):
    if between is None:
        assert (result.status, result.decision, result.cost) == ("infeasible", None, None)
        assert "device" in result.reason
    else:
        assert result.status == "optimal"
        assert result.cost >= between[0] - 1e-5 * abs(between[0])
        assert result.bound <= between[1] + 1e-5 * abs(between[1])


@pytest.mark.parametrize("name", NAMES)
def test_sample_scores_match(name):
    instance, expected = case(name)
    score = evaluate(instance, expected["sample"]).to_dict()
    assert {key: score[key] for key in expected["sample_score"]} == pytest.approx(
        expected["sample_score"], rel=1e-9
    )


@pytest.mark.parametrize("name", NAMES)
def test_exact_lands_in_the_range(name):
    instance, expected = case(name)
    assert_in_range(solve(instance, gap=1e-6), expected["optimum_between"])


@pytest.mark.parametrize("form", ["tight", "bigm", "minlp"])
@pytest.mark.parametrize("name", SMALL)
def test_every_form_lands_in_the_range(name, form):
    instance, expected = case(name)
    result = solve(instance, form=form)
    assert_in_range(result, expected["optimum_between"])
    assert (result.method, result.details["form"]) == ("pyomo", form)
    assert result.details["variables"] > 0 <= result.details["nodes"]


@pytest.mark.parametrize("solver", ["highs", "scip", "scip_direct", "appsi_highs"])
def test_every_kind_of_solver_interface_gives_the_optimum(solver):
    instance, expected = case("joint-tiny-pools")
    assert_in_range(solve(instance, solver=solver), expected["optimum_between"])


@pytest.mark.parametrize(
    "name", ["partial-rounds-3", "partial-floor-binds-3", "partial-infeasible-3"]
)
def test_the_explicit_partial_model_lands_in_the_range(name):
    instance, expected = case(name)
    assert_in_range(solve(instance, "pyomo", gap=1e-3), expected["optimum_between"])
