"""Files of other formats and programs: archives, spreadsheets, MATLAB and Excel."""

import gzip
import json
import subprocess
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import CASES, program
from offgap.comparisons.report.tables import write_csv
from offgap.formulations import InputError, evaluate, files, from_dict, generate, load
from offgap.solvers import solve
from offgap.solvers.result import load_decision

pytestmark = pytest.mark.usefixtures("workspace")

# Octave 7 writes very small numbers as 0, so those go as text. MATLAB needs no such step.
ROUND_TRIP = """
for file = dir('*.json')'
  data = jsondecode(fileread(file.name));
  for key = intersect(fieldnames(data)', {'capacitance', 'noise_w_per_hz'})
    data.(key{1}) = num2str(data.(key{1}), 17);
  end
  out = fopen(file.name, 'w'); fputs(out, jsonencode(data)); fclose(out);
end
"""


def small_instances():
    """Every combination of axes of length 1, with positions in meta and without."""
    alike = {"device_hz": 4e9, "macro_gain": {"uniform": [1e-10, 1e-9]}}
    for slots, devices, cells, window, sizes in product(*[(1, 2)] * 3, (1, 2, 3), ([0], [0, 50])):
        counts = {"slots": slots, "devices": devices, "cells": cells, "window": window}
        instance = generate("joint", batch_sizes=sizes, **counts, **alike)
        yield instance
        yield instance.replace(
            meta={}, history=np.arange((window - 1) * devices).reshape(-1, devices)
        )
    for devices, cells in product((1, 2), repeat=2):
        yield generate("partial", devices=devices, cells=cells)
        accuracy = {"sigma": 5, "varpi": 2, "target": 0.1, "max_iterations": 3}
        yield generate("partial", devices=devices, cells=cells, accuracy=accuracy)


def test_instances_and_results_come_back_from_octave():
    instances = list(small_instances())
    results = [
        solve(instance, "local" if instance.family == "joint" else "equal-shares")
        for instance in instances
    ]
    for n, (instance, result) in enumerate(zip(instances, results, strict=True)):
        instance.save(f"{n}.json")
        result.save(f"{n}.result.json")
    subprocess.run([program("octave"), "--no-gui", "--norc", "--eval", ROUND_TRIP], check=True)
    assert json.loads(Path("0.json").read_text())["cell_pool_hz"] == []
    for n, (instance, result) in enumerate(zip(instances, results, strict=True)):
        back = load(f"{n}.json")
        assert back.sizes == instance.sizes
        for name, value in instance.to_dict().items():
            before, after = getattr(instance, name, None), getattr(back, name, None)
            if isinstance(before, np.ndarray | float):
                np.testing.assert_allclose(after, before, rtol=1e-14, err_msg=name)
            elif name not in ("meta", "history"):
                assert back.to_dict()[name] == value
        if instance.positions:
            assert np.vstack(back.positions) == pytest.approx(np.vstack(instance.positions))
        decision = load_decision(instance, f"{n}.result.json")
        assert evaluate(back, decision).cost == pytest.approx(result.score.cost, rel=1e-12)


def test_a_lost_axis_is_never_guessed():
    keys = generate("joint", slots=3, devices=1, cells=1).to_dict() | {"meta": []}
    keys |= {
        name: np.ravel(keys[name]).tolist() for name in keys if "task" in name or "gain" in name
    }
    with pytest.raises(InputError, match="add cell_gain_shape"):
        from_dict(keys)
    assert from_dict(keys | {"device_hz": [4e9, 5e9, 6e9]}).devices == 3


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.mat", b"MATLAB 5.0 MAT-file\0", "a MATLAB file"),
        ("a.XLSX", b"PK\3\4\0", "a spreadsheet"),
        ("a.xls", b"\xd0\xcf\0", "a spreadsheet"),
        ("a.npz", b"PK\3\4\0", "a NumPy file"),
        ("a.zip", b"PK\3\4\0", "an archive.*unpack it"),
        ("a.tar.gz", gzip.compress(b"\0", mtime=0), "an archive"),
        ("a.gz", gzip.compress(b"x,y\n1,2\n", mtime=0)[:-9], "cannot be unpacked"),
    ],
)
def test_another_format_is_named(name, contents, message):
    Path(name).write_bytes(contents)
    for setting in ("sites", "device_table"):
        with pytest.raises(InputError, match=message):
            generate("joint", **{setting: name})
    with pytest.raises(InputError, match=message):
        load(name)


def test_a_compressed_file_is_read_up_to_the_limit(monkeypatch):
    contents = (CASES / "joint-tiny.json").read_bytes() + b" " * 5000
    Path("a.json.gz").write_bytes(gzip.compress(contents))
    assert load("a.json.gz") == load(CASES / "joint-tiny.json")
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 5000)
    with pytest.raises(InputError, match="unpacked, it is above the limit"):
        load("a.json.gz")


@pytest.mark.parametrize("name", ["a.mat", "a.toml", "a.csv", "a.json.gz"])
def test_json_is_not_written_under_another_suffix(name):
    instance = load(CASES / "joint-tiny.json")
    for saved in (instance, solve(instance, "local")):
        with pytest.raises(InputError, match=r"end the name in \.json"):
            saved.save(name)
    assert not Path(name).exists()


def test_what_is_written_can_be_read(monkeypatch):
    instance = generate("joint", devices=3, slots=2)
    instance.save("a.json")
    monkeypatch.setattr(files, "MAX_FILE_BYTES", Path("a.json").stat().st_size)
    assert load("a.json") == instance
    with pytest.raises(InputError, match="make the instance smaller"):
        generate("joint", devices=4, slots=3).save("b.json")
    assert not Path("b.json").exists()


def test_our_csv_tells_excel_that_it_is_utf_8():
    file = write_csv(pd.DataFrame({"method": ["ε-greedy"]}), Path("a.csv"))
    assert file.read_bytes() == b"\xef\xbb\xbf" + "method\nε-greedy\n".encode()
