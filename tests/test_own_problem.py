"""A problem from a user's own file: its instances, decisions, errors and optima."""

import itertools
import json
import pickle
import shutil
import sys
import types
from pathlib import Path

import numpy as np
import pyomo.environ as pyo
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from offgap.formulations import InputError, Shares, evaluate, from_dict, generate, load
from offgap.learners import train
from offgap.solvers import BrokenBoundError, solve
from offgap.solvers.budget import Budget

ROOT = Path(__file__).parent.parent
SERVER, UPLINK = (ROOT / "examples" / "families" / f"{name}.py" for name in ("server", "uplink"))
KNAPSACK = ROOT / "tests" / "families" / "knapsack.py"


def problem(**functions):
    """A family as a notebook would build it. By default, choose the negative numbers."""
    usual = {
        "generate": lambda rng, n=4: {"value": rng.uniform(-1, 1, n)},
        "decisions": lambda data: {"x": MultiBinary(len(data.value))},
        "evaluate": lambda data, decision: data.value @ decision["x"],
    }
    return types.SimpleNamespace(**usual | functions)


def linear_model(data, offset=0.0, factor=1.0):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(len(data.value)), domain=pyo.Binary)
    m.cost = pyo.Objective(expr=factor * (sum(data.value[i] * m.x[i] for i in m.x) + offset))
    return m


def server_optimum(data):
    """Every set of senders, with the shares in proportion to the root of the work."""
    local = data.cycles / data.device_hz + 0.5 * 1e-27 * data.device_hz**2 * data.cycles
    sending = data.bits / data.rate_bps * (1 + 0.5 * data.power_w)
    x = np.array(list(itertools.product([0, 1], repeat=len(local))))
    return (x @ sending + (1 - x) @ local + (x @ np.sqrt(data.cycles / data.server_hz)) ** 2).min()


def uplink_optimum(data):
    """Water filling, with the level found by bisection."""
    low, high = 1e-9, 1e9
    for _ in range(200):
        level = np.sqrt(low * high)
        power = (level * data.weight / data.leak - 1 / data.snr_per_w).clip(0, data.max_power_w)
        low, high = (low, level) if data.leak @ power > data.interference_limit else (level, high)
    return data.weight @ np.log2(1 + data.snr_per_w * power)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("family", "oracle"), [(SERVER, server_optimum), (UPLINK, uplink_optimum)])
def test_exact_brackets_the_true_optimum_and_the_ga_finds_it(family, oracle, seed):
    instance = generate(family, seed=seed)
    optimum, best = oracle(instance), solve(instance)
    low, high = sorted([best.objective, best.objective_bound])
    assert best.status == "optimal" and low - 1e-7 <= optimum <= high + 1e-7
    assert best.score.violation <= 1e-10
    assert solve(instance, "ga", patience=10).objective == pytest.approx(optimum, rel=1e-3)
    assert solve(instance, "pyomo").objective == pytest.approx(optimum, rel=2e-4)


@pytest.mark.parametrize("factor", [1e-12, 1, 1e12])
@pytest.mark.parametrize("optimum", [-3.0, 0.0, 2.0])
def test_the_optimum_may_be_negative_or_zero_at_any_scale(optimum, factor):
    def offset(data):
        return optimum - data.value.clip(None, 0).sum()

    family = problem(
        evaluate=lambda data, decision: factor * (data.value @ decision["x"] + offset(data)),
        model=lambda data: linear_model(data, offset(data), factor),
    )
    for method in ("exact", "pyomo", "enumerate"):
        result = solve(generate(family, n=6), method)
        assert result.status == "optimal" and result.bound <= result.cost
        assert result.cost == pytest.approx(optimum * factor, abs=1e-12 * factor)


def test_without_a_model_exact_enumerates_or_says_that_it_has_no_proof():
    small, large = generate(KNAPSACK, N=8), generate(KNAPSACK, N=40)
    x = np.array(list(itertools.product([0, 1], repeat=8)))
    assert solve(small).objective == pytest.approx((x @ small.h)[x @ small.sizes <= small.H].max())
    assert (solve(small).status, solve(small).details) == ("optimal", {"decisions": 256})
    unproven = solve(large)
    assert (unproven.status, unproven.bound) == ("feasible", None)
    assert "no model" in unproven.details["no_proof"]
    assert unproven.objective >= solve(large, "by-ratio").objective
    assert solve(small.replace(H=-1)).status == "infeasible"


def test_every_kind_of_space_is_enumerated_within_its_limits():
    family = problem(
        decisions=lambda data: {
            "a": MultiDiscrete([[2, 3]], start=[[1, -1]]),
            "b": Discrete(3, start=5),
            "c": Box(-1, 2, (1,), np.int64),
        },
        evaluate=lambda data, d: d["a"][0, 0] - d["a"][0, 1] + d["b"] - d["c"][0],
    )
    for method in ("enumerate", "ga", "local-search"):
        best = solve(generate(family), method)
        assert best.decision.to_dict() == {"a": [[1, 1]], "b": 5, "c": [2]}


def test_local_search_is_coordinate_descent_on_binary_decisions():
    coupling = np.random.default_rng(0).normal(size=(12, 12))
    family = problem(evaluate=lambda data, decision: decision["x"] @ coupling @ decision["x"])
    instance = generate(family, n=12)
    for seed in range(5):
        x = solve(instance, "random", seed=seed).decision["x"]
        while True:
            best = min((x ^ flip for flip in np.eye(12, dtype=int)), key=lambda y: y @ coupling @ y)
            if best @ coupling @ best >= x @ coupling @ x:
                break
            x = best
        assert solve(instance, "local-search", seed=seed).decision["x"].tolist() == x.tolist()


def test_a_function_complete_turns_a_mixed_problem_into_a_binary_one(tmp_path):
    (tmp_path / "inner.py").write_text(
        SERVER.read_text(encoding="utf-8").replace("def model(", "def no_model(")
        + "\ndef complete(data, decision):\n"
        "    weights = decision['offload'] * np.sqrt(data.cycles)\n"
        "    return {'cpu': weights / max(weights.sum(), 1)}\n",
        encoding="utf-8",
    )
    instance = generate(tmp_path / "inner.py", devices=7)
    best = solve(instance)
    assert best.status == "optimal" and best.cost == pytest.approx(server_optimum(instance))
    assert evaluate(instance, {"offload": best.decision["offload"]}).cost == best.cost


def test_a_solution_at_which_the_formula_is_undefined_is_moved_inside(tmp_path):
    """The model gives a local device no CPU, and this evaluator then works out 0 / 0."""
    text = SERVER.read_text(encoding="utf-8").replace(
        "np.where(is_sent, sending + serving, data.cycles / data.device_hz)",
        "is_sent * (sending + serving) + ~is_sent * data.cycles / data.device_hz",
    )
    (tmp_path / "product.py").write_text(text, encoding="utf-8")
    instance = generate(tmp_path / "product.py", devices=6, server_hz=2e9)
    best = solve(instance, "pyomo")
    assert best.status == "optimal" and best.cost == pytest.approx(server_optimum(instance), 2e-4)


def test_a_model_that_overcharges_never_gives_a_false_optimum():
    family = problem(model=lambda data: linear_model(data, offset=1.0))
    with pytest.raises(BrokenBoundError, match=r"disagree.*offgap verify"):
        solve(generate(family))
    loose = problem(model=lambda data: linear_model(data, offset=-1.0))
    assert solve(generate(loose)).status == "feasible"


def test_a_tolerance_buys_nothing():
    instance = generate(SERVER, devices=2)
    exact, above = ({"offload": [1, 1], "cpu": [share, 0.5]} for share in (0.5, 0.5 + 9e-7))
    assert sum(solve(instance, lambda _: above).decision["cpu"]) <= 1 + 1e-15
    assert evaluate(instance, above).cost == pytest.approx(evaluate(instance, exact).cost, 1e-6)
    tiny = problem(
        decisions=lambda data: {"x": Box(0, 1e-5, (2,))},
        evaluate=lambda data, d: {"objective": -d["x"].sum(), "violation": d["x"].sum() - 1e-6},
    )
    assert solve(generate(tiny), "ga", patience=10).cost == pytest.approx(-1e-6, rel=1e-3)


@pytest.mark.parametrize(
    ("decision", "message"),
    [
        ({"offload": [0, 2], "cpu": [0, 1]}, r"offload\[1\] is 2, but must be an integer from 0"),
        ({"offload": [0.5, 1], "cpu": [0, 1]}, r"offload\[0\] is 0.5"),
        ({"offload": [1, 1], "cpu": [0.6, 0.6]}, "cpu sums to 1.2"),
        ({"offload": [1, 1], "cpu": [np.nan, 0.6]}, "infinite or NaN"),
        ({"offload": [1, 1]}, "missing decision key: add cpu"),
        ({"offload": [1, 1], "cpus": [0, 0]}, "did you mean 'cpu'"),
    ],
)
def test_a_decision_outside_its_space_is_refused(decision, message):
    with pytest.raises(InputError, match=message):
        evaluate(generate(SERVER, devices=2), decision)


def test_settings_are_keywords_keys_presets_or_distributions():
    assert generate(KNAPSACK, "tight", n=5) == generate(KNAPSACK, N=5, room=0.2)
    assert generate(SERVER, device_hz=2e9).device_hz.tolist() == [2e9] * 10
    drawn = [generate(SERVER, seed=n, devices={"choice": [3, 5]}) for n in range(8)]
    assert {len(each.bits) for each in drawn} == {3, 5}
    with pytest.raises(InputError, match="did you mean 'devices'"):
        generate(SERVER, device=3)


def test_a_file_as_people_save_it_gives_the_same_instance():
    """Keys in capitals, whole numbers without a point, and one number for an array."""
    instance = generate(SERVER, devices=3, device_hz=3e9)
    keys = {key.upper(): value for key, value in instance.to_dict().items() if key != "meta"}
    typed = from_dict(keys | {"DEVICE_HZ": 3_000_000_000, "SERVER_HZ": 10**10}, family=SERVER)
    assert typed == instance and typed.device_hz.dtype == float
    with pytest.raises(InputError, match="did you mean 'cycles'"):
        from_dict(keys | {"cycle": 1}, family=SERVER)
    both = generate(KNAPSACK)
    assert from_dict(both.to_dict(), family=KNAPSACK).H == both.H != both.h[0]


def test_loading_an_instance_never_runs_the_code_that_it_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("trap.py").write_text("open('ran', 'w')")
    for name in ("trap", "trap.py"):
        Path("a.json").write_text(json.dumps({"format": "offgap-instance/1", "family": name}))
        with pytest.raises(InputError, match="--family FILE"):
            load("a.json")
    with pytest.raises(InputError, match="not of 'server'"):
        load("a.json", family=SERVER)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sending = data.bits /", "sending = data.bitz /", "in evaluate: .*did you mean 'bits'"),
        ('is_sent = decision["offload"] == 1', "is_sent = 1 / 0", "in evaluate: ZeroDivisionError"),
        ("bits = rng.uniform(", "bits = rng.unform(", "in generate: AttributeError"),
        ("m.cpu.values()) <= 1", "m.cpu.value()) <= 1", "in model: AttributeError"),
        ("m.cpu[i] >= data", "m.cpu[i + 1] >= data", "in work: KeyError"),
        ("import numpy as np", "import numpy as", "SyntaxError"),
        ("import numpy as np", "import nunpy", "ModuleNotFoundError"),
    ],
)
def test_an_error_in_the_users_code_points_to_its_line(old, new, message, tmp_path):
    text = SERVER.read_text(encoding="utf-8")
    line = text[: text.index(old)].count("\n") + 1
    (tmp_path / "mine.py").write_text(text.replace(old, new, 1), encoding="utf-8")
    with pytest.raises(InputError, match=f"mine.py, line {line}[,:] .*{message}"):
        solve(generate(tmp_path / "mine.py", devices=3))


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ({"evaluate": None}, r"no function evaluate\(data, decision\)"),
        ({"SENSE": "maximum"}, "did you mean 'max'"),
        ({"generate": lambda rng: [1]}, "return a dict"),
        ({"generate": lambda rng: {"value": [1j]}}, "complex"),
        ({"generate": lambda rng: {"value": [np.inf]}}, "infinite"),
        ({"generate": lambda rng: {"save": 1}}, "another name"),
        ({"decisions": lambda data: {"x": 4}}, "use MultiBinary"),
        ({"decisions": lambda data: {"x": Box(0, np.inf, (4,))}}, "finite low and high"),
        ({"decisions": lambda data: {"x": Shares(0)}}, "Shares needs"),
        ({"evaluate": lambda data, decision: None}, "return one number"),
        ({"evaluate": lambda data, decision: {"cost": 1}}, "'objective'"),
        ({"evaluate": lambda data, decision: data.value}, "return one number"),
        ({"evaluate": lambda data, d: {"objective": 1, "v": data.value}}, "'v' is not one number"),
        ({"evaluate": lambda data, d: d["x"].sum() / d["x"].sum()}, r"NaN for .*\[0, 0, 0, 0\]"),
        ({"model": lambda data: None}, "return a Pyomo ConcreteModel"),
        ({"model": lambda data: pyo.ConcreteModel()}, "0 active objectives"),
        ({"model": lambda data: linear_model(data.replace(value=[1]))}, "'x' has 1 entries"),
    ],
)
def test_a_mistake_in_the_form_of_a_family_is_named(functions, message):
    with pytest.raises(InputError, match=message):
        solve(generate(problem(**functions)))


def test_an_edited_file_is_read_again_and_earlier_instances_keep_their_code(tmp_path):
    file = Path(shutil.copy(KNAPSACK, tmp_path / "mine.py"))
    before, decision = generate(file), {"offload": np.eye(10)[0]}
    file.write_text(file.read_text().replace("@ data.h,", "@ data.h * 2,"))
    kept = pickle.loads(pickle.dumps(before))
    assert evaluate(generate(file), decision).cost == 2 * evaluate(kept, decision).cost


def test_an_installed_package_registers_a_name(tmp_path, monkeypatch):
    shutil.copy(KNAPSACK, tmp_path / "their_module.py")
    (info := tmp_path / "theirs-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[offgap.families]\nrucksack = their_module\n")
    monkeypatch.syspath_prepend(tmp_path)
    generate("rucksack").save(tmp_path / "a.json")
    assert solve(load(tmp_path / "a.json")).status == "optimal"
    del sys.modules["their_module"]


def test_the_commands_show_the_objective_in_its_own_sign_and_unit(offgap):
    offgap("generate", UPLINK, "--set", "devices=3", "-o", "a.json")
    printed = offgap("solve", "a.json", "--family", UPLINK, "-o", "best.json").stdout
    checked = offgap("check", "a.json", "best.json", "--family", UPLINK).stdout
    optimum = uplink_optimum(generate(UPLINK, devices=3))
    for text in (printed, checked):
        name, value, unit = next(s for s in text.splitlines() if "rate" in s).rsplit(maxsplit=2)
        assert (name, unit) == ("weighted rate", "Mbit/s")
        assert float(value) == pytest.approx(optimum, rel=1e-4)
    assert "--family" in offgap("solve", "a.json", code=2).stderr
    offgap("export", "a.json", "--family", UPLINK, "-o", "model.nl")


@pytest.mark.parametrize("method", ["ga", "local-search", "exact"])
def test_a_slow_evaluator_does_not_carry_a_search_past_its_limit(method, monkeypatch):
    """Each evaluation takes one second on a clock of the test's own."""
    calls = []
    monkeypatch.setattr(Budget, "elapsed", property(lambda budget: len(calls)))
    instance = generate(problem(evaluate=lambda data, decision: calls.append(1) or 1.0), n=40)
    assert solve(instance, method, time_limit=5).stopped_by == "time_limit"
    assert len(calls) <= 6


def test_a_setting_that_the_learner_has_too_goes_to_the_problem():
    family = problem(generate=lambda rng, batch_size=4: {"value": rng.uniform(-1, 1, batch_size)})
    agent = train("droo", family=family, steps=0, batch_size=3, **{"method.batch_size": 16})
    assert (agent.training.instances["batch_size"], agent.policy.settings.batch_size) == (3, 16)
