"""Where an environment's instances come from."""

from typing import Any

import numpy as np

from ..formulations.base import Instance
from ..formulations.errors import InputError
from ..formulations.families import family_of
from ..formulations.family import InstanceSource


class Episodes:
    """A generator's training instances, which no test instance is among; or one fixed instance."""

    def __init__(self, source: InstanceSource | Instance) -> None:
        self.source = source
        self.example: Any = source if isinstance(source, Instance) else source.draw(0, "train")

    def draw(self, rng: np.random.Generator) -> Any:
        if isinstance(self.source, Instance):
            return self.source
        return self.checked(self.source.draw(fresh_seed(rng), "train"))

    def checked(self, instance: Any) -> Any:
        family = family_of(self.example)
        if family.sizes(instance) != (sizes := family.sizes(self.example)):
            names = " and ".join(sizes) or "its sizes"
            raise InputError(f"an environment needs one size of instance; give {names}")
        return instance


def fresh_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**62))
