"""The commands and their options. Each imports its work late, so that --help is quick."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from . import options as o

app = typer.Typer(
    help="Proven optima for edge offloading, and how far heuristics and deep RL are from them.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"offgap {version('offgap')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="For plots and tables.")
    ] = Path("offgap-demo"),
    quick: Annotated[
        bool, Option("--quick", help="Train for a moment only, to try the command.")
    ] = False,
) -> None:
    """Compare GAs and learners with the optimum, in both families."""
    from .comparing import demo

    demo(output, quick)


@app.command()
def generate(
    family: o.Family,
    output: o.Output,
    preset: o.Preset = None,
    devices: o.Devices = None,
    cells: o.Cells = None,
    slots: o.Slots = None,
    seed: o.Seed = 0,
    sites: o.Sites = None,
    users: o.Users = None,
    assignments: o.Assignments = None,
) -> None:
    """Write a random instance."""
    from .instances import generate

    named = {"devices": devices, "cells": cells, "slots": slots, "sites": sites, "users": users}
    generate(family, preset, seed, o.read_assignments(assignments, **named), output)


@app.command()
def solve(
    file: o.InstanceFile,
    method: Annotated[str | None, Option(help="See `offgap methods`.  [default: exact]")] = None,
    agent: Annotated[
        Path | None, Option(metavar="FILE", help="A file from `offgap train`.")
    ] = None,
    gap: Annotated[float, Option(help="The relative gap to prove.")] = 1e-4,
    time_limit: Annotated[float, Option(help="Seconds.")] = 60,
    seed: o.Seed = 0,
    strict: o.Strict = False,
    form: o.Form = None,
    solver: Annotated[
        str | None, Option(help="highs, scip or any solver that Pyomo knows.")
    ] = None,
    assignments: o.Assignments = None,
    as_json: o.AsJson = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Save the result.")
    ] = None,
) -> None:
    """Find the optimum of an instance, or run another method on it."""
    from .solving import choose_method, solve

    changes, settings = o.split_method_settings(o.read_assignments(assignments))
    settings |= o.read_assignments(None, form=form, solver=solver)
    budget = {"gap": gap, "time_limit": time_limit, "seed": seed, "strict": strict}
    solve(file, changes, choose_method(method, agent), settings, budget, as_json, output)


@app.command()
def check(
    file: o.InstanceFile,
    decision: Annotated[Path, Argument(metavar="DECISION", help="A decision or a result file.")],
    strict: o.Strict = False,
    assignments: o.Assignments = None,
    as_json: o.AsJson = False,
) -> None:
    """Score a decision from anywhere."""
    from .instances import check

    check(file, o.read_assignments(assignments), decision, strict, as_json)


@app.command()
def train(
    family: o.Family,
    method: Annotated[str, Option(help="A learner from `offgap methods`.")],
    output: o.Output,
    preset: o.Preset = None,
    devices: o.Devices = None,
    cells: o.Cells = None,
    slots: o.Slots = None,
    seed: o.Seed = 0,
    sites: o.Sites = None,
    users: o.Users = None,
    assignments: o.Assignments = None,
    steps: Annotated[
        int | None, Option(help="Slots (joint) or instances (partial) to play.")
    ] = None,
    time_limit: Annotated[
        float | None, Option(help="Seconds. Without --steps, all are used.")
    ] = None,
    torch_device: Annotated[str, Option(help="Such as cpu, cuda or mps.")] = "cpu",
) -> None:
    """Train a learner. If it is killed, the same command goes on."""
    from .training import train

    named = {"devices": devices, "cells": cells, "slots": slots, "sites": sites, "users": users}
    run = {"seed": seed, "steps": steps, "time_limit": time_limit, "torch_device": torch_device}
    train(family, method, preset, run, o.read_assignments(assignments, **named), output)


@app.command()
def export(
    file: o.InstanceFile,
    output: o.Output,
    form: o.Form = None,
    strict: o.Strict = False,
    assignments: o.Assignments = None,
) -> None:
    """Write the model as .lp or .mps (linear models) or .nl (all)."""
    from .instances import export

    export(file, o.read_assignments(assignments), form, strict, output)


@app.command()
def methods(as_json: o.AsJson = False) -> None:
    """List the methods, what each may see, and its settings."""
    from .printing import print_methods

    print_methods(as_json)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except ValueError as error:
        from ..formulations.errors import InputError

        if not isinstance(error, InputError):
            raise
        print(f"offgap: {error}", file=sys.stderr)
        sys.exit(2)
