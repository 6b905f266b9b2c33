"""Studies on a user's family: from a file, a notebook or a package, through to the report."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import distributed
import numpy as np
import pandas as pd
import pytest
from offgap.comparisons import compare, summarise
from offgap.comparisons.plots import plot_gaps, plot_sweep
from offgap.comparisons.studies.tasks.verifying import VerifyTask
from offgap.formulations import InputError, generate, load
from offgap.solvers import solve
from studying import noting_tasks, run

pytestmark = pytest.mark.usefixtures("workspace")
EXAMPLES = Path(__file__).parents[1] / "examples" / "families"
KNAPSACK = Path(__file__).parent / "families" / "knapsack.py"

# The optimum chooses nothing, and costs offset().
TOY = """
import functools, json
from pathlib import Path
import numpy as np
from gymnasium.spaces import MultiBinary
HERE = Path(globals().get("__file__", "toy.py")).parent

def generate(rng, n=3): return {"weight": rng.uniform(1, 2, n)}
def decisions(data): return {"pick": MultiBinary(len(data.weight))}
def evaluate(data, decision): return offset() + decision["pick"] @ data.weight
def everything(data): return {"pick": np.ones(len(data.weight), int)}
METHODS = {"everything": everything}
"""


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def toy_study(family="toy.py", methods=("everything",), **settings):
    return {"instances": {"family": family, "count": 1} | settings, "methods": list(methods)}


def notebook(code):
    """A namespace whose functions are in no module that a worker could import."""
    exec(code, cells := {"__name__": "__main__"})
    return cells, SimpleNamespace(**{k: v for k, v in cells.items() if k != "__name__"})


def page(folder="out"):
    return Path(folder, "report.html").read_text(encoding="utf-8")


def test_a_family_file_runs_through_workers_with_every_kind_of_method(offgap, workspace):
    write("project/server.py", (EXAMPLES / "server.py").read_text())
    write(
        "project/mine.py",
        "import numpy as np\n"
        "from offgap.learners import make_env\n"
        "def local(data): return {'offload': 0 * data.bits, 'cpu': 0 * data.bits}\n"
        "def load(point, seed):\n"
        "    space = make_env(**point).action_space\n"
        "    space.seed(seed)\n"
        "    return lambda seen: space.sample()\n",
    )
    write(
        "project/study.toml",
        'measures = ["delay_s"]\n'
        '[instances]\nfamily = "server.py"\nDevices = { sweep = [3, 4] }\ncount = 1\n'
        '[[methods]]\nname = "mine.py:local"\n'
        '[[methods]]\npolicy = "mine.py:load"\n'
        '[[methods]]\nname = "ddpg"\nsteps = 10\nvalidation = 1\n'
        '[[methods]]\ndecisions = "made"\n',
    )
    offgap("instances", "project/study.toml", "-o", "instances")
    (workspace / "project/made").mkdir()
    for file in Path("instances").iterdir():
        solve(load(file, family="project/server.py")).save(f"project/made/{file.name}")
    printed = offgap("compare", "project/study.toml", "-o", "out").stdout
    runs = pd.read_csv("out/runs.csv")
    assert runs["reason"].isna().all(), runs["reason"].tolist()
    assert runs["devices"].tolist() == [3] * 4 + [4] * 4
    assert runs.query("method == 'made'")["gap_high"].max() < 1e-3
    assert "weighted delay and energy" in printed and "Mean delay (s) against devices" in page()
    record = Path("out/record.json").read_text()
    assert str(workspace) not in page() + record
    (agent, _) = json.loads(record)["studies"][0]["agents"]

    files = {"family": "project/server.py", "files": ["instances/*3-0.json"]}
    again = run({"instances": files, "methods": [{"agent": f"out/{agent}"}]}, jobs=0)
    assert again["cost"][0] == pytest.approx(runs.query("method == 'ddpg'")["cost"].iloc[0])


def test_a_maximised_family_from_a_notebook_is_shown_in_its_own_sign():
    _, uplink = notebook((EXAMPLES / "uplink.py").read_text())

    def quiet(data):
        return {"power": np.full(data.weight.shape, 0.01)}

    runs = compare(toy_study(uplink, [quiet, "exact"], devices={"sweep": [2, 3]}), output="out")
    own, best = (
        runs[runs["method"] == name]["objective"].to_numpy() for name in ("quiet", "exact")
    )
    assert (own > 0).all() and (runs["cost"] == -runs["objective"]).all()
    assert runs["gap_low"][::2].tolist() == pytest.approx(list(1 - own / best))
    assert summarise(runs).index.tolist() == ["exact", "quiet"] and "below the optimum" in page()
    axes = plot_sweep(pd.read_csv("out/runs.csv"), "devices")
    assert axes.get_ylabel() == "weighted rate (Mbit/s)"
    assert axes.lines[0].get_ydata() == pytest.approx(best)


def test_a_variant_runs_on_dask_and_its_gap_is_not_split():
    shutil.copy(EXAMPLES / "battery.py", "battery.py")
    study = toy_study("battery.py", ["greedy", "local"], devices=3, cells=2, slots=2)
    options = {"processes": False, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, protocol="tcp", **options
    ) as cluster:
        runs = compare(
            study | {"measures": ["delay"]}, output="out", scheduler=cluster.scheduler_address
        )
    optimum = solve(generate("battery.py", devices=3, cells=2, slots=2)).cost
    assert runs["optimum_high"].tolist() == pytest.approx([optimum] * 2, rel=1e-4)
    assert "late" in summarise(runs) and "gap_energy" not in summarise(runs)
    assert "mean delay of a task (s)" in page() and "by penalty" not in page()


def test_without_a_bound_everything_says_best_known():
    instances = {"family": str(KNAPSACK), "n": {"sweep": [6, 40]}, "count": 1}
    study = {"instances": instances, "reference": {"time_limit": 0.5}, "methods": ["by-ratio"]}
    runs = compare(study, output="out", jobs=0)
    assert runs["N"].tolist() == [6, 40] and runs["gap_high"].isna().tolist() == [False, True]
    assert runs["gap_low"].tolist() == pytest.approx(list(1 - runs["cost"] / runs["optimum_high"]))
    for file in "report.html runs.csv tables/summary.csv tables/summary.tex".split():
        assert "best known" in Path("out", file).read_text(encoding="utf-8")
    assert str(KNAPSACK.parent) not in page() + Path("out/record.json").read_text()
    axes = plot_sweep(runs, "N", "gap")
    assert axes.get_xlabel() == "number of tasks" and np.isfinite(axes.lines[1].get_ydata()).all()
    assert "best known" in plot_gaps(pd.read_csv("out/runs.csv")).get_xlabel()


@pytest.mark.parametrize("offset", [-10, -1, 0, 2])
def test_a_worse_method_has_a_larger_gap_whatever_the_optimums_sign(offset):
    _, toy = notebook(f"{TOY}def offset(): return {offset}")
    instance = generate(toy)
    runs = compare(instance, ["everything", "exact"])
    excess = instance.weight.sum() / (abs(offset) or 1)
    assert runs["gap_low"].tolist() == runs["gap_high"].tolist() == pytest.approx([excess, 0])
    assert ("gap_kind" in runs) == (offset == 0)
    assert summarise(runs).index.tolist() == ["exact", "everything"]


def test_a_familys_names_never_overwrite_a_column():
    write(
        "toy.py",
        TOY + "def generate(rng, method=1, x=2): return {'weight': np.ones(x) * method}\n"
        "def evaluate(data, decision):\n"
        "    names = 'seconds low x y gap'.split()\n"
        "    return {'objective': 1 + decision['pick'] @ data.weight} | dict.fromkeys(names, 70)",
    )
    study = toy_study(method={"sweep": [1, 2]}) | {"measures": ["seconds", "x"]}
    runs = run(study, jobs=0)
    assert runs["method"].tolist() == ["everything"] * 2 and runs["x"].tolist() == [2, 2]
    assert runs["setting.method"].tolist() == [1, 2] and runs["optimum_low"].tolist() == [1, 1]
    for measure in ("seconds", "low", "x", "y"):
        assert plot_sweep(runs, "method", measure).lines[1].get_ydata().tolist() == [70, 70]
    with pytest.raises(InputError, match="toy has no measure 'z'"):
        run(study | {"measures": ["z"]}, jobs=0)


def test_a_wrong_model_stops_the_study_before_any_run(monkeypatch):
    write("uplink.py", (EXAMPLES / "uplink.py").read_text().replace("np.log(2)", "np.log(3)"))
    performed = noting_tasks(monkeypatch)
    with pytest.raises(InputError, match=r"(?s)failed its check.*power"):
        run(toy_study("uplink.py", ["random"], devices=2), jobs=0)
    assert [type(task) for task in performed] == [VerifyTask]


def test_a_family_that_fails_only_in_a_worker_is_refused_with_its_line():
    write("toy.py", "import sys\nassert 'pytest' in sys.modules, 'not here'\n" + TOY)
    with pytest.raises(InputError, match=r"toy.py, line 2.*not here"):
        run(toy_study())


WAYS_TO_DEPEND = {
    "its own file": ("toy.py", TOY + "def offset(): return ", ""),
    "a module": ("helper.py", "VALUE = ", "import helper\ndef offset(): return helper.VALUE"),
    "a module imported late": (
        "helper.py",
        "VALUE = ",
        "def offset(): return __import__('helper').VALUE",
    ),
    "a file read at once": (
        "a.json",
        "",
        "VALUE = json.loads((HERE / 'a.json').read_text())\ndef offset(): return VALUE",
    ),
    "a file read once, when it is needed": (
        "a.json",
        "",
        "@functools.cache\ndef offset(): return json.loads((HERE / 'a.json').read_text())",
    ),
}


@pytest.mark.parametrize("way", WAYS_TO_DEPEND)
def test_runs_are_reused_exactly_while_the_family_is_unchanged(way, monkeypatch):
    file, start, code = WAYS_TO_DEPEND[way]
    write("project/toy.py", f"{TOY}{code}")
    study, performed = (
        toy_study("project/toy.py", ["everything", "random"]),
        noting_tasks(monkeypatch),
    )
    for offset, is_new in [(1, True), (1, False), (2, True), (1, False)]:
        write(f"project/{file}", f"{start}{offset}")
        performed.clear()
        runs = run(study, "out", jobs=0)
        assert runs["optimum_high"].tolist() == [offset] * 2
        assert runs["cost"][0] - offset == pytest.approx(runs["gap_low"][0] * offset)
        assert len(performed) == (4 if is_new else 0)


def test_an_edit_in_a_notebook_is_never_answered_with_old_runs(monkeypatch):
    cells, toy = notebook(f"{TOY}VALUE = 1\ndef offset(): return VALUE")
    performed = noting_tasks(monkeypatch)
    edits = [("", 1), ("VALUE = 2", 2), ("def offset(): return 3 * VALUE", 6)]
    for edit, optimum in edits:
        exec(edit, cells)
        assert run(toy_study(toy), "out", jobs=0)["optimum_high"][0] == optimum
    performed.clear()
    run(toy_study(toy), "out", jobs=0)
    assert not performed


def test_an_agent_is_trained_again_after_a_data_file_changes(monkeypatch):
    write("toy.py", f"{TOY}def offset(): return json.loads((HERE / 'a.json').read_text())")
    study = toy_study(methods=[{"name": "dqn", "steps": 5, "validation": 1}])
    performed, trainings = noting_tasks(monkeypatch), []
    for offset in "112":
        write("a.json", offset)
        assert run(study, "out", jobs=0)["allowed"].all()
        trainings.append(sum(type(task).__name__ == "TrainTask" for task in performed))
    assert trainings == [1, 1, 2]


def test_an_installed_family_is_found_by_its_name_and_keyed_by_its_files():
    write("site-packages/toys-1.dist-info/METADATA", "Name: toys\nVersion: 1\n")
    write("site-packages/toys-1.dist-info/entry_points.txt", "[offgap.families]\ntoy = toys.a\n")
    write("site-packages/toys/__init__.py", "")
    write("site-packages/toys/a.py", f"{TOY}from .b import offset")
    program = (
        "import sys; sys.path.append('site-packages'); from offgap.comparisons.runner import *\n"
        "with open_runner('out', 1) as runner:\n"
        f"    (done,) = runner.run([load_study({toy_study('toy')})], report=False)\n"
        "print(done.runs.optimum_high[0])"
    )
    for offset in (1, 22):
        write("site-packages/toys/b.py", f"def offset(): return {offset}")
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        assert done.stdout.strip() == str(float(offset)), done.stderr
