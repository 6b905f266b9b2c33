"""The settings of the built-in methods, apart from their code so that listing them is quick."""

from typing import Literal

from pydantic import Field

from .method import Settings


class PyomoSettings(Settings):
    form: Literal["tight", "bigm", "minlp"] | None = Field(None, description="the model of (19)")
    solver: str | None = Field(None, description="highs if the model is linear, else scip")


class GaSettings(Settings):
    population: int = Field(100, ge=4, le=100_000, description="individuals in a generation")
    generations: int = Field(400, ge=0, description="generations to breed")
    crossover: float = Field(0.7, ge=0, le=1, description="chance that a pair crosses")
    mutation: float = Field(0.6, ge=0, le=1, description="chance that a child mutates")


class GaPcSettings(GaSettings):
    generations: int = Field(100, ge=0, description="generations to breed in each slot")
    cluster_probability: float = Field(0.8, ge=0, le=1, description="chance that a device may train")
