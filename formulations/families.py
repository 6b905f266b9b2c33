"""Finds a family by its name, file or module, and has the functions that work on any family."""

import os
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from .base import INSTANCE_FORMAT, Decision, Instance
from .errors import InputError, blaming, require_known
from .family import Family
from .files import PathLike, read_document, without_key

BUILT_IN = {
    "joint": "joint.family:FAMILY",
    "partial": "partial.family:FAMILY",
    "wireless": "wireless.family:FAMILY",
}
ENTRY_POINTS = "offgap.families"

# A name, the path of a Python file, a module with a family's functions, or a Family.
AnyFamily = Any


def find_family(family: AnyFamily) -> Family:
    """The Family for a name, a file or a module. A user's file is run."""
    if isinstance(family, Family):
        return family
    if isinstance(family, str) and family.strip().lower() in BUILT_IN:
        return _built_in(family.strip().lower())
    from .custom import loading  # Gymnasium is slow to load

    if not isinstance(family, str | os.PathLike):
        return loading.from_module(family)
    if is_family_file(family):
        return loading.from_file(family)
    installed = _installed_families()
    try:
        require_known("family", name := str(family).strip().lower(), [*BUILT_IN, *installed])
    except InputError as error:
        raise InputError(f"{error} (a problem of your own is named by its .py file)") from None
    return loading.from_module(installed[name].load(), installed[name].name)


def is_family_file(family: AnyFamily) -> bool:
    return isinstance(family, str | os.PathLike) and Path(family).suffix.lower() == ".py"


def built_in_families() -> list[Family]:
    return [find_family(name) for name in BUILT_IN]


def family_of(instance: Instance) -> Family:
    """The family that an instance belongs to."""
    return instance._definition or find_family(instance.family)


def generate(
    family: AnyFamily, preset: str | None = None, *, seed: int = 0, **settings: Any
) -> Any:
    """A random instance of a family. Settings are instance keys and the generator's options."""
    return find_family(family).generator(preset, **settings).draw(seed)


def from_dict(document: dict[str, Any], folder: PathLike = ".", *, family: AnyFamily = None) -> Any:
    """An instance from the contents of an instance file. Its tables are found from `folder`.

    A problem of your own needs its `family`, because a document never names code to run.
    """
    found, keys = without_key(document, "format")
    if str(found).strip().lower() != INSTANCE_FORMAT:
        raise InputError(f'format is {found!r:.40}, but an instance needs "{INSTANCE_FORMAT}"')
    name, keys = without_key(keys, "family")
    if name is None:
        raise InputError(f"missing key: add family, such as {' or '.join(BUILT_IN)}")
    return _family_for(str(name).strip(), family).read_instance(keys, Path(folder))


def load(path: PathLike, *, family: AnyFamily = None) -> Any:
    """Read an instance from a JSON or TOML file. A problem of your own needs its `family`."""
    given = None if family is None else find_family(family)
    with blaming(path):
        return from_dict(read_document(path, fold=False), Path(path).parent, family=given)


def read_decision(instance: Instance, decision: Any) -> Decision:
    """Check a decision, or a dict with its keys, against an instance."""
    values = vars(decision) if isinstance(decision, Decision) else decision
    return family_of(instance).read_decision(instance, values)


def evaluate(instance: Instance, decision: Any) -> Any:
    """The score of a decision, or of a dict with its keys."""
    return family_of(instance).score(instance, read_decision(instance, decision))


def build_model(
    instance: Instance, form: str | None = None, *, strict: bool = False, relax: bool = False
) -> Any:
    """The instance as a Pyomo ConcreteModel. `relax` drops integrality."""
    with resolve_name("pyomo.common.gc_manager:PauseGC")():  # it would take half of the time
        model = family_of(instance).build_model(instance.strict() if strict else instance, form)
    if relax:
        resolve_name(f"{__package__}.modelling:relax")(model)
    return model


@cache
def _built_in(name: str) -> Family:
    return resolve_name(f"{__package__}.{BUILT_IN[name]}")


def _installed_families() -> dict[str, Any]:
    return {point.name.lower(): point for point in entry_points(group=ENTRY_POINTS)}


def _family_for(name: str, given: AnyFamily) -> Family:
    """The family that a document names. The name is never taken for a path."""
    if given is not None:
        family = find_family(given)
        if family.name.casefold() != name.casefold():
            raise InputError(f"this is an instance of {name!r:.80}, and not of '{family.name}'")
        return family
    if name.lower() not in BUILT_IN:
        try:
            require_known("family", name.lower(), [*BUILT_IN, *_installed_families()])
        except InputError as error:
            raise InputError(
                f"{error} (for a problem of your own, give its file: --family FILE.py, or "
                'family="FILE.py" in Python or in a study)'
            ) from None
    return find_family(name)
