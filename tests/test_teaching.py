import itertools
import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyomo.environ as pyo
import pytest
from conftest import CASES, compile_latex
from gymnasium.spaces import Box
from offgap.comparisons import explain
from offgap.comparisons.plots import plot_decision, plot_decisions, save_figure
from offgap.formulations import build_model, evaluate, generate, load
from offgap.formulations.algebra import expanded
from offgap.formulations.describing import describe
from offgap.formulations.joint.evaluator import simulate
from offgap.solvers import solve, solve_model

CROWDED = generate(
    "joint", "congested", devices=4, cells=2, slots=3, macro_pool_hz=2e7, cell_pool_hz=1e7
)
ACCURACY = {"sigma": 3, "varpi": 2, "target": 0.1, "max_iterations": 3}
MODELS = [
    *((CROWDED, form) for form in ("minlp", "bigm", "tight")),
    (generate("partial", devices=3, problem="p1", accuracy=ACCURACY), None),
    (generate("partial", devices=3), None),
]


@pytest.mark.parametrize(("instance", "form"), MODELS)
def test_every_part_of_a_model_is_named_and_its_rows_are_the_real_ones(instance, form):
    model, rng = build_model(instance, form), np.random.default_rng(0)
    sections = describe(model).sections
    assert all(each.symbol and each.equation and each.meaning for each in sections["Variables"])
    assert all(each.equation and not each.symbol for each in sections["Constraints"])
    assert sum(each.count for each in sections["Constraints"]) == model.nconstraints()
    for variable in model.component_data_objects(pyo.Var):
        variable.set_value(rng.uniform(), skip_validation=True)
    for body in (model.cost, *(row.body for row in model.component_data_objects(pyo.Constraint))):
        terms = (
            weight * math.prod(model.component(name)[index].value for name, index in factors)
            for factors, weight in expanded(body).items()
        )
        assert sum(terms) == pytest.approx(pyo.value(body), abs=1e-9)


def test_a_users_own_rows_are_described_too():
    model = build_model(generate("partial", devices=2))
    model.mine = pyo.Constraint(expr=2 * model.cpu[1] + pyo.exp(model.band[1]) <= 3, doc="<b> [J]")
    assert "2 cpu[1] + exp(band[1]) <= 3" in str(describe(model))
    assert "&lt;b&gt;" in describe(model)._repr_html_()


@pytest.mark.parametrize("name", ["joint-tiny-pools", "partial-p1-3"])
def test_the_latex_compiles(offgap, tmp_path, name):
    (tmp_path / "a.tex").write_text(offgap("explain", CASES / f"{name}.json", "--latex").stdout)
    text = compile_latex(tmp_path / "a.tex")
    assert "Constraints" in text and "Server CPU" in text


def test_the_words_name_what_binds_and_what_more_is_worth():
    instance = load(CASES / "partial-tight-round-3.json").replace(round_limit_s=1.6)
    _, binds, worth = map(" ".join, explain(instance).findings.values())
    assert "round limit (21a) binds" in binds
    faster = instance.replace(cell_hz=1.05 * instance.cell_hz)
    saving = solve(instance, gap=1e-7).cost - solve(faster, gap=1e-7).cost
    assert f"Server CPU: it saves {saving:.3g}" in worth
    assert "(21a) does not bind" in str(explain(load(CASES / "partial-p3-3.json")))
    assert (
        "infeasible"
        in explain(load(CASES / "partial-infeasible-3.json")).findings["The optimum"][0]
    )


@pytest.mark.parametrize("form", ["minlp", "bigm", "tight"])
def test_a_changed_model_has_the_optimum_of_trying_everything(form):
    """A battery for device 1, and the fewest offloaded tasks in place of our cost."""
    instance = load(CASES / "joint-tiny.json").replace(window_samples=0)
    places = itertools.product(
        *(np.flatnonzero(each) for each in instance.reachable.reshape(4, -1))
    )
    batches = list(itertools.product(instance.batch_sizes, repeat=4))
    options = [np.reshape(each, (2, 2, 2)) for each in itertools.product(places, batches)]
    options = [o for o in options if evaluate(instance, {"place": o[0], "batch": o[1]}).feasible]
    drains = np.array([simulate(instance, *each).energy[:, 0].sum() for each in options])
    battery = 1.001 * np.quantile(drains, 0.2)
    fewest = min(
        (each[0] > 0).sum() for each, d in zip(options, drains, strict=True) if d <= battery
    )

    m = build_model(instance, form, strict=True)
    m.battery = pyo.Constraint(
        expr=sum(m.task_energy[t, 1] + m.training_energy[t, 1] for t in m.slots) <= battery
    )
    m.cost.deactivate()
    m.offloaded = pyo.Objective(expr=sum(m.u[t, i, j] for t, i, j in m.choices if j))
    found = solve_model(m)
    assert (found.objective, found.bound) == pytest.approx(
        (fewest, fewest)
    ) and found.score.feasible
    assert found.cost == evaluate(instance, found.decision).cost != found.objective


def test_a_timeline_ends_where_the_evaluator_says(tmp_path):
    instance = generate("partial")
    result = solve(instance, "equal-shares")
    figure = plot_decision(instance, result)
    timeline = next(axes for axes in figure.axes if axes.get_xlabel() == "time (s)")
    ends = [path.vertices[:, 0].max() for bars in timeline.collections for path in bars.get_paths()]
    assert max(ends) == pytest.approx(result.score.time_s) and "device" in timeline.get_title(
        "left"
    )
    save_figure(figure, tmp_path / "a.svg")


@pytest.mark.parametrize("name", ["joint-overloaded-6x5", "partial-infeasible-3"])
def test_solve_draws_where_there_is_a_decision(offgap, tmp_path, name):
    done = offgap("solve", CASES / f"{name}.json", "--plot", "a.png", "--json")
    assert (
        (tmp_path / "a.png").exists()
        == ("no decision to draw" not in done.stderr)
        == ("joint" in name)
    )


def _links_model(data):
    m = pyo.ConcreteModel()
    m.links = pyo.Set(initialize=["near_$", "far"])
    m.send = pyo.Var(m.links, range(2), bounds=(0, 1))

    @m.Block(m.links)
    def link(block, name):
        block.load = pyo.Var()
        block.total = pyo.Constraint(expr=block.load == m.send[name, 0] + m.send[name, 1])
        block.room = pyo.Constraint(expr=(0, block.load, data.room[m.links.ord(name) - 1]))

    m.rate = pyo.Objective(expr=sum(pyo.log(1 + x) for x in m.send.values()), sense=pyo.maximize)
    return m


LINKS = SimpleNamespace(
    SENSE="max",
    LABELS={"objective": "rate [nat/s]"},
    generate=lambda rng: {"room": [1.0, 3.0]},
    decisions=lambda data: {"send": Box(0, 1, (2, 2))},
    evaluate=lambda data, decision: {
        "objective": np.log1p(decision["send"]).sum(),
        "violation": decision["send"].sum(axis=1) - data.room,
    },
    model=_links_model,
)


def test_a_users_model_with_blocks_is_explained_in_its_own_sign(tmp_path):
    """The first link is full at 0.5 + 0.5, and the second is held by the limits of `send`."""
    lesson = explain(generate(LINKS))
    optimum, binds = map(" ".join, lesson.findings.values())
    assert f"The optimal rate is {2 * math.log(1.5 * 2):.4f}" in optimum and "more than" in optimum
    assert "link[*].room: 1 of 2 bind, namely link[near_$].room" in binds
    assert "2 at the upper" in binds and "maximise log(1 + send[near_$,0])" in str(lesson)
    (tmp_path / "a.tex").write_text(lesson.latex())
    assert "link[*].total" in compile_latex(tmp_path / "a.tex")


def test_a_family_without_a_model_is_explained_and_drawn_by_its_own_function():
    instance = generate(Path(__file__).parent / "families" / "knapsack.py", N=5)
    lesson = explain(instance)
    assert "has no model" in str(lesson) and "has no model" in lesson._repr_html_()
    (axes,) = plot_decision(instance, lesson.optimum).axes
    assert axes.collections[0].get_offsets()[:, 0].tolist() == instance.sizes.tolist()


def test_any_decision_has_a_picture():
    given = {"low": {"send": np.eye(2) / 2}, "high": {"send": np.eye(2)}}
    low, high, _ = plot_decisions(generate(LINKS), given).axes
    assert low.images[0].get_array().tolist() == [[0.5, 0], [0, 0.5]]
    assert f"rate {2 * math.log(2):.5g} nat/s" in high.get_title("left")


def test_a_variants_lesson_has_its_limits_and_not_its_bases_cost():
    battery = Path(__file__).parents[1] / "examples" / "families" / "battery.py"
    instance = generate(battery, devices=2, cells=1, slots=2, slot_energy_j=0.08)
    lesson = explain(instance)
    assert f"is {solve(instance).objective:.5f}"[:-1] in lesson.findings["The optimum"][0]
    assert lesson.findings["What binds"][0].startswith("battery:") and "It pays" not in str(lesson)
