"""What it takes to say where a report's figures came from."""

import json
import os
import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from ..studies.running import Comparison

RECORD_FORMAT = "offgap-record/1"
_LIBRARIES = "offgap numpy scipy numba highspy pyomo pyscipopt deap torch pandas".split()


def machine() -> dict[str, str]:
    found = {
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
    }
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def record_of(done: Comparison) -> dict[str, Any]:
    study, family = done.study, done.study.instances[0].instance.family
    agents = {
        run.plan.agent_key: {"method": run.spec.label, "seed": run.plan.seed} | run.item.swept
        for run in done.finished
        if run.plan.agent_key
    }
    record = {
        "title": study.title,
        "study": study.document,
        "seeds": list(range(study.seeds)),
        "reference": {"gap": study.gap, "time_limit": study.reference_limit},
        "methods": {
            c.label: c.stated(family) | {"time_limit": c.time_limit} for c in study.methods
        },
        "run_by_versions": sorted(
            {e.record["version"] for e in done.finished if "version" in e.record}
        ),
        "agents": {f"agents/{key}.safetensors": about for key, about in agents.items()},
        "instances": {item.name: item.instance.fingerprint for item in study.instances},
    }
    return json.loads(json.dumps(record, default=_named), parse_constant=str)


def _named(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else getattr(value, "__name__", str(value))
