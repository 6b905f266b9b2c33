"""`offgap dataset` and `make_dataset`."""

import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import program
from offgap.cli.datasets import dataset
from offgap.comparisons import make_dataset
from offgap.comparisons.datasets import labelling
from offgap.formulations import InputError, evaluate, generate
from offgap.solvers import solve
from scipy.io import loadmat, savemat

FAMILIES = Path(__file__).parent / "families"
GAINS = np.random.default_rng(0).exponential(4e-6, (12, 4))
# Its data has the names of our own arrays, and it is infeasible if `status` is above 2.
PICKING = """
import numpy as np
from gymnasium.spaces import MultiBinary

def generate(rng, items=2):
    return {"cost": rng.uniform(1, 2, items), "status": int(rng.integers(1, 4)), "file": 1.0}

def decisions(data):
    return {"bound": MultiBinary(len(data.cost))}

def evaluate(data, decision):
    short = max(data.status - decision["bound"].sum(), 0)
    return {"objective": data.cost @ decision["bound"], "violation": short}
"""


def label(source, columns=(), family="wireless", **settings):
    output = source.with_name("out.npz")
    dataset(family, None, settings, source, list(columns), output, {"jobs": 0})
    return np.load(output)


def test_rows_hold_instances_with_their_optima():
    data = make_dataset("wireless", count=20, devices=5, jobs=0)
    assert data["optimal"].all() and set(data["status"]) == {"optimal"}
    assert (data["objective"] == -data["cost"]).all() and (data["bound"] <= data["cost"]).all()
    for row in range(20):
        instance = generate("wireless", gain=data["gain"][row])
        decision = {name: data[name][row] for name in ("offload", "harvest", "send")}
        assert evaluate(instance, decision).cost == data["cost"][row]
        assert solve(instance, "enumerate").cost == pytest.approx(data["cost"][row], rel=1e-9)


def test_only_the_purpose_test_draws_test_instances_and_two_seeds_share_no_row():
    def gains(**options):
        return set(make_dataset("wireless", count=5, jobs=0, **options)["gain"][:, 0])

    assert gains(purpose="test", seed=2) == {
        generate("wireless", seed=n).gain[0] for n in range(2, 7)
    }
    sets = [gains(), gains(seed=1), gains(purpose="validation"), gains(purpose="test")]
    assert len(set.union(*sets)) == 20


@pytest.mark.parametrize(
    ("family", "settings", "key"),
    [
        ("joint", {"devices": 2, "cells": 1, "slots": 2}, "place"),
        ("partial", {"devices": 2, "cells": 1}, "band"),
        (FAMILIES / "fair_rates.py", {"devices": 2}, "least_bps"),
    ],
)
def test_a_data_set_of_any_family_can_be_labelled_again(family, settings, key, tmp_path):
    file = tmp_path / "a.mat"
    data = make_dataset(family, count=2, seed=1, output=file, jobs=0, **settings)
    again = label(file, family=family, **settings)
    assert data["optimal"].all() and again[key].shape == data[key].shape
    assert again["cost"] == pytest.approx(data["cost"], rel=1e-9)


def test_workers_label_a_users_family_and_matlab_reads_the_file(offgap, tmp_path):
    (tmp_path / "picking.py").write_text(PICKING)
    log = offgap("dataset", "picking.py", "--count", 30, "-o", "a.mat").stderr
    data = make_dataset(tmp_path / "picking.py", count=30, jobs=0, output=tmp_path / "a.npz")
    is_infeasible = data["data_status"] > 2
    assert f"{is_infeasible.sum()} infeasible" in log and is_infeasible.any()
    assert (data["optimal"] == ~is_infeasible).all()
    assert (np.isnan(data["decision_bound"]).all(axis=1) == is_infeasible).all()
    assert (np.isnan(data["cost"]) == is_infeasible).all()
    assert np.load(tmp_path / "a.npz")["file"].tolist() == [1] * 30
    np.testing.assert_array_equal(loadmat(tmp_path / "a.mat")["cost"].ravel(), data["cost"])
    script = (
        "d = load('a.mat'); assert(isequal(strcmp(cellstr(d.status), 'optimal'), d.optimal));"
        "disp(sum(sum(d.data_cost(d.optimal, :) .* d.decision_bound(d.optimal, :))))"
    )
    command = [program("octave"), "--no-gui", "--eval", script]
    shown = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout
    assert float(shown) == pytest.approx(np.nansum(data["cost"]), rel=1e-4)


def test_a_row_without_a_proof_is_marked():
    data = make_dataset("wireless", count=2, time_limit=0, jobs=0)
    assert not data["optimal"].any() and data["status"].tolist() == ["feasible"] * 2
    assert np.isnan(data["bound"]).all()


def test_own_rows_give_the_sizes_and_one_row_holds_for_all(tmp_path):
    power = np.linspace(1, 3, 12)
    savemat(tmp_path / "a.mat", {"h": GAINS, "w": [2, 1, 1, 3], "P": power})
    data = label(tmp_path / "a.mat", ["GAIN=h", "weight=w", "power_w=P"], overhead=2)
    for row in range(12):
        keys = {"gain": GAINS[row], "weight": [2, 1, 1, 3], "power_w": power[row], "overhead": 2}
        assert data["cost"][row] == solve(generate("wireless", **keys)).cost


def test_a_setting_for_each_device_needs_no_number_of_devices():
    data = make_dataset("wireless", rows={"gain": GAINS}, weight=[4, 3, 2, 1], jobs=0)
    assert data["weight"].tolist() == [[4, 3, 2, 1]] * 12 and (data["gain"] == GAINS).all()


def with_entry(value):
    gains = GAINS.copy()
    gains[6, 1] = value
    return gains


@pytest.mark.parametrize(
    ("array", "settings", "message"),
    [
        (GAINS.T, {}, "transpose"),
        (GAINS.T, {"devices": 4}, "transpose"),
        (GAINS[:, :1], {}, "transpose"),
        (GAINS, {"devices": 5}, "must be rows × 5"),
        (GAINS, {"gain": 1e-6}, "both"),
        (with_entry(np.nan), {}, "row 7 holds NaN"),
        (with_entry(-60), {}, "row 7: gain at device 2 is -60.*not dB"),
        (GAINS * 1j, {}, "complex"),
        (np.zeros((0, 4)), {}, "array of numbers"),
        ({"field": GAINS}, {}, "array of numbers"),
    ],
)
def test_faulty_rows_are_bad_input(array, settings, message, tmp_path):
    savemat(tmp_path / "a.mat", {"input_h": array})
    with pytest.raises(InputError, match=message):
        label(tmp_path / "a.mat", ["gain=input_h"], **settings)
    assert not (tmp_path / "out.npz").exists()


def test_faulty_files_are_bad_input_and_nothing_is_unpickled(tmp_path):
    savemat(tmp_path / "a.mat", {"input_h": GAINS})
    np.savez(tmp_path / "objects.npz", gain=np.array([{}], object))
    (tmp_path / "hdf.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400))
    (tmp_path / "text.mat").write_text("# Created by Octave\n# name: gain\n" * 9)
    (tmp_path / "cut.npz").write_bytes((tmp_path / "objects.npz").read_bytes()[:50])
    for name, columns, message in [
        ("a.mat", ["gain=inputh"], "did you mean 'input_h'"),
        ("a.mat", ["gian=input_h"], "did you mean 'gain'"),
        ("a.mat", ["input_h"], "KEY=ARRAY"),
        ("a.mat", [], "It has: input_h"),
        ("objects.npz", [], "arrays of numbers"),
        ("hdf.mat", [], r"v7\.3.*'-v7'"),
        ("text.mat", [], "'-v7'"),
        ("cut.npz", [], "cannot be read"),
        ("missing.mat", [], "No such file"),
    ]:
        with pytest.raises(InputError, match=message):
            label(tmp_path / name, columns)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "how many"),
        ({"count": 0}, "count is 0"),
        ({"count": 10**7}, "limit is 2 GB"),
        ({"count": 1, "output": "a.csv"}, ".npz or a .mat"),
        ({"count": 1, "purpose": "tset"}, "did you mean 'test'"),
        ({"count": 13, "rows": {"gain": GAINS}}, "only 12 rows"),
    ],
)
def test_a_faulty_request_is_refused_before_any_work(options, message):
    with pytest.raises(InputError, match=message):
        make_dataset("wireless", **options)


def test_a_stop_keeps_the_finished_rows_and_the_old_file(tmp_path, monkeypatch):
    solved, file = [], tmp_path / "a.npz"

    def counting(instance, **options):
        solved.append(instance)
        if len(solved) in (8, 16):
            raise KeyboardInterrupt
        return solve(instance, **options)

    def run(gains, **options):
        return make_dataset("wireless", rows={"gain": gains}, jobs=0, **options)

    changed = GAINS.copy()
    changed[0] *= 2
    whole = run(changed)
    monkeypatch.setattr(labelling, "solve", counting)
    assert len(run(GAINS)["cost"]) == 7
    file.write_text("an older file")
    with pytest.raises(KeyboardInterrupt):
        run(GAINS, output=file)
    assert file.read_text() == "an older file"
    assert len(np.load(next(tmp_path.glob("a.unfinished-*.npz")))["cost"]) == 7
    run(changed, output=file)
    assert len(solved) == 16 + 5 + 1  # the rows that were left, and the one that has changed
    assert list(tmp_path.iterdir()) == [file]
    assert all(np.array_equal(np.load(file)[name], whole[name]) for name in whole)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGINT to send")
def test_ctrl_c_ends_the_command_and_keeps_its_rows(tmp_path):
    command = [sys.executable, "-m", "offgap.cli", "dataset", "wireless", "--count", "20000"]
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "-o", "a.npz"], **options) as process:
        assert "labelling" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        log = process.stderr.read()
    assert process.returncode == 130 and "Traceback" not in log
    (kept,) = tmp_path.iterdir()
    assert len(np.load(kept)["cost"]) >= 5000 and kept.name in log
