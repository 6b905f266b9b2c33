"""What a study file may hold, and what rows it gives."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from conftest import CASES, program
from offgap.comparisons import compare, summarise
from offgap.comparisons.runner import load_study
from offgap.formulations import InputError, evaluate, generate, load
from offgap.learners import train
from offgap.solvers import solve
from studying import TINY, run

pytestmark = pytest.mark.usefixtures("workspace")


def test_sweeps_give_every_combination_on_the_instances_of_generate():
    instances = TINY | {"devices": {"sweep": [2, 3]}, "batch_sizes": [0, 50, 100], "seed": 5}
    methods = [{"name": "ga", "generations": {"sweep": [0, 2]}}, {"name": "local"}]
    runs = run({"seeds": 2, "instances": instances, "methods": methods}, jobs=0)
    assert len(runs) == 2 * 2 * (2 * 2 + 1) and runs["instance"].nunique() == 4
    assert runs["method.generations"].dropna().unique().tolist() == [0, 2]
    for row in runs[runs["method"] == "local"].itertuples():
        settings = {"cells": 2, "slots": 3, "batch_sizes": [0, 50, 100], "devices": row.devices}
        instance = generate("joint", seed=int(row.instance[-1]), **settings)
        assert row.cost == solve(instance, "local").cost
        assert row.optimum_low <= solve(instance, gap=1e-7).cost <= row.optimum_high * (1 + 1e-7)


def test_tuning_instances_are_not_test_instances():
    def fingerprints(**more):
        cases = load_study({"instances": TINY | more, "methods": ["local"]}).instances
        return {case.instance.fingerprint for case in cases}

    assert len(fingerprints() | fingerprints(purpose="tuning")) == 4


def test_files_can_be_swept_and_paths_count_from_the_study(workspace):
    for name in ("a/x.json", "b/x.json"):
        generate("partial", devices=3, seed=ord(name[0])).save(workspace / "sub" / name)
    instances = {"files": ["*/x.json"], "time_weight": {"sweep": [0.1, 0.9]}}
    Path("sub/s.toml").write_text(tomli_w.dumps({"instances": instances, "methods": ["greedy"]}))
    runs = run("sub/s.toml", jobs=0)
    assert runs["instance"].nunique() == 4
    assert runs["cost"][1] == solve(load("sub/a/x.json").replace(time_weight=0.9), "greedy").cost


def test_learners_train_for_each_point_and_seed_and_agents_load():
    settings = {"devices": 3, "cells": 1}
    for seed in range(2):
        train("ddpg-plus", steps=256, seed=seed, validation=2, **settings).save(f"a{seed}.agent")
    methods = [{"name": "ddpg-plus", "steps": 256, "validation": 2}, {"agent": ["a*.agent"]}]
    instances = {"family": "partial", "count": 2, **settings}
    runs = run({"seeds": 2, "instances": instances, "methods": methods}, "out")
    trained, loaded = (group["cost"].tolist() for _, group in runs.groupby("method", sort=False))
    assert trained == loaded and len(set(trained)) == 4
    assert (runs["training_seconds"] > runs["seconds"]).all()
    assert len(list(Path("out/agents").glob("*.safetensors"))) == 2


def test_a_policy_is_causal_and_starts_afresh_on_each_instance():
    study = {"seeds": 2, "instances": TINY, "methods": [{"policy": "mine.py:load"}]}
    both, second = run(study), run(study | {"instances": TINY | {"seed": 1, "count": 1}})
    assert set(both["sees"]) == {"all devices, past and present"} and both["cost"].nunique() == 4
    assert both["cost"][2:].tolist() == second["cost"].tolist()


def test_training_time_is_shown_only_where_it_is_stated():
    Path("timed.py").write_text(
        "import mine\nfrom offgap.learners import env_policy\n"
        "def load(point, seed): return env_policy(mine.load(point, seed), training_seconds=7)"
    )
    stated = {"policy": "mine.py:load", "label": "stated", "training_seconds": 90}
    methods = [{"policy": "mine.py:load"}, stated, {"policy": "timed.py:load"}]
    runs = run({"instances": TINY | {"count": 1}, "methods": methods}, jobs=0)
    assert runs["allowed"].all() and runs["training_seconds"].fillna(-1).tolist() == [-1, 90, 7]


def test_each_way_to_fail_gives_rows_with_the_reason_and_the_study_goes_on():
    reasons = {
        "raises": "KeyError: 'no such thing' (mine.py, line",
        "exits": "SystemExit",
        "hangs": "ran past its time limit",
        "crashes": "its process crashed",
        "reads": "EOFError",
        "writes_array": "read-only",
        "forces_key": "changed its instance",
        "writes_meta": "changed its instance",
        "malformed": "place has the shape",
        "returns_nothing": "returned None",
    }
    Path("broken.py").write_text("import not_installed")
    methods = [*(f"mine.py:{name}" for name in reasons), "broken.py:f", "mine.py:idle", "local"]
    study = {"time_limit": 0.5, "instances": TINY | {"count": 1}, "methods": methods}
    runs = run(study, jobs=2).set_index("method")
    for name, reason in reasons.items():
        assert reason in runs.loc[f"mine.py:{name}", "reason"]
    assert "not_installed" in runs.loc["broken.py:f", "reason"]
    assert runs["status"].tolist() == ["failed"] * 11 + ["feasible"] * 2
    table = summarise(runs.reset_index())
    assert table["failed"].tolist() == [0] * 2 + [1] * 11 and table["gap_low"][2:].isna().all()


def test_functions_from_the_caller_run_here_or_in_workers():
    instance, seen = generate("joint", devices=3, slots=3), []

    def closure(instance, seed, batch):
        seen.append(seed)
        return {"place": np.zeros((3, 3)), "batch": np.full((3, 3), batch + 10 * seed)}

    here = compare(instance, [(closure, {"batch": 10})], seeds=2)
    away = compare(instance, [(closure, {"batch": 10})], seeds=2, jobs=1)
    assert seen == [0, 1] and here["cost"].tolist() == away["cost"].tolist()
    with pytest.warns(UserWarning, match="failed in 1 runs: ZeroDivisionError"):
        assert compare(instance, [lambda instance: 1 / 0])["status"].tolist() == ["failed"]


def test_decisions_go_to_octave_and_back(offgap):
    instances = TINY | {"slots": {"sweep": [1, 4]}}
    study = {"instances": instances, "methods": [{"decisions": "matlab/"}]}
    Path("s.toml").write_text(tomli_w.dumps(study))
    offgap("instances", "s.toml", "-o", "instances")
    examples = Path(__file__).parent.parent / "examples"
    call = ["--path", examples, "--eval", "decide('instances', 'matlab')"]
    subprocess.run([program("octave"), "--no-gui", "--norc", *call], check=True)
    runs = run("s.toml")
    for row in runs.itertuples():
        instance = load(f"instances/{row.instance}.json")
        t, i = np.indices((instance.slots, 3))
        rule = {"place": instance.cell_gain.argmax(2) + 1, "batch": 100 * ((t + i + 2) % 3 == 0)}
        assert row.cost == evaluate(instance, rule).cost
        assert row.seconds == json.loads(Path(f"matlab/{row.instance}.json").read_text())["seconds"]
    first, second = sorted(Path("matlab").iterdir())[:2]
    first.replace(second)
    reasons = run("s.toml")["reason"]
    assert "No such file" in reasons[0] and "another instance's" in reasons[1]


def test_instances_never_replaces_a_file_of_the_user(offgap):
    Path("s.toml").write_text(tomli_w.dumps({"instances": {"files": ["a.json"]}}))
    Path("a.json").write_text(text := (CASES / "joint-tiny.json").read_text())
    assert "not from a study" in offgap("instances", "s.toml", "-o", ".", code=2).stderr
    assert Path("a.json").read_text() == text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 3}, "unknown key 'seed'; did you mean 'seeds'"),
        ({"seeds": 0}, "seeds is 0"),
        ({"instances": TINY | {"cont": 3}}, "did you mean 'count'"),
        ({"instances": TINY | {"count": 10**8}}, "above the limit"),
        ({"instances": TINY | {"devices": [2, 3]}}, "devices has the shape 2"),
        ({"instances": TINY | {"devices": {"sweep": [2, 2]}}}, "twice"),
        ({"instances": TINY | {"devices": {"sweep": 2}}}, "write { sweep"),
        ({"instances": {"files": ["none.json"]}}, "there is no file"),
        ({"instances": {"set": "shared"}}, "did you mean 'shared-1'"),
        ({"instances": {"set": "paper-1", "devices": 5}}, "the set has [3, 6, 12, 24]"),
        ({"measures": ["time"]}, "joint has no measure 'time'; use one of: objective, cost"),
        ({"measures": ["late"], "instances": {"family": "partial"}}, "no measure 'late'"),
        ({"methods": [{"policy": "mine.py:load", "training_seconds": -1}]}, "training_seconds"),
        ({"reference": {"gaps": 1}}, "did you mean 'gap'"),
        ({"twin": {"error": 0.1}}, "partial family"),
        ({"methods": []}, "add a [[methods]]"),
        ({"methods": ["gready"]}, "did you mean 'greedy'"),
        ({"methods": ["slsqp"]}, "a method for partial"),
        ({"methods": ["ddpg-plus"]}, "a learner for partial"),
        ({"methods": [{"name": "ga", "populaton": 5}]}, "did you mean 'population'"),
        ({"methods": [{"name": "ga", "twin": False}]}, "needs a [twin]"),
        ({"methods": [{"policy": "mine.py:load", "decisions": "."}]}, "exactly one of"),
        ({"methods": ["other.py:f"]}, "other.py: No such file"),
        ({"methods": ["mine.py"]}, "FILE.py:FUNCTION"),
        ({"methods": ["mine.py:idel"]}, "has no function 'idel'"),
        ({"methods": [{"decisions": "none"}]}, "there is no folder"),
        (
            {"instances": {"files": [str(CASES / "joint-tiny.json")]}, "methods": ["jofo"]},
            "train_on",
        ),
    ],
)
def test_a_bad_study_is_refused_with_its_cause(changes, message):
    with pytest.raises(InputError) as refusal:
        run({"instances": TINY, "methods": ["local"]} | changes)
    assert message in str(refusal.value)
