import dataclasses
import json
import pickle

import numpy as np
import pytest
from conftest import CASES
from hypothesis import given
from hypothesis import strategies as st
from offgap.formulations import InputError, evaluate, from_dict, generate, load


@pytest.mark.parametrize("name", ["joint-history-5x4", "joint-strict-8x5", "partial-rounds-3"])
def test_saving_and_loading_changes_nothing(name, tmp_path):
    instance = load(CASES / f"{name}.json")
    instance.save(tmp_path / "copy.json")
    assert load(tmp_path / "copy.json").to_dict() == instance.to_dict()
    assert load(tmp_path / "copy.json") == instance


def test_toml_typed_by_hand_equals_json(document, tmp_path):
    """Letter case, a byte-order mark and keys left out for null make no difference."""
    keys = document("joint-strict-8x5")
    lines = [
        f"{key.upper()} = {json.dumps(value)}" for key, value in keys.items() if value is not None
    ]
    (tmp_path / "typed.TOML").write_text("\r\n".join(["# mine", *lines]), encoding="utf-8-sig")
    assert load(tmp_path / "typed.TOML") == from_dict(keys)


def test_one_number_or_one_row_fills_an_array(document):
    full = from_dict(
        document("joint-tiny", deadline_s=[[0.2, 0.3], [0.2, 0.3]], power_w=[0.1, 0.1])
    )
    assert from_dict(document("joint-tiny", deadline_s=[0.2, 0.3], power_w=0.1)) == full


def test_the_fingerprint_follows_the_data_and_not_the_meta(document):
    instance = from_dict(document("joint-tiny"))
    assert instance.replace(meta={"name": "other"}).fingerprint == instance.fingerprint
    assert instance.replace(penalty_j=2).fingerprint != instance.fingerprint
    assert instance.replace(penalty_j=None).fingerprint != instance.fingerprint


@pytest.mark.parametrize("copy", [lambda each: each, lambda each: pickle.loads(pickle.dumps(each))])
def test_instances_cannot_be_changed(copy):
    instance = copy(generate("joint", devices=3, slots=2))
    with pytest.raises(dataclasses.FrozenInstanceError):
        instance.slot_s = 1
    with pytest.raises(ValueError, match="read-only"):
        instance.task_bits[0, 0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        instance.task_bits.flags.writeable = True


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("joint-tiny", {"dedline_s": 1}, "did you mean 'deadline_s'"),
        ("joint-tiny", {"deadline_s": 0.6}, "deadline_s at slot 1, device 1 is 0.6, above slot_s"),
        ("joint-tiny", {"device_hz": [5e9, 4]}, "device_hz at device 2 is 4.*in hertz"),
        ("joint-tiny", {"task_bits": [[3e6, 3e6], [float("nan"), 3e6]]}, "slot 2, device 1 is nan"),
        ("joint-tiny", {"task_bits": [[3e6, 3e6], [3e6]]}, "rows of different lengths"),
        ("joint-tiny", {"power_w": [0.2] * 3}, "shape 3, but needs 2 devices"),
        ("joint-tiny", {"power_w": [0.2, True]}, r"power_w\[2\] is True"),
        ("joint-tiny", {"power_w": "high"}, "write a plain number"),
        ("joint-tiny", {"macro_gain": -90}, "linear, not dB"),
        ("joint-tiny", {"cell_gain": 1e-9}, "in full"),
        ("joint-tiny", {"batch_sizes": [10, 50]}, "start at 0"),
        ("joint-tiny", {"window": 2.5}, "whole number"),
        ("joint-tiny", {"window": 10**9}, "from 1 to 1000"),
        ("joint-tiny", {"history": [[1, 2], [3, 4]]}, "needs 1 history rows"),
        ("joint-tiny", {"share_cell_cpu": "no"}, "true or false"),
        ("joint-tiny", {"format": "offgap-instance/9"}, "offgap-instance/1"),
        ("joint-tiny", {"family": "jiont"}, "did you mean 'joint'"),
        ("partial-p2-3", {"cell": [1, 1, 2]}, "cell at device 3 is 2"),
        ("partial-p2-12", {"cell_hz": 3e9}, "must be a list"),
        ("partial-p2-3", {"problem": "p4"}, "unknown problem"),
        ("partial-p2-3", {"device_min_hz": 2e9}, "above device_hz"),
        ("partial-p2-3", {"rounds": None}, "or accuracy"),
        ("partial-p2-3", {"accuracy": {"sigma": 1}}, "accuracy: missing keys: add varpi"),
    ],
)
def test_bad_input_names_its_cause(document, name, changes, message):
    with pytest.raises(InputError, match=message):
        from_dict(document(name, **changes))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1, "a": 2}', "given twice"),
        ("{", "not valid JSON"),
        ("[1]", "expected keys"),
        ("[" * 200_000, "nested too deeply"),
    ],
    ids=["repeat", "cut", "list", "deep"],
)
def test_a_bad_file_is_named(text, message, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=f"bad.json: .*{message}"):
        load(tmp_path / "bad.json")


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=6,
)


@pytest.mark.parametrize("name", ["joint-history-5x4", "partial-rounds-3"])
@given(value=JSON)
def test_any_value_of_any_key_is_refused_clearly_or_can_be_saved(name, value):
    keys = load(CASES / f"{name}.json").to_dict()
    for key in [*keys, "meta"]:
        try:
            instance = from_dict(keys | {key: value})
        except InputError:
            continue
        assert from_dict(json.loads(json.dumps(instance.to_dict(), allow_nan=False))) == instance


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"place": [[2, 2], [1, 2]]},
            r"slot 1, device 1 is cell 2, which is out of range; use one of \[0, 1\]",
        ),
        ({"batch": [[0, 0], [0, 51]]}, "slot 2, device 2 is 51"),
        ({"place": [0, 0]}, "needs 2 slots × 2 devices"),
        ({"batches": 0}, "did you mean 'batch'"),
    ],
)
def test_a_bad_decision_is_bad_input(changes, message):
    decision = {"place": np.zeros((2, 2)), "batch": np.zeros((2, 2))} | changes
    with pytest.raises(InputError, match=message):
        evaluate(load(CASES / "joint-tiny.json"), decision)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(path, *_, **__):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    (target := tmp_path / "mine.json").write_text("old")
    monkeypatch.setattr(type(target), "write_text", full_disk)
    with pytest.raises(InputError, match="No space left"):
        generate("partial").save(target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
