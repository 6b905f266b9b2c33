"""The table of problem families, and the functions that work on any of them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from .base import INSTANCE_FORMAT, Decision, Instance, Score
from .errors import InputError, blaming, require_known
from .files import PathLike, folded_keys, read_document
from .generator import Generator
from .instance_files import read_instance
from .joint import evaluator as joint
from .joint.generator import JointGenerator
from .partial import evaluator as partial
from .partial.generator import PartialGenerator


@dataclass(frozen=True)
class Family:
    generator: type[Generator]
    read_decision: Callable[[Any, Any], Decision]
    score: Callable[[Any, Any], Score]
    model_module: str  # named and not imported, because Pyomo is slow to load

    def model_builder(self) -> Callable[[Any, str | None], Any]:
        return resolve_name(f"{__package__}.{self.model_module}:build")


FAMILIES = {
    "joint": Family(JointGenerator, joint.read_decision, joint.score, "joint.model"),
    "partial": Family(PartialGenerator, partial.read_decision, partial.score, "partial.model"),
}


def family_named(name: object) -> Family:
    require_known("family", name, FAMILIES)
    return FAMILIES[str(name)]


def generate(family: str, preset: str | None = None, *, seed: int = 0, **settings: Any) -> Any:
    """A random instance. Settings are instance keys and the generator's options."""
    return family_named(family).generator(preset, **settings).draw(seed)


def from_dict(document: dict[str, Any], folder: PathLike = ".") -> Any:
    """An instance from the contents of an instance file. Its tables are found from `folder`."""
    values = folded_keys(document)
    found = values.pop("format", None)
    if str(found).strip().lower() != INSTANCE_FORMAT:
        raise InputError(f'format is {found!r:.40}, but an instance needs "{INSTANCE_FORMAT}"')
    if "family" not in values:
        raise InputError(f"missing key: add family, one of {', '.join(FAMILIES)}")
    family = family_named(str(values.pop("family")).strip().lower())
    return read_instance(family.generator.instance_type, values, folder)


def load(path: PathLike) -> Any:
    """Read an instance from a JSON or TOML file."""
    with blaming(path):
        return from_dict(read_document(path), Path(path).parent)


def read_decision(instance: Instance, decision: Any) -> Decision:
    """Check a decision, or a dict with its keys, against an instance."""
    values = vars(decision) if isinstance(decision, Decision) else decision
    return FAMILIES[instance.family].read_decision(instance, values)


def evaluate(instance: Instance, decision: Any) -> Any:
    """Score a decision, or a dict with its keys."""
    return FAMILIES[instance.family].score(instance, read_decision(instance, decision))


def build_model(
    instance: Instance, form: str | None = None, *, strict: bool = False, relax: bool = False
) -> Any:
    """The instance as a Pyomo ConcreteModel. `relax` drops integrality."""
    build = FAMILIES[instance.family].model_builder()
    with resolve_name("pyomo.common.gc_manager:PauseGC")():  # it would take half of the time
        model = build(instance.strict() if strict else instance, form)
    if relax:
        resolve_name(f"{__package__}.modelling:relax")(model)
    return model
