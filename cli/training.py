"""The command `train`."""

from pathlib import Path
from typing import Any

from ..comparisons.formatting import percent
from ..formulations.errors import InputError
from ..formulations.families import family_named
from ..formulations.generator import FILE_SETTINGS
from ..learners.table import learner_named
from .instances import check_output, own_options
from .printing import note
from .progress import training_bar


def train(
    family: str,
    method: str,
    preset: str | None,
    run: dict[str, Any],
    settings: dict[str, Any],
    output: Path,
) -> None:
    family_named(family)
    if (entry := learner_named(method.lower())).family != family:
        raise InputError(f"'{entry.name}' is a learner for {entry.family}, not for {family}")
    own_options(settings, "method", "preset", "checkpoint", "progress", *run)
    check_output(output, *map(settings.get, FILE_SETTINGS))
    from ..learners import train

    checkpoint = output.with_name(f"{output.name}.checkpoint")
    if checkpoint.exists():
        note(f"going on from {checkpoint}")
    with training_bar(entry.name) as progress:
        agent = train(
            entry.name, preset, checkpoint=checkpoint, progress=progress, **run, **settings
        )
    agent.save(output)
    done = agent.training
    note(
        f"wrote {output}: {entry.name}, {done.steps:,} steps in {done.seconds:.1f} s, reward "
        f"'{agent.reward}', validation gap {percent(done.validation['gap'])} with the saved "
        f"weights, from step {done.validation['steps']:,}"
    )
    if done.stopped_by == "interrupt":
        note("training was interrupted; the same command goes on with it")
