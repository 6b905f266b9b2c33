"""Real positions of sites and users."""

import gzip
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from offgap.formulations import InputError, generate
from offgap.formulations.families import find_family

pytestmark = pytest.mark.usefixtures("workspace")
FAULTS = Path(__file__).parent / "faults"
SITES = """name,latitude,longitude
A,48.1000,11.5000
B,48.1010,11.5000
C,48.1000,11.5020
Far,48.2000,11.6000
"""


def drawn(family="joint", **settings):
    """`sites` and `users` are the text of a file, or rows of latitude and longitude."""
    for name in settings.keys() & {"sites", "users"}:
        text = settings[name]
        if not isinstance(text, str):
            text = "lat,lon\n" + "".join(f"{a:.7f},{b:.7f}\n" for a, b in text)
        settings[name] = Path(f"{name}.csv")
        settings[name].write_bytes(text.encode())
    return generate(family, **settings)


def spacings(points):
    return sorted(np.linalg.norm(a - b) for a, b in combinations(points, 2))


def to_nearest_cell(instance):
    devices, cells = instance.positions
    return np.linalg.norm(devices[:, None] - cells, axis=2).min(axis=1)


def haversine_m(a, b):
    north, east = np.radians(b - a)
    across = np.cos(np.radians(a[0])) * np.cos(np.radians(b[0])) * np.sin(east / 2) ** 2
    return 2 * 6_371_000 * np.arcsin(np.sqrt(np.sin(north / 2) ** 2 + across))


@pytest.mark.parametrize(
    ("name", "settings", "metres"),
    [
        ("first-row-origin.csv", {"cells": 2}, [194.7]),
        ("far-rows.csv", {"cells": 3}, [96.3, 111.2, 147.1]),
        ("far-rows.csv", {}, [96.3, 111.2, 147.1]),
        ("repeated-sites.csv", {"cells": 3}, [143.0, 222.4, 264.4]),
        ("savetxt-header.txt", {}, [223.6]),
        (
            "xy-in-degrees.csv",
            {"columns": {"longitude": "X", "latitude": "Y"}},
            [111.2, 148.5, 185.5],
        ),
    ],
)
def test_sites_keep_their_distances(name, settings, metres):
    for seed in range(6):
        instance = generate("joint", slots=1, seed=seed, sites=FAULTS / name, **settings)
        assert spacings(instance.positions[1]) == pytest.approx(metres, abs=0.1)


@pytest.mark.parametrize("place", [(48, 11), (-17, 180), (78, -15), (0, 0), (-89.99, 30)])
def test_distances_are_those_on_the_globe(place):
    """Also across the date line, and beside a pole."""
    points = (place + np.random.default_rng(0).uniform(-0.01, 0.01, (6, 2))).round(7)
    points[:, 1] = (points[:, 1] + 180) % 360 - 180
    expected = sorted(haversine_m(a, b) for a, b in combinations(points, 2))
    assert spacings(drawn(sites=points).positions[1]) == pytest.approx(expected, abs=0.02)


def test_x_is_east_and_y_is_north():
    cells = drawn(sites=SITES.partition("Far")[0]).positions[1]
    assert cells[1:] - cells[0] == pytest.approx(np.array([[0, 111.2], [148.5, 0]]), abs=0.1)


@pytest.mark.parametrize("family", ["joint", "partial"])
def test_a_national_list_gives_a_neighbourhood_with_users_in_any_order_of_rows(family):
    rng = np.random.default_rng(1)
    towns = rng.uniform([-40, 115], [-15, 150], (30, 2))
    lone = rng.uniform([-40, 115], [-15, 150], (400, 2))
    sites = np.vstack([towns.repeat(10, axis=0) + rng.normal(0, 1e-3, (300, 2)), lone])
    users = np.vstack([towns[:4].repeat(60, axis=0) + rng.normal(0, 1e-3, (240, 2)), lone[:9]])
    layouts = set()
    for seed in range(6):
        for lists in ({"sites": sites.repeat(3, axis=0), "users": users}, {"users": users}):
            counts = {"cells": 4, "devices": 10, "seed": seed}
            instance = drawn(family, **lists, **counts)
            shuffled = {name: rng.permutation(rows) for name, rows in lists.items()}
            assert drawn(family, **shuffled, **counts) == instance
            apart = spacings(instance.positions[1])
            assert apart[0] > 1 and apart[-1] < 1000 and to_nearest_cell(instance).max() <= 151
            layouts.add(str(instance.meta["device_xy_m"]))
    assert len(layouts) == 12


@pytest.mark.parametrize("family", ["joint", "partial"])
def test_without_sites_the_cells_go_where_the_users_are(family):
    instance = generate(family, users=FAULTS / "nobody-in-range.csv")
    assert instance.devices == 4 and to_nearest_cell(instance).max() < 150
    assert spacings(instance.positions[1])[0] > 10


def test_users_that_no_site_reaches_are_refused():
    with pytest.raises(InputError, match=r"no device could offload.* 900 m from a cell"):
        drawn(sites="x,y\n0,0\n100,0\n", users="x,y\n1000,0\n2000,0\n")
    with pytest.raises(InputError, match="no user is within 100 km"):
        drawn(sites=[(48, 11)], users=[(11, 48)])


def test_rows_that_are_left_out_are_counted(caplog):
    drawn(sites=SITES + "planned,,\nabroad,-33.9,151.2\n")
    assert "1 of 6 rows that lack a coordinate, the first on line 6" in caplog.text
    assert "1 of 5 rows that are over 100 km" in caplog.text


@pytest.mark.parametrize(
    "text",
    ["x (km),y (km)\n0,0\n0.2,0.1\n", "x_km y_km\n0 0\n0.2 0.1\n", "# x,y\n0 0\n200 100\n"],
)
def test_other_ways_to_write_x_and_y(text):
    assert drawn(sites=text) == drawn(sites="x,y\n0,0\n200,100\n")


def test_a_download_of_opencellid():
    rows = "".join(
        f"{radio},262,1,7,{n},0,{9 + mast / 1000},50.0,1000\n"
        for n, radio in enumerate(["GSM", "UMTS", "LTE"])
        for mast in range(3)
    )
    header = "radio,mcc,net,area,cell,unit,lon,lat,range\n"
    Path("262.csv.gz").write_bytes(gzip.compress((header + rows).encode()))
    cells = generate("partial", sites="262.csv.gz").positions[1]
    assert spacings(cells) == pytest.approx([71.5, 71.5, 143], abs=0.1)


@pytest.mark.parametrize(
    "text",
    [
        SITES.replace(",", ";").replace(".", ","),
        SITES.replace(",", "\t").upper(),
        "\ufeffOur sites, by latitude and longitude\n\n" + SITES.replace("\n", "\r\n\r\n") + ",,\n",
        SITES.replace("latitude,longitude", '"Lat (deg)", lng').replace("Far", '"Far, away"'),
        SITES.replace("\nB", "\n# two more, near by, follow\nB") + "Total,192.501,46.102\n",
        SITES + "planned,,\nhalf,48.1,NA\n",
        SITES.replace("\nA", "\n,deg,deg\nA").replace("\n", "\r"),
        SITES + "again,48.1000,11.5000\nbeside,48.100001,11.5000\nabroad,-33.9,151.2\n",
    ],
    ids=["semicolons", "tabs", "title", "quotes", "total", "no coordinate", "units", "repeats"],
)
def test_a_table_as_people_save_it_reads_the_same(text):
    assert drawn(sites=text) == drawn(sites=SITES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "found no header"),
        ("lat,lon\n144.9,-37.8\n", "line 2.*swapped"),
        ("x,y\n1,2\n3,north\n", "line 3, y: 'north' is not a number"),
        ("x,y\n1,\n", "no row has both"),
        ("x (ft),y (ft)\n1,2\n", "line 2, x: the unit 'ft' does not fit"),
        ("lat,lon\n10,10\n40,40\n", "give the number of cells"),
        ("X,Y\n144.96,-37.81\n145.1,-37.9\n146,-38\n", "look like degrees"),
        ('x,y,name\n0,0,"a\n90,0,b\n0,90,c\n', "line 2 opens a quotation mark"),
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


@pytest.mark.parametrize("family", ["joint", "partial"])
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
            find_family(family)
            .generator(cells=3, devices=2, power_w=[0.1, 0.2], **files)
            .draw_stack(0, "train", 7)
        )
        assert stack.power_w.tolist() == [[0.1, 0.2]] * 7 and len(set(map(tuple, stack.cell))) > 1
    with pytest.raises(InputError, match="holds 6 sites"):
        generate(family, cells=7, **files)
