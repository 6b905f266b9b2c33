"""`verify` on planted mistakes, and on correct models that are written in unusual ways."""

from pathlib import Path

import pytest
from offgap.formulations import evaluate
from offgap.solvers import verify

ROOT = Path(__file__).parent.parent
FILES = {
    file.stem: file.read_text(encoding="utf-8")
    for file in [*ROOT.glob("examples/families/*.py"), *ROOT.glob("tests/families/*.py")]
}
WORK = "m.serving[i] * m.cpu[i] >= data.cycles[i] / data.server_hz * m.offload[i] ** 2"


def with_big_m(size):
    return (
        f"m.serving[i] >= data.cycles[i] / data.server_hz / m.cpu[i] - {size} * (1 - m.offload[i])"
    )


def edited(folder, name, old, new):
    assert old in FILES[name]
    (folder / "mine.py").write_text(FILES[name].replace(old, new), encoding="utf-8")
    return folder / "mine.py"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        pytest.param("server", "sent + sum(", "sent - sum(", id="wrong sign"),
        pytest.param("uplink", "sense=pyo.maximize, ", "", id="wrong sense"),
        pytest.param("uplink", "_limit <= 1", "_limit <= 1e9", id="missing constraint"),
        pytest.param("uplink", "_limit <= 1", "_limit <= 0.99", id="slightly tight constraint"),
        pytest.param("uplink", "_limit <= 1", "_limit <= 1.01", id="slightly loose constraint"),
        pytest.param("server", "values()) <= 1", "values()) <= 9", id="missing sum of shares"),
        pytest.param("uplink", "(0, data.max_power_w)", "(0, 0.1)", id="bound too small"),
        pytest.param("server", WORK, with_big_m(0.5), id="big-M too small"),
        pytest.param("server", "sending[i] * m", "sending[i - 1] * m", id="shifted index"),
        pytest.param("servers", "data.load[i, j - 1]", "data.load[i, j - 2]", id="shifted column"),
        pytest.param("servers", "(places[1:])", "(places[1:-1])", id="last constraint missing"),
        pytest.param("server", "domain=pyo.Binary", "bounds=(0, 1)", id="not an integer"),
    ],
)
def test_a_planted_mistake_is_found_with_both_values(name, old, new, tmp_path):
    found = verify(edited(tmp_path, name, old, new), quick=True)
    assert not found
    example = found.counterexample
    score = evaluate(example.instance, example.decision)
    assert example.verdicts["evaluator"] != example.verdicts["model"]
    assert (f"{score.objective:.9g}" if score.allowed else "not allowed") in str(found)
    assert all(key in str(found) for key in example.decision.to_dict())


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("knapsack", "sizes = rng.", "sizes = np.random.default_rng().", "two different instances"),
        ("knapsack", "@ data.h,", "@ data.h + np.random.rand(),", "two different scores"),
        (
            "knapsack",
            "evaluate_batch = evaluate",
            "evaluate_batch = lambda data, d: d['offload'] @ data.h",
            "in a batch",
        ),
        (
            "server",
            "def model(data):",
            "def complete(data, d):\n    return {'cpu': d['offload'] / max(d['offload'].sum(), 1)}"
            "\ndef no_model(data):",
            "complete does not give the best",
        ),
    ],
)
def test_a_mistake_outside_the_model_is_found(name, old, new, words, tmp_path):
    assert words in str(verify(edited(tmp_path, name, old, new), quick=True).counterexample)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        pytest.param(
            "server",
            "    m.one_cpu =",
            "    m.only = pyo.Constraint(m.devices, rule=lambda m, i: m.cpu[i] <= m.offload[i])\n"
            "    m.one_cpu =",
            id="no share without offloading",
        ),
        pytest.param(
            "server",
            "m.cpu = pyo.Var(m.devices, bounds=(0, 1)",
            "m.cpu = pyo.Var(m.devices, bounds=(1e-7, 1)",
            id="shares kept away from zero",
        ),
        pytest.param(
            "uplink",
            'sense=pyo.maximize, doc="weighted rate [Mbit/s]")\n    def rate(m):\n        nats = (',
            ")\n    def rate(m):\n        nats = (-",
            id="minimises the negative",
        ),
    ],
)
def test_a_correct_model_passes(name, old, new, tmp_path):
    found = verify(edited(tmp_path, name, old, new), quick=True, devices=6)
    assert found, str(found)


def test_the_command_exits_with_1_and_shows_the_counterexample(offgap, tmp_path):
    file = edited(tmp_path, "servers", "<= data.capacity[j - 1]", "<= 1000")
    printed = offgap("verify", file, code=1).stdout
    assert "place" in printed and "not allowed" in printed and "allowed, objective" in printed
    assert "No disagreement" in offgap("verify", ROOT / "tests/families/knapsack.py").stdout
