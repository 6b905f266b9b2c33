"""Numbers with units, and numbers that seem to be in the wrong one."""

import pytest
from offgap.formulations import InputError, from_dict, generate
from offgap.formulations.instance_files import with_typed_changes

SMALL = {"devices": 2, "slots": 1}


@pytest.mark.parametrize(
    ("key", "text", "number"),
    [
        ("power_w", "30 dBm", 1),
        ("power_w", "200mW", 0.2),
        ("power_w", "0.2", 0.2),
        ("device_hz", ["2.4 GHz", "1e9"], [2.4e9, 1e9]),
        ("task_bits", {"choice": ["500 kB"]}, {"choice": [4e6]}),
        ("task_bits", "2 Mbits", 2e6),
        ("task_bits", "32 bytes", "256 bit"),
        ("deadline_s", "70 ms", 0.07),
        ("macro_gain", "-100 dB", 1e-10),
        ("noise_w_per_hz", "-170 dBm/Hz", 1e-20),
        ("cell_range_m", "0.3 km", 300),
    ],
)
def test_a_number_may_carry_its_unit(key, text, number):
    instance = generate("joint", **SMALL, **{key: text})
    assert instance == generate("joint", **SMALL, **{key: number})


def test_an_unusual_number_is_taken_with_its_unit():
    assert generate("joint", **SMALL, power_w="23 W").power_w.tolist() == [23, 23]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"power_w": 23}, "as '23 dBm', or as '23 W'"),
        ({"power_w": [0.2, "23"]}, r"power_w\[2\] is 23"),
        ({"power_w": {"uniform": [10, 23]}}, "'10 dBm'"),
        ({"task_bits": 500}, "'500 kB'"),
        ({"slot_s": 500, "deadline_s": 300}, "'500 ms'"),
        ({"macro_gain": 110}, "'-110 dB'"),
        ({"cell_pool_hz": 800}, "'800 MHz'"),
        ({"cell_range_m": 0.15}, "'0.15 km'"),
        ({"task_bits": "2 Mb"}, "the unit 'Mb' does not fit"),
        ({"window": "3 s"}, "write the number alone"),
        ({"power_w": "1e9 dBm"}, "must be a number from"),
    ],
)
def test_a_setting_in_a_wrong_unit_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        generate("joint", **SMALL, **settings)


def test_a_stored_file_with_an_unusual_value_opens_with_a_warning(document, caplog):
    from_dict(document("joint-tiny"))
    assert not caplog.text
    assert from_dict(document("joint-tiny", power_w=23)).power_w.tolist() == [23, 23]
    assert "power_w is 23, which is unusual" in caplog.text


def test_a_typed_change_to_a_file_is_checked(document):
    instance = from_dict(document("joint-tiny"))
    assert with_typed_changes(instance, {"power_w": "20 dBm"}) == instance.replace(power_w=0.1)
    with pytest.raises(InputError, match="23 dBm"):
        with_typed_changes(instance, {"power_w": 23})
