"""On `wireless`, `droo` is the general learner with the values that its authors published."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from ..settings import DrooSettings, Layers
from ..table import GENERAL


class PublishedDrooSettings(DrooSettings):
    network: Literal["shared", "flat"] = Field("flat", description="shared by devices, or not")
    hidden: Layers = Field((120, 80), description="widths of the hidden layers")
    learning_rate: float = Field(0.01, gt=0, le=1, description="of Adam, at the start")
    momentum: float = Field(0.09, ge=0, lt=1, description="β1 of Adam")
    last_rate: float = Field(1.0, ge=0, le=1, description="the last rate, over the first")
    batch_size: int = Field(128, ge=1, le=4096, description="instances in an update")
    noisy_candidates: int = Field(0, ge=0, le=4096, description="more, from noisy scores")


LEARNERS = {
    "droo": replace(
        GENERAL["droo"],
        family="wireless",
        summary="Huang, Bi and Zhang's DROO",
        settings=PublishedDrooSettings,
        steps=30_000,
    )
}
