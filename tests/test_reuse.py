"""A stored run is reused exactly while all that it depended on is unchanged."""

import importlib
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import distributed
import numpy as np
import pytest
import safetensors.numpy
from offgap.comparisons.studies.reuse import versions
from offgap.formulations import evaluate, generate
from offgap.formulations.families import find_family
from offgap.solvers.settings import GaSettings
from studying import TINY, calls, noting_tasks, run

pytestmark = pytest.mark.usefixtures("workspace")

HEAD = """
import functools, importlib, json, os, sqlite3, subprocess, sys
from pathlib import Path
import numpy as np
HERE = Path(__file__).parent

def decide(instance):
    with open("calls.log", "a") as log:
        print("called", file=log)
    return {"place": [[0] * 3] * 3, "batch": [[int(batch())] * 3] * 3}
"""
STUDY = {"instances": TINY, "methods": ["top.py:decide"]}


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(str(text))


def true_costs(batch):
    instances = [generate("joint", devices=3, cells=2, slots=3, seed=seed) for seed in range(2)]
    decision = {"place": np.zeros((3, 3)), "batch": np.full((3, 3), batch)}
    return [evaluate(instance, decision).cost for instance in instances]


def costs_and_calls(study=STUDY, jobs=0, **options):
    before, runs = len(calls()), run(study, "out", jobs, **options)
    assert runs["reason"].isna().all(), runs["reason"].tolist()
    return runs["cost"].tolist(), len(calls()) - before


def module(batch):
    write("lib/helper.py", f"BATCH = {batch}")


def text(batch):
    write("data/batch.txt", batch)


def tensors(batch):
    write("data/settings.json", '{"weights": "w0.safetensors"}')
    safetensors.numpy.save_file({"batch": np.array(batch)}, "data/w0.safetensors")


def database(batch):
    Path("b.db").unlink(missing_ok=True)
    with closing(sqlite3.connect("b.db")) as connection:
        connection.execute(f"PRAGMA user_version = {batch}")


def optional(name, contents=""):
    return lambda batch: (
        write(name, contents) if batch == 20 else Path(name).unlink(missing_ok=True)
    )


def listed(batch):
    Path("data").mkdir(exist_ok=True)
    optional("data/second")(batch)


LIB = "sys.path.insert(0, str(HERE / 'lib'))\n"
NATIVE = "from safetensors.numpy import load_file\ndef batch(): return load_file({})['batch']"
DEPENDENCIES = {
    "sys.path": (LIB + "import helper\ndef batch(): return helper.BATCH", module),
    "importlib": (LIB + "def batch(): return importlib.import_module('hel' + 'per').BATCH", module),
    "star": ("from lib.helper import *\ndef batch(): return BATCH", module),
    "at import": ("B = (HERE / 'data/batch.txt').read_text()\ndef batch(): return B", text),
    "cached": ("@functools.cache\ndef batch(): return np.loadtxt('data/batch.txt')", text),
    "for update": ("def batch():\n with open('data/batch.txt', 'r+') as f: return f.read()", text),
    "native": (NATIVE.format("HERE / 'data' / f'w{0}.safetensors'"), tensors),
    "native, named in a file": (
        NATIVE.format(
            "HERE / 'data' / json.loads(Path('data/settings.json').read_text())['weights']"
        ),
        tensors,
    ),
    "native, listed": (NATIVE.format("max(Path('data').glob('w*'))"), tensors),
    "sqlite": (
        "def batch(): return sqlite3.connect('b.db').execute('PRAGMA user_version').fetchone()[0]",
        database,
    ),
    "program": (
        "def batch(): return subprocess.check_output([sys.executable, '-S', 'b.py'])",
        lambda batch: write("b.py", f"print({batch})"),
    ),
    "absent": ("def batch(): return 20 if (HERE / 'flag').exists() else 10", optional("flag")),
    "absent module": (
        LIB + "try: from local import B\nexcept ImportError: B = 10\ndef batch(): return B",
        optional("lib/local.py", "B = 20"),
    ),
    "listing": ("def batch(): return 10 + 10 * len(os.listdir('data'))", listed),
}


@pytest.mark.parametrize(("name", "jobs"), [*((name, 0) for name in DEPENDENCIES), ("cached", 1)])
def test_a_run_is_repeated_exactly_when_what_it_used_has_changed(name, jobs):
    code, prepare = DEPENDENCIES[name]
    write("top.py", HEAD + code)
    for batch, expected_calls in [(10, 2), (10, 0), (20, 2), (10, 0)]:
        prepare(batch)
        assert costs_and_calls(jobs=jobs) == (true_costs(batch), expected_calls)


def test_an_environment_variable_is_an_input(monkeypatch):
    write("top.py", HEAD + "def batch(): return os.environ['MY_BATCH']")
    for batch, expected_calls in [(10, 2), (10, 0), (20, 2)]:
        monkeypatch.setenv("MY_BATCH", str(batch))
        assert costs_and_calls() == (true_costs(batch), expected_calls)


def test_inputs_are_recorded_on_a_cluster():
    write("top.py", HEAD + DEPENDENCIES["cached"][0])
    options = {"processes": False, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, protocol="tcp", **options
    ) as cluster:
        for batch, expected_calls in [(10, 2), (10, 0), (20, 2)]:
            text(batch)
            found = costs_and_calls(scheduler=cluster.scheduler_address)
            assert found == (true_costs(batch), expected_calls)


def test_what_a_method_writes_is_no_input():
    code = """
import tempfile, uuid
from safetensors.numpy import save_file
BEST = HERE / "best.safetensors"
count = int(Path("count").read_text()) if Path("count").exists() else 0
def batch():
    Path("count").write_text(str(count + 1))
    os.makedirs("dumps", exist_ok=True)
    Path("dumps", f"{len(os.listdir('dumps'))}-{len(os.listdir())}").write_text("x")
    save_file({"x": np.random.rand(1)}, "last.safetensors")
    save_file({"x": np.random.rand(1)}, BEST)
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "b.npy"), 10)
        return np.load(Path(folder, "b.npy"))
"""
    for edit in ("", "# The outputs are there from the start."):
        write("top.py", HEAD + code + edit)
        assert [costs_and_calls()[1] for _ in range(2)] == [2, 0]


def test_a_copied_project_is_checked_against_its_own_files(monkeypatch):
    code = "def batch(): return (HERE.parent / 'data' / 'batch.txt').read_text()"
    write("first/code/top.py", HEAD + code)
    write("first/data/batch.txt", 10)
    study = STUDY | {"methods": ["code/top.py:decide"]}
    monkeypatch.chdir("first")
    costs_and_calls(study)
    shutil.copytree(".", "../second")
    monkeypatch.chdir("../second")
    assert costs_and_calls(study) == (true_costs(10), 0)
    text(20)
    assert costs_and_calls(study) == (true_costs(20), 2)


@pytest.fixture
def imported(monkeypatch):
    """Imports a module of the working folder, for this test alone."""
    monkeypatch.syspath_prepend(Path.cwd())
    yield importlib.import_module
    for name in ("top", "helper"):
        sys.modules.pop(name, None)


IN_MEMORY = """
import helper, threading
LOCK = threading.Lock()
class Rule:
    EXTRA = 0
    def batch(self): return helper.base() + self.EXTRA + {}
def batch():
    with LOCK: return Rule().batch()
"""


@pytest.mark.parametrize("jobs", [0, 1])
def test_the_code_in_memory_is_what_runs_and_what_is_keyed(imported, jobs):
    def costs():
        return costs_and_calls(STUDY | {"methods": [top.decide]}, jobs)

    write("helper.py", "BATCH = 10\ndef base(): return BATCH")
    write("top.py", HEAD + IN_MEMORY.format("0"))
    top = imported("top")
    assert [costs(), costs()] == [(true_costs(10), 2), (true_costs(10), 0)]
    write("top.py", HEAD + IN_MEMORY.format("10"))
    assert costs()[0] == true_costs(10)
    importlib.reload(top)
    assert costs() == (true_costs(20), 2)
    top.helper.BATCH, top.Rule.EXTRA = 20, 10
    assert costs() == (true_costs(40), 2)


def test_a_cache_in_memory_hides_no_file(imported):
    write("top.py", HEAD + DEPENDENCIES["cached"][0])
    study = STUDY | {"methods": [imported("top").decide]}
    for batch, expected_calls in [(10, 2), (10, 0), (20, 2)]:
        text(batch)
        assert costs_and_calls(study) == (true_costs(batch), expected_calls)


def test_a_script_reuses_its_runs_in_another_process():
    script = """
from offgap.comparisons.runner import load_study, open_runner
class Rule:
    names = {"a", "b", "c", "d"}
def batch(): return 10 * len(Rule.names)
with open_runner("out", 0) as runner:
    runner.run([load_study({"instances": %r, "methods": [decide]})], report=False)
"""
    write("script.py", HEAD + script % TINY)
    for _ in range(2):
        subprocess.run([sys.executable, "script.py"], check=True)
    assert len(calls()) == 2


def test_a_new_default_of_a_built_in_method_is_a_new_method(monkeypatch):
    performed = noting_tasks(monkeypatch)

    def count(**settings):
        performed.clear()
        run(STUDY | {"methods": [{"name": "ga", "generations": 1} | settings]}, "out", 0)
        return len(performed)

    assert [count(), count(population=100)] == [4, 0]
    dump = GaSettings.model_dump
    monkeypatch.setattr(GaSettings, "model_dump", lambda *a, **k: dump(*a, **k) | {"patience": 1})
    assert count() == 2


def test_each_version_follows_its_own_code(monkeypatch, workspace):
    def changed_by(file, addition="\nCHANGED = 1\n"):
        found = []
        for text in ("", addition):
            with (workspace / "copy" / file).open("a") as source:
                source.write(text)
            forget()
            found.append({name: version() for name, version in kinds.items()})
        return {name for name in kinds if found[0][name] != found[1][name]}

    def forget():
        for each in vars(versions).values():
            if hasattr(each, "cache_clear"):
                each.cache_clear()

    kinds = {
        "solving": versions.solving_version,
        "agent": versions.agent_version,
        "training": lambda: versions.training_version("partial.ddpg", find_family("partial")),
    }
    for layer in ("formulations", "solvers", "learners"):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(versions.PACKAGE / layer, workspace / "copy" / layer, ignore=ignored)
    monkeypatch.setattr(versions, "PACKAGE", workspace / "copy")
    try:
        assert changed_by("solvers/joint/exact.py") == {"solving", "agent"}
        assert changed_by("learners/joint/dqn_plus.py") == {"agent"}
        assert changed_by("learners/networks.py", "# a remark\n") == {"agent"}
        assert changed_by("learners/networks.py") == {"agent", "training"}
        assert changed_by("formulations/partial/evaluator.py") == set(kinds)
    finally:
        forget()
