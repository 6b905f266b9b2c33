"""Damaged folders, and those of release 0.2.0. Never remake those: users hold their like."""

import json
import shutil
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
import safetensors.numpy
from offgap.comparisons.runner import load_study, open_runner
from offgap.comparisons.studies.reuse.released import TRAINED_DIFFERENTLY_NOW
from offgap.comparisons.studies.tasks.solving import SolveTask
from offgap.comparisons.studies.tasks.training import TrainTask
from offgap.formulations import InputError
from studying import TINY, calls, noting_tasks, run

pytestmark = pytest.mark.usefixtures("workspace")
STORED = Path(__file__).parent / "stored"
LEARNER = {"name": "ddpg-plus", "steps": 64, "validation": 1, "hidden": [4]}
SMALL = {"instances": {"family": "partial", "devices": 3, "count": 1}, "methods": [LEARNER]}


def execute(folder, query, *values):
    with closing(sqlite3.connect(f"{folder}/study.sqlite")) as database, database:
        return database.execute(query, values).fetchall()


def test_an_old_folder_keeps_its_records_and_agents_and_solves_again(monkeypatch):
    shutil.copytree(STORED / "study", "old")
    before, performed = execute("old", "SELECT * FROM records"), noting_tasks(monkeypatch)
    runs, stored = run("old/study.toml", "old", jobs=0), pd.read_csv("old/runs.csv")
    assert [type(task) for task in performed] == [SolveTask] * 3
    for column in ("cost", "optimum_low", "training_seconds"):
        expected = pytest.approx(stored[column].tolist(), rel=1e-4, nan_ok=True)
        assert runs[column].tolist() == expected
    assert set(before) < set(execute("old", "SELECT * FROM records"))


def test_an_old_run_of_a_function_stays_if_its_key_covered_all_that_it_can_read():
    shutil.copytree(STORED / "study-of-methods", ".", dirs_exist_ok=True)
    # As if an older evaluator had given other costs.
    execute(".", "UPDATE records SET record = json_set(record, '$.cost', 1e-3)")
    # The last digit of a drawn gain depends on NumPy and the CPU, so take the very same instances.
    study = tomllib.loads(Path("methods.toml").read_text())
    study["instances"] = {"files": ["joint-printed-0.json", "joint-printed-1.json"]}
    runs, stored = run(study, ".", jobs=0), pd.read_csv("runs.csv")[:12]
    is_reused = (runs["seconds"] - stored["seconds"]).abs() < 1e-14
    assert set(runs["method"][is_reused]) == {"plain.py:decide", "listed"} and not calls()
    users = runs["method"] != "ga"
    assert runs["cost"][users].tolist() == pytest.approx(stored["cost"][users].tolist())
    assert runs["training_seconds"].isna().all()


@pytest.mark.parametrize("family", ["joint", "partial"])
def test_old_agents_are_reused_only_while_their_learners_train_alike(family):
    """If a learner is meant to train differently, add it to TRAINED_DIFFERENTLY_NOW."""

    def agents(folder):
        with open_runner(folder, 0) as runner:
            (done,) = runner.run([load_study(f"old/{family}.toml")], report=False)
        return {
            each.spec.label: done.store.agent_file(each.plan.agent_key) for each in done.finished
        }

    shutil.copytree(STORED / "study-of-methods", "old")
    released = set(Path("old/agents").iterdir())
    old, new = agents("old"), agents("new")
    for name, file in old.items():
        assert (file in released) == (name not in TRAINED_DIFFERENTLY_NOW)
        weights = safetensors.numpy.load_file(new[name])
        for layer, values in safetensors.numpy.load_file(file).items():
            assert weights[layer] == pytest.approx(values, abs=1e-4), name


@pytest.mark.parametrize(
    "change",
    [
        "record = substr(record, 1, 40)",
        "record = '[]'",
        "record = NULL",
        "record = CAST(x'ff80' AS TEXT)",
        "record = json_remove(record, '$.score.allowed', '$.inputs[0]', '$.sees')",
        "record = json_remove(record, '$.seconds', '$.checksum', '$.is_random')",
        "decision = '{'",
    ],
)
def test_a_damaged_record_is_kept_and_its_work_is_done_again(change, caplog):
    study = {"instances": TINY, "methods": ["local", "mine.py:idle"]}
    costs = run(study, "out", 0)["cost"].tolist()
    execute("out", f"UPDATE records SET {change}")
    assert run(study, "out", 0)["cost"].tolist() == costs and "damaged" in caplog.text
    assert len(execute("out", "SELECT key FROM records WHERE key LIKE 'damaged %'")) >= 7


@pytest.mark.parametrize(
    "damage", ["DROP TABLE records", "DROP TABLE about", "ALTER TABLE records DROP decision", 5000]
)
def test_a_damaged_database_is_refused_and_left_as_it_is(damage):
    study, file = {"instances": TINY, "methods": ["local"]}, Path("out/study.sqlite")
    run(study, "out", 0)
    if isinstance(damage, str):
        execute("out", damage)
    else:
        file.write_bytes(file.read_bytes()[:damage])
    before = file.read_bytes()
    with pytest.raises(InputError, match=r"study\.sqlite is damaged"):
        run(study, "out", 0)
    assert file.read_bytes() == before


def test_a_damaged_agent_or_checkpoint_is_kept_and_trained_again(monkeypatch):
    costs, performed = run(SMALL, "out", 0)["cost"].tolist(), noting_tasks(monkeypatch)
    (agent,) = Path("out/agents").iterdir()
    agent.write_bytes(damaged := agent.read_bytes()[:-1] + b"\x01")
    about = {"format": "offgap-checkpoint/1", "about": json.dumps({})}
    safetensors.numpy.save_file({}, agent.with_suffix(".checkpoint"), about)
    assert run(SMALL, "out", 0)["cost"].tolist() == costs and type(performed[0]) is TrainTask
    kept = [file.read_bytes() for file in Path("out/agents").glob("*.damaged")]
    assert len(kept) == 2 and damaged in kept


def test_a_truncated_agent_of_an_old_folder_is_trained_again():
    shutil.copytree(STORED / "study", "old")
    (agent,) = Path("old/agents").iterdir()
    agent.write_bytes(agent.read_bytes()[:-10])
    assert run("old/study.toml", "old", 0)["allowed"].all()
