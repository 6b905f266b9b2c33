"""The instances of a study: drawn from settings, read from files, or from a reference set."""

import glob
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...formulations.base import Instance, build_from, check_instance
from ...formulations.errors import InputError, blaming, require_known
from ...formulations.families import family_named, load
from ...formulations.files import folded_keys
from ...formulations.generator import FILE_SETTINGS, check_seed
from ...formulations.quantities import Quantity, read_array
from ..reference import reference_set
from ..twin.estimates import Twin
from .study import Case, distinct
from .sweeps import points, spelled

MAX_CASES = 100_000
MAX_BYTES = 4 * 2**30
DEFAULT_COUNT = 10


def read_cases(document: dict[str, Any], folder: Path) -> list[Case]:
    if "instances" not in document:
        raise InputError("missing table: add [instances], with a family, files or a set")
    with blaming("[instances]"):
        table = folded_keys(document["instances"])
        source = _from_set if "set" in table else _from_files if "files" in table else _drawn
        cases = list(source(table, folder))
    if "twin" in document:
        with blaming("[twin]"):
            twins = points(folded_keys(document["twin"]))
            _check_size(len(cases) * len(twins), cases[0].instance)
            cases = [
                under_twin(case, build_from(Twin, settings, "setting"), swept)
                for settings, swept in twins
                for case in cases
            ]
    return with_distinct_names(cases)


def listed_cases(instances: Iterable[Instance]) -> list[Case]:
    cases = []
    for instance in instances:
        check_instance(instance)
        cases.append(_lone(str(instance.meta.get("name", "instance")), instance))
    return with_distinct_names(cases)


def with_distinct_names(cases: list[Case]) -> list[Case]:
    names = distinct((case.name for case in cases), str.casefold)  # as some file systems do
    return [replace(case, name=name) for case, name in zip(cases, names, strict=True)]


def under_twin(case: Case, twin: Twin, swept: dict[str, Any]) -> Case:
    now = next(twin.rounds(case.instance, zlib.crc32(case.draw.encode())))  # type: ignore[arg-type]
    return replace(
        case,
        name=_named(case.name, swept),
        instance=now.truth,
        swept=case.swept | {f"twin.{name}": value for name, value in swept.items()},
        known=case.known if now.truth == case.instance else None,
        round=now,
    )


def resolved_paths(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Paths in a study count from its own folder."""
    tables = settings.keys() & FILE_SETTINGS
    return settings | {name: str((folder / str(settings[name])).resolve()) for name in tables}


def files_named(name: str, value: Any, folder: Path) -> list[Path]:
    """One path or a list of them, in which * matches anything."""
    patterns = [value] if isinstance(value, str | Path) else value
    if not patterns or not isinstance(patterns, list):
        raise InputError(f'{name} must be a list of paths, such as ["a.json", "more/*.json"]')
    found = []
    for pattern in map(str, patterns):
        matches = sorted(glob.glob(glob.escape(pattern).replace("[*]", "*"), root_dir=folder))  # noqa: PTH207
        if not matches:
            raise InputError(f"{name}: there is no file {folder / pattern}")
        found += [folder / match for match in matches]
    return list(dict.fromkeys(found))


def _drawn(table: dict[str, Any], folder: Path) -> Iterator[Case]:
    if "family" not in table:
        raise InputError('missing key: add family = "joint" or "partial", or files, or set')
    family = str(table.pop("family")).lower()
    count = read_array("count", table.pop("count", DEFAULT_COUNT), Quantity(1, 1e9, whole=True))
    first, purpose = check_seed(table.pop("seed", 0)), table.pop("purpose", "test")
    require_known("purpose", purpose, ["test", "tuning"])
    known = family_named(family).generator().setting_names
    for name in table:
        require_known("setting", name, [*known, "preset", "count", "seed", "purpose"])
    for settings, swept in (every := points(table)):
        generator = family_named(family).generator(**resolved_paths(settings, folder))
        point = {"family": family, "preset": generator.preset, **generator.stated}
        others = {name: value for name, value in swept.items() if name != "preset"}
        prefix = _named(f"{family}-{generator.preset}", others)
        for seed in range(first, first + count):
            instance = generator.draw(seed, purpose)
            _check_size(count * len(every), instance)
            yield Case(f"{prefix}-{seed}", instance, f"seed {seed}", point, swept)


def _from_files(table: dict[str, Any], folder: Path) -> Iterator[Case]:
    """Other keys change every file's instance."""
    files = files_named("files", table.pop("files"), folder)
    every = points(table)
    for number, file in enumerate(files):
        instance = load(file)
        _check_size(len(files) * len(every), instance)
        for changes, swept in every:
            with blaming(file):
                case = _lone(_named(file.stem, swept), instance.replace(**changes))
            yield replace(case, draw=_draw_of(instance, str(number)), swept=swept)


def _from_set(table: dict[str, Any], folder: Path) -> Iterator[Case]:
    """Other keys pick among its instances."""
    members = reference_set(table.pop("set"))
    for name, value in table.items():
        require_known("setting of this set", name, members[0].settings)
        offered = dict.fromkeys(member.settings[name] for member in members)
        wanted = [each[name] for each, _ in points({name: value})]
        if any(each not in list(offered) for each in wanted):
            raise InputError(f"{name} is {value!r:.60}, but the set has {list(offered)}")
        members = [member for member in members if member.settings[name] in wanted]
    varying = [k for k in members[0].settings if len({m.settings[k] for m in members}) > 1]
    for each in members:
        swept = {name: each.settings[name] for name in varying}
        yield Case(each.name, each.instance, f"seed {each.seed}", each.settings, swept, each.record)


def _lone(name: str, instance: Instance) -> Case:
    point = {"family": instance.family, **instance.sizes}
    return Case(name, instance, _draw_of(instance, instance.fingerprint[:8]), point)


def _draw_of(instance: Instance, otherwise: str) -> str:
    """Instances of one seed share random numbers, so the bootstrap must keep them together."""
    return f"seed {instance.made_by['seed']}" if "seed" in instance.made_by else otherwise


def _named(stem: str, swept: dict[str, Any]) -> str:
    """Fit for a file's name on any system."""
    suffix = re.sub(r"[^\w.]+", "_", spelled(swept).replace("=-", "_minus"), flags=re.ASCII)[:80]
    return f"{stem}-{suffix}" if suffix else stem


def _check_size(count: int, example: Instance) -> None:
    size = sum(value.nbytes for value in vars(example).values() if isinstance(value, np.ndarray))
    if count > MAX_CASES or count * size > MAX_BYTES:
        raise InputError(
            f"{count:,} instances of this size are above the limit of {MAX_CASES:,} instances "
            f"and {MAX_BYTES // 2**30} GiB; split the study"
        )
