import numpy as np
import pytest
from offgap.formulations import InputError, generate
from offgap.formulations.families import FAMILIES
from offgap.formulations.radio.positions import on_one_plane, read_positions

SITES = """name,latitude,longitude
A,48.1000,11.5000
B,48.1010,11.5000
C,48.1000,11.5020
Far,48.2000,11.6000
"""


@pytest.mark.parametrize("family", FAMILIES)
def test_a_seed_repeats_and_purposes_differ(family):
    generator = FAMILIES[family].generator()
    assert generate(family, seed=3) == generator.draw(3) != generate(family, seed=4)
    assert generator.draw(3, "train") != generator.draw(3)


def test_the_joint_presets_follow_the_paper():
    printed, shared, congested = (generate("joint", p) for p in ("printed", "shared", "congested"))
    assert printed.sizes == {"devices": 50, "cells": 5, "slots": 30}
    assert set(printed.task_bits.ravel()) == {tenths * 1e5 for tenths in range(20, 51)}
    assert (printed.task_cycles == 400 * printed.task_bits).all()
    assert set(printed.device_hz) == {4e9, 5e9, 6e9}
    assert (printed.slot_samples, printed.penalty_j) == (pytest.approx(5000 / 3), 1)
    assert printed.cell_gain.any(axis=2).all()
    assert shared == printed.replace(share_cell_cpu=True)
    assert congested == shared.replace(cell_pool_hz=40e6, macro_pool_hz=100e6)


def test_joint_gains_follow_the_path_loss():
    instance = generate("joint", devices=20, slots=400)
    devices, cells = (np.array(instance.meta[key]) for key in ("device_xy_m", "cell_xy_m"))
    away = np.linalg.norm(devices[:, None] - cells, axis=2)
    assert ((instance.cell_gain[0] > 0) == (away <= 150)).all()
    loss = -10 * np.log10(instance.cell_gain[:, away <= 150])
    shadowing = loss - (140.7 + 36.7 * np.log10(away[away <= 150].clip(10) / 1000))
    assert (shadowing.mean(), shadowing.std()) == pytest.approx((0, 4), abs=0.1)
    macro = 128.1 + 37.6 * np.log10(np.linalg.norm(devices, axis=1).clip(35) / 1000)
    assert (-10 * np.log10(instance.macro_gain) - macro).mean() == pytest.approx(0, abs=0.15)


def test_partial_devices_take_the_nearest_cell_with_rayleigh_fading():
    instance = generate("partial", devices=4000)
    devices, cells = (np.array(instance.meta[key]) for key in ("device_xy_m", "cell_xy_m"))
    assert np.abs(cells) == pytest.approx(100) and np.abs(devices).max() <= 200
    away = np.linalg.norm(devices[:, None] - cells, axis=2)
    own = away[np.arange(4000), instance.cell - 1]
    assert own == pytest.approx(away.min(axis=1), abs=0.02)
    assert ((instance.gain * own.clip(10) ** 3) ** 2).mean() == pytest.approx(1, abs=0.05)


def test_a_setting_leaves_the_other_draws_alone():
    plain, changed = generate("joint"), generate("joint", task_bits={"uniform": [1e6, 2e6]})
    assert (plain.cell_gain == changed.cell_gain).all() and (
        plain.device_hz == changed.device_hz
    ).all()
    assert 1e6 <= changed.task_bits.min() < changed.task_bits.max() <= 2e6


@pytest.mark.parametrize(
    ("settings", "penalty"),
    [
        ({"capacitance": 1e-27}, 100),
        ({"capacitance": 1e-31}, 0.01),
        ({"sample_cycles": 1e8}, 10),
        ({"penalty_j": None}, None),
    ],
)
def test_the_penalty_is_above_the_dearest_task_or_batch(settings, penalty):
    assert generate("joint", devices=2, slots=1, **settings).penalty_j == penalty


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "shard"}, "did you mean 'shared'"),
        ({"devics": 3}, "did you mean 'devices'"),
        ({"devices": 0}, "devices is 0"),
        ({"devices": 100_000, "slots": 100_000}, "above the limit"),
        ({"seed": -1}, "seed"),
        ({"device_hz": {"uniform": [3e9]}}, "low, high"),
        ({"device_hz": {"choice": [3, 4]}}, "in hertz"),
        ({"device_hz": [3e9, 4e9]}, "needs 50 devices"),
        ({"batch_sizes": {"choice": [1, 2]}}, "batch_sizes"),
    ],
)
def test_bad_settings_name_their_cause(settings, message):
    with pytest.raises(InputError, match=message):
        generate("joint", **settings)


def test_degrees_become_metres(tmp_path):
    (tmp_path / "sites.csv").write_text(SITES)
    sites = on_one_plane(read_positions(tmp_path / "sites.csv"), None)[0]
    assert sites[1] - sites[0] == pytest.approx([0, 111.2], abs=0.1)
    assert sites[2] - sites[0] == pytest.approx([148.5, 0], abs=0.1)


@pytest.mark.parametrize(
    "text",
    [
        SITES.replace(",", ";").replace(".", ","),
        SITES.replace(",", "\t").upper(),
        "\ufeffOur sites, by latitude and longitude\n\n" + SITES.replace("\n", "\r\n\r\n") + ",,\n",
        SITES.replace("latitude,longitude", '"Lat (deg)", lng').replace("Far", '"Far, away"'),
        SITES.replace("\nB", "\n# two more, near by, follow\nB") + "Total,192.501,46.102\n",
    ],
    ids=["semicolons", "tabs", "title", "quotes", "total"],
)
def test_a_table_as_people_save_it_reads_the_same(text, tmp_path):
    (tmp_path / "clean.csv").write_text(SITES)
    (tmp_path / "saved.csv").write_bytes(text.encode())
    clean, saved = on_one_plane(
        *(read_positions(tmp_path / f"{n}.csv") for n in ("clean", "saved"))
    )
    assert (clean == saved).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "found no header"),
        ("lat,lon\n144.9,-37.8\n", "line 2.*swapped"),
        ("x,y\n1,2\n3,\n", "line 3, y: '' is not a number"),
        ("x,y\n1,5,2,5\n", "line 2 has 4 fields"),
        ("x;y\n1,500;2\n", "ambiguous"),
        ("id,x,y\n#1,5,6\n", "line 2 could be a comment or a row"),
        ("x,y\n", "no rows"),
    ],
)
def test_a_bad_table_names_its_line(text, message, tmp_path):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=f"bad.csv: .*{message}"):
        generate("joint", sites=tmp_path / "bad.csv")


@pytest.mark.parametrize("family", FAMILIES)
def test_fewer_cells_are_neighbours_with_the_users_around_them(family, tmp_path):
    towns = [(x, y) for x in (0, 9000) for y in (0, 60, 120)]
    (tmp_path / "sites.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in towns))
    (tmp_path / "users.csv").write_text(
        "x,y\n" + "".join(f"{x + d},{y}\n" for x, y in towns for d in (20, 40))
    )
    files = {"sites": tmp_path / "sites.csv", "users": tmp_path / "users.csv"}
    whole, part = generate(family, **files), generate(family, cells=3, devices=5, **files)
    assert (whole.devices, whole.cells, part.devices, part.cells) == (12, 6, 5, 3)
    assert np.abs(part.meta["cell_xy_m"] + part.meta["device_xy_m"]).max() <= 60
    assert generate(family, cells=3, **files).devices == 6
    if family == "partial":
        stack = (
            FAMILIES[family]
            .generator(cells=3, devices=2, power_w=[0.1, 0.2], **files)
            .draw_stack(0, "train", 7)
        )
        assert stack.power_w.tolist() == [[0.1, 0.2]] * 7 and len(set(map(tuple, stack.cell))) > 1
    with pytest.raises(InputError, match="holds 6 sites"):
        generate(family, cells=7, **files)
