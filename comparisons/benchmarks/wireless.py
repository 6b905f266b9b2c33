"""`wireless`: `exact` beside its rivals, at large sizes, and against the published optima.

Set OFFGAP_DROO to the folder `data` of github.com/revenol/DROO to add that comparison.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat
from scipy.special import lambertw

from ...formulations.families import evaluate, generate
from ...formulations.quantities import Floats
from ...formulations.wireless.instance import WirelessInstance
from ...formulations.wireless.physics import Coefficients
from ...solvers.solving import solve
from ..datasets import make_dataset
from . import FIRST_SEED, print_table

GAP = 1e-6
SCIP_GAP, SCIP_LIMIT_S = 1e-4, 5
PUBLISHED_ROWS = 30_000


def wireless() -> None:
    header = ["instances", "devices", "proven", "median, ms", "worst, ms", "whole call, ms"]
    print_table(f"wireless: exact, to a gap of {GAP:g}", header, _reach())
    header = ["devices", "method", "median, ms", "over exact", "optimal", "proven"]
    print_table("wireless: exact beside other methods", header, _rivals())
    print_table("wireless: offgap dataset, 30,000 rows at 30 devices", ["rows", "s"], _labelling())
    if folder := os.environ.get("OFFGAP_DROO"):
        header = ["file", "rows", "same modes", "within 1e-6", "ours higher", "ours lower"]
        print_table("wireless: the published optima", header, _published(Path(folder)))


def _instance(kind: str, devices: int, seed: int) -> WirelessInstance:
    """Beyond the preset, the bandwidth grows with the devices, so that both modes are used."""
    if kind == "preset":
        return generate("wireless", devices=devices, seed=seed)
    rng = np.random.default_rng(seed)
    if kind == "equal":
        band = rng.uniform(3e4, 6e4) * devices * min(30 / devices, 1) ** 0.25
        return generate("wireless", devices=devices, gain=4e-6, weight=1, bandwidth_hz=band)
    usual = generate("wireless", devices=devices, seed=seed, bandwidth_hz=2e5 * devices)
    keys = "weight", "capacitance", "cycles_per_bit"
    return usual.replace(**{k: getattr(usual, k) * 10 ** rng.uniform(-1, 1, devices) for k in keys})


def _reach() -> Iterator[Any]:
    points = [("preset", n, 1000) for n in (10, 30)] + [("mixed", 30, 1000), ("equal", 30, 100)]
    points += [("mixed", 1000, 50), ("mixed", 10_000, 20), ("equal", 10_000, 5)]
    for kind, devices, count in [*points, ("mixed", 100_000, 3)]:
        instances = [_instance(kind, devices, FIRST_SEED + n) for n in range(count)]
        solve(instances[0], time_limit=0)  # loads the compiled code
        started = time.perf_counter()
        results = [solve(instance, gap=GAP, time_limit=5) for instance in instances]
        whole = 1e3 * (time.perf_counter() - started) / count
        ms, proven = [1e3 * r.seconds for r in results], sum(r.status == "optimal" for r in results)
        yield kind, devices, f"{proven} of {count}", statistics.median(ms), max(ms), whole


def _rivals() -> Iterator[Any]:
    """A run of SCIP that proves nothing counts at the time that it took."""
    scip = f"Pyomo on SCIP, gap {SCIP_GAP:g}, at most {SCIP_LIMIT_S} s"
    methods: dict[str, tuple[Any, int, dict[str, Any]]] = {
        "exact": ("exact", 100, {"gap": GAP}),
        "local-search": ("local-search", 100, {}),
        "coordinate descent in NumPy": (coordinate_descent, 100, {}),
        scip: ("pyomo", 5, {"gap": SCIP_GAP, "time_limit": SCIP_LIMIT_S}),
    }
    for devices in (5, 10, 30):
        instances = [_instance("preset", devices, FIRST_SEED + n) for n in range(100)]
        optima = [solve(instance, gap=GAP) for instance in instances]
        exact_s = statistics.median(each.seconds for each in optima)
        for name, (method, count, options) in methods.items():
            runs = optima
            if method != "exact":
                runs = [solve(instance, method, **options) for instance in instances[:count]]
            seconds, near = statistics.median(run.seconds for run in runs), options.get("gap", GAP)
            pairs: Any = zip(runs, optima, strict=False)
            hits = sum((run.objective or 0) >= best.objective * (1 - near) for run, best in pairs)
            proven = sum(run.status == "optimal" for run in runs)
            counts = f"{hits} of {count}", f"{proven} of {count}"
            yield devices, name, 1e3 * seconds, f"{seconds / exact_s:,.0f}×", *counts


def coordinate_descent(data: WirelessInstance, seed: int) -> dict[str, Any]:
    """As one would write it in plain NumPy: all single flips are scored in one batch."""
    terms, flips = Coefficients.of(data), np.eye(data.devices, dtype=bool)
    modes = np.random.default_rng(seed).random(data.devices) < 0.5
    best = _objectives(terms, modes[None])[0]
    while (values := _objectives(terms, modes ^ flips)).max() > best:
        best, modes = values.max(), modes ^ flips[values.argmax()]
    return {"offload": modes}


def _objectives(terms: Coefficients, modes: Any) -> Floats:
    """Bisection on the multiplier of time, with Lambert's W, for each row of modes."""
    local, snr = ~modes @ terms.local, modes * terms.snr
    low, high = np.zeros(len(modes)), local + np.log1p(snr) @ terms.band
    for _ in range(20):  # the objective is flat at the best multiplier, so this gives 1e-10
        price = (low + high) / 2
        inverse = -lambertw(-np.exp(-1 - price[:, None] / terms.band)).real  # 1 / (1 + SNR)
        time = snr * inverse / (1 - inverse)
        harvest = 1 / (1 + time.sum(axis=1))
        is_low = local / 3 * harvest ** (-2 / 3) + (snr * inverse) @ terms.band > price
        low, high = np.where(is_low, price, low), np.where(is_low, high, price)
    return local * np.cbrt(harvest) - harvest * ((time * np.log(inverse)) @ terms.band)


def _labelling() -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "offgap.cli", "dataset", "wireless"]
        for name, options in {
            "drawn": "--devices 30 --count 30000 -o drawn.mat",
            "from a file": "--from drawn.mat --column gain=gain -o own.npz",
        }.items():
            started = time.perf_counter()
            subprocess.run(command + options.split(), cwd=folder, check=True, capture_output=True)
            yield name, time.perf_counter() - started


def _published(folder: Path) -> Iterator[Any]:
    """For rows that differ, the table has the largest relative difference."""
    for file in sorted(folder.glob("data_*.mat")):
        theirs = {k: v[:PUBLISHED_ROWS] for k, v in loadmat(file).items() if k[0] != "_"}
        gains, their_objective = theirs["input_h"], theirs["output_obj"].ravel()
        weight = np.resize([1.5, 1] if "Alternated" in file.name else [1, 1.5], gains.shape[1])
        ours = make_dataset("wireless", rows={"gain": gains}, weight=weight, gap=1e-9)
        for row in np.flatnonzero(ours["objective"] < their_objective * (1 - GAP)):
            # Their figure may be too high, but their modes must never beat our bound.
            instance = generate("wireless", gain=gains[row], weight=weight)
            if (
                evaluate(instance, {"offload": theirs["output_mode"][row]}).cost
                < ours["bound"][row]
            ):
                raise RuntimeError(f"row {row + 1} of {file.name} beats our bound")
        excess = ours["objective"] / their_objective - 1
        same = int((ours["offload"] == theirs["output_mode"]).all(axis=1).sum())
        sides = [side[side > GAP] for side in (excess, -excess)]
        differing = [f"{len(side)}, by {side.max():.1e}" if len(side) else 0 for side in sides]
        yield file.name, len(gains), same, int((np.abs(excess) <= GAP).sum()), *differing
