"""Prints the requirements for `make test-oldest`, each at the lowest version that we allow."""

import tomllib
from pathlib import Path

# No release of these accepts both our oldest torch and our oldest Gymnasium, though they work.
# The Makefile installs them without their dependencies.
INSTALLED_APART = ("stable-baselines3", "sb3-contrib")


def oldest_requirements():
    text = (Path(__file__).parent.parent / "pyproject.toml").read_text(encoding="utf-8")
    project = tomllib.loads(text)["project"]
    requirements = set(project["dependencies"]).union(*project["optional-dependencies"].values())
    pins = []
    for requirement in sorted(requirements):
        if not requirement.startswith(INSTALLED_APART):
            versions, separator, marker = requirement.partition(";")
            pins.append(versions.replace(">=", "==") + separator + marker)
    return pins


if __name__ == "__main__":
    print(*oldest_requirements(), sep="\n")
