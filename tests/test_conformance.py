"""What every family must do, whether it is built in, a user's file or a variant."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from offgap.formulations import InputError, evaluate, generate, load
from offgap.formulations.families import BUILT_IN, family_of, find_family
from offgap.formulations.spaces import row_of
from offgap.solvers import load_decision, solve, verify
from offgap.solvers.general.sampling import varied_genes

ROOT = Path(__file__).parent.parent
FILES = [*ROOT.glob("examples/families/*.py"), *ROOT.glob("tests/families/*.py")]
FAMILIES = [*BUILT_IN, *sorted(FILES)]


@pytest.fixture(params=FAMILIES, ids=lambda each: Path(each).stem)
def family(request):
    return find_family(request.param)


@pytest.fixture
def settings(family):
    """Every size is at most 3."""
    sizes = family.sizes(generate(family))
    return {
        name: min(size, 3 if rank == 0 else 2) for rank, (name, size) in enumerate(sizes.items())
    }


@pytest.fixture
def instance(family, settings):
    return generate(family, seed=3, **settings)


def test_a_seed_gives_one_instance_and_training_never_sees_it(family, settings, instance):
    assert instance == generate(family, seed=3, **settings) != generate(family, **settings)
    assert instance != family.generator(**settings).draw(3, "train")
    assert family.sizes(instance) == settings and instance.family == family.name


def test_an_instance_survives_its_file_and_the_way_to_a_worker(family, instance, tmp_path):
    instance.save(tmp_path / "a.json")
    text = (tmp_path / "a.json").read_text()
    assert json.loads(text)["family"] == family.name and ".py" not in text
    decision = solve(instance, "random").decision
    for copy in (load(tmp_path / "a.json", family=family), pickle.loads(pickle.dumps(instance))):
        assert copy == instance and family_of(copy).name == family.name
        assert evaluate(copy, decision) == evaluate(instance, decision)


def test_an_instance_cannot_be_changed(instance):
    name, array = next(pair for pair in vars(instance).items() if isinstance(pair[1], np.ndarray))
    with pytest.raises(ValueError, match="read-only"):
        array[...] = 0
    with pytest.raises(AttributeError):
        setattr(instance, name, 0)


def test_a_stack_scores_as_its_decisions_do(family, instance):
    space = family.space(instance)
    choices = space.decode(varied_genes(space, np.random.default_rng(0), 12))
    costs, violations = family.score_stack(instance, choices)
    for row in range(12):
        decision = family.complete(instance, row_of(choices, row))
        score = evaluate(instance, decision)
        assert costs[row] == pytest.approx(np.inf if score.cost is None else score.cost, rel=1e-9)
        assert score.allowed == (violations[row] <= 1e-6 and score.cost is not None)
        assert score.cost == family.objective.cost_of(score.objective)
        again = family.complete(instance, family.choices_of(instance, decision))
        assert evaluate(instance, again).cost == pytest.approx(score.cost, rel=1e-9)


def test_the_optimum_is_proven_and_no_method_beats_it(family, instance, tmp_path):
    best = solve(instance, gap=1e-3)
    assert best.status == "optimal" and best.bound <= best.cost
    assert best.objective == family.objective.value_of(best.cost) == best.score.objective
    best.save(tmp_path / "best.json")
    assert evaluate(instance, load_decision(instance, tmp_path / "best.json")).cost == best.cost
    for name, own in {"ga": {"patience": 30}, "local-search": {}, "random": {}}.items():
        found = solve(instance, name, **own)
        assert found.decision == solve(instance, name, **own).decision
        assert not found.score.allowed or found.cost >= best.bound - 1e-6 * abs(best.bound)
        if name == "ga":
            assert found.score.allowed and found.cost <= best.cost + 0.02 * abs(best.cost)


def test_a_malformed_decision_is_bad_input(instance):
    decision = solve(instance, "random").decision.to_dict()
    for name, value in decision.items():
        for wrong in ("text", np.full(np.shape(value), -7), np.zeros((2, *np.shape(value), 7))):
            with pytest.raises(InputError, match=name):
                evaluate(instance, decision | {name: wrong})


def test_the_model_agrees_with_the_evaluator(family, settings):
    found = verify(family, quick=True, **settings)
    assert found, str(found)
    if family.has_model:
        assert all(int(re.search(r"on (\d+) fixed", line)[1]) > 0 for line in found.checks)
