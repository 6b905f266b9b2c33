"""Instances from CSV tables."""

from pathlib import Path

import numpy as np
import pytest
from offgap.formulations import InputError, from_dict, generate
from offgap.learners import make_env

pytestmark = pytest.mark.usefixtures("workspace")
FAULTS = Path(__file__).parent / "faults"
DEVICES = "device,device_hz,power_w\nphone,4e9,0.2\ntablet,5000000000,0.25\n"
TASKS = """slot,device,task_bits,cell_gain_1,cell_gain_2
1,phone,2e6,1e-10,0
2,tablet,5e6,4e-10,3e-10
1,tablet,3e6,0,2e-10
2,phone,4e6,1e-11,0
"""


def drawn(rows=DEVICES, tasks=TASKS, **settings):
    Path("devices.csv").write_text(rows, encoding="utf-8", errors="surrogateescape")
    Path("tasks.csv").write_text(tasks, encoding="utf-8", errors="surrogateescape")
    return generate("joint", device_table="devices.csv", task_table="tasks.csv", **settings)


def test_tables_fill_their_keys_in_a_generator_and_in_a_file():
    instance = drawn()
    assert instance.task_bits.tolist() == [[2e6, 3e6], [4e6, 5e6]]
    assert instance.cell_gain[1].tolist() == [[1e-11, 0], [4e-10, 3e-10]]
    assert instance.device_hz.tolist() == [4e9, 5e9] and instance.task_cycles[0, 0] == 8e8
    tabled = "device_hz", "power_w", "task_bits", "cell_gain"
    keys = {name: value for name, value in instance.to_dict().items() if name not in tabled}
    assert from_dict(keys | {"device_table": "devices.csv", "task_table": "tasks.csv"}) == instance


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffDevice;Device Hz;POWER_W\r\nPhone;4E+09;0,2\r\n;;\r\ntablet;5.000.000.000;0,25\r\n",
        "My devices\n\nname\tpower_w\tdevice_hz\tremarks\nphone\t.2\t4e9\told\ntablet\t.25\t5e9\n",
        'device,device_hz,power_w\nphone,"4,000,000,000",0.2\ntablet,5e9,0.25\nTotal,9e9,\n',
        "device,device_hz,power_w\n-,GHz,mW\nphone,4,200\ntablet,5,250\n",
        "device,device_hz,power_w\n#,[GHz],[mW]\nphone,4,200\ntablet,5,250\nSum:,9,225\n",
        "device,device_hz (MHz),Power W [W]\nphone,4000,0.2\ntablet,5000,0.25\n",
        "device;device_hz;power_w\nphone;4 GHz;0,2 W\ntablet;5000mhz;250 mW\n",
        'device,device_hz,power_w\nphone,"4e9",\'0.2\ntablet,="5e9","0.25"\n',
    ],
)
def test_a_table_as_people_save_it_gives_the_same_instance(text):
    assert drawn(text) == drawn()


def test_named_cells_numbered_devices_and_positions():
    Path("c.csv").write_text("cell,cell_hz,x,y\nwest,3e9,0,0\neast,4e9,100,0\n")
    Path("d.csv").write_text("device,cell,data_bits,x,y\n2,west,2e6,10,0\n1,East,1e6,90,5\n")
    tables = {"cell_table": "c.csv", "device_table": "d.csv"}
    instance = generate("partial", **tables)
    assert instance.cell.tolist() == [2, 1] and instance.data_bits.tolist() == [1e6, 2e6]
    devices, cells = instance.positions
    assert (devices - cells[0]).tolist() == [[90, 5], [10, 0]]
    seen, _ = make_env("partial", num_envs=3, **tables).reset(seed=0)
    assert seen.shape[:2] == (3, 2) and np.isfinite(seen).all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4e9", "4", "devices.csv: device_hz at device 1 is 4, but must be"),
        ("0.25", "-0.25", "power_w at device 2 is -0.25"),
        ("0.25", "NaN", "line 3, power_w: 'NaN' is not a number"),
        ("0.25", '"1,250"', "is ambiguous"),
        ("5000000000,0.25", "5.000.000.000,1.250", "'1.250' is ambiguous"),
        (",0.25", "", "line 3 has 2 fields"),
        ("power_w", "powr_w", "did you mean 'power_w'"),
        ("power_w", "device_hz", "there twice"),
        ("power_w", "task_bits", "task_bits at device 1 is 0.2"),
        ("tablet,5000", "phone,5000", "line 3: its device is empty or taken"),
        ("0.25", "23", "line 3: power_w is 23, which is unusual"),
        ("0.25", "2 GHz", "line 3, power_w: the unit 'GHz' does not fit"),
        ("power_w\n", "power_w\n,Hz,horses\n", "power_w: the unit 'horses' does not fit"),
        ("power_w\n", "power_w (W)\n,Hz,mW\n", "line 2 gives power_w a second unit"),
        ("0.25\n", "0.25\nTotal of both,9e9,0.45\n", "line 4 could be a total or a row"),
        ("3e6", "3", "task_bits at slot 1, device 2 is 3"),
        ("2,phone", "1,phone", "line 5 repeats a slot and device"),
        ("2,phone,4e6,1e-11,0\n", "", "no task at slot 2, device 1"),
        ("2,tablet,5e6,4e-10,3e-10\n", "", "no task at slot 2, device 2"),
        ("2,phone", "99999,phone", "no task at slot 2, device 1"),
        ("1,phone", "0,phone", "line 2: the slot is '0'; use 1 to"),
        ("1,phone", "1,watch", "the device is 'watch'"),
        ("cell_gain_2", "cell_gain_3", "cell_gain_1 to cell_gain_2"),
    ],
)
def test_a_fault_is_named_with_its_place(old, new, message):
    with pytest.raises(InputError) as refusal:
        drawn(DEVICES.replace(old, new), TASKS.replace(old, new))
    assert message in str(refusal.value)


@pytest.mark.parametrize(("setting", "message"), [("power_w", "keep one"), ("devices", "drop it")])
def test_a_setting_never_silently_overrides_a_table(setting, message):
    with pytest.raises(InputError, match=message):
        drawn(**{setting: 3})


def test_a_name_with_the_word_total_is_a_row():
    assert generate("joint", device_table=FAULTS / "named-total.csv").devices == 4
    for rows in ("a,.1\nb,.1\nTotal stop,.2\nc,.3", "a,.1\nb,.3\nSum Hill,.2", "a,.1\nTotal,.3"):
        Path("d.csv").write_text(f"device,power_w\n{rows}")
        assert generate("joint", device_table="d.csv").devices == len(rows.splitlines())


def test_a_column_with_units_is_never_passed_over():
    table = {"device_table": FAULTS / "column-with-units.csv"}
    with pytest.raises(InputError, match="unknown column 'CPU'"):
        generate("joint", **table)
    instance = generate("joint", columns={"device_hz": "cpu"}, **table)
    assert instance.device_hz.tolist() == [1e9, 2e9]
    assert generate("joint", columns={"ignore": ["CPU"]}, **table).device_hz.min() >= 4e9
    keys = {k: v for k, v in instance.to_dict().items() if k not in ("device_hz", "power_w")}
    assert from_dict(keys | table | {"columns": {"device_hz": "CPU"}}) == instance


def test_columns_renames_in_every_table():
    columns = {"device": ["UE", "who"], "cell_gain_2": "far", "power_w": "Tx (W)"}
    rows = DEVICES.replace("device,", "UE,").replace("power_w", "Tx (W)")
    tasks = TASKS.replace("device", "who").replace("cell_gain_2", "far")
    assert drawn(rows, tasks, columns=columns) == drawn()


def test_a_renamed_column_keeps_the_unit_that_its_name_ends_in():
    Path("d.csv").write_text("delay_ms,tx dBm\n70,0\n")
    columns = {"deadline_s": "delay_ms", "power_w": "tx dBm"}
    instance = generate("joint", slots=1, device_table="d.csv", columns=columns)
    assert (instance.deadline_s.item(), instance.power_w.item()) == (0.07, 0.001)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"capacitance": "kapa"}, "names 'kapa', but no table has such a column"),
        ({"devise_hz": "CPU"}, "did you mean 'device_hz'"),
        ({"device_hz": "a", "power_w": "A"}, "two keys"),
        ("CPU", "write it as"),
    ],
)
def test_a_fault_in_columns_is_named(columns, message):
    with pytest.raises(InputError, match=message):
        drawn(columns=columns)


@pytest.mark.parametrize(
    ("names", "encoding"), [(("Müller", "Möller"), "cp1252"), (("ア", "チ"), "shift_jis")]
)
def test_names_in_another_encoding_stay_apart(names, encoding):
    first, second = (name.encode(encoding).decode(errors="surrogateescape") for name in names)
    texts = (text.replace("phone", first).replace("tablet", second) for text in (DEVICES, TASKS))
    assert drawn(*texts) == drawn()
