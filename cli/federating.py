"""The command `federate`."""

from pathlib import Path
from typing import Any

from .. import learners
from ..comparisons.federated.costs import history_of, training_costs
from ..comparisons.federated.fitting import fit_accuracy
from ..comparisons.federated.tables import final_figures
from ..comparisons.formatting import percent
from ..comparisons.report.tables import as_table, write_csv
from ..comparisons.studies.catalogue import find_method
from ..formulations.errors import InputError
from ..formulations.families import load
from ..formulations.files import folded_keys
from ..solvers import load_decision, solve
from .instances import check_output, check_plot, own_options
from .printing import print_table


def federate(
    file: Path | None,
    methods: list[str],
    decisions: list[Path],
    data: Path | None,
    fit: bool,
    settings: dict[str, Any],
    output: Path | None,
    plot: Path | None,
) -> None:
    check_output(output, file, data, *decisions)
    check_plot(plot, output)
    settings = folded_keys(settings)
    own_options(settings, "data")
    if (methods or decisions) and (fit or file is None):
        raise InputError("--method and --decision need an instance FILE, and no --fit")
    if fit and plot:
        raise InputError("--fit has no figure; drop --plot")
    instance = file and load(file)
    if fit:
        table = _fit(instance, data, settings)
    else:
        if instance:
            chosen: dict[str, Any] = {
                str(each): load_decision(instance, each) for each in decisions
            }
            for name in methods or ["exact"] * (not decisions):
                chosen[name] = solve(instance, find_method(name.lower()), seed=settings["seed"])
            table = training_costs(instance, chosen, data, **settings)
        else:
            table = history_of(learners.federate(data, **settings), "FedAvg", settings["seed"])
        print_table(final_figures(table), table["data"].iloc[0])
    if output:
        write_csv(table, output)
    if plot:
        from ..comparisons import plots

        plots.save_figure((plots.plot_training_costs if file else plots.plot_training)(table), plot)


def _fit(instance: Any, data: Path | None, settings: dict[str, Any]) -> Any:
    found = fit_accuracy(instance, data, **settings)
    print_table(as_table(found.rounds, 1), f"rounds to the target; {found.data}")
    values = ", ".join(f"{name}={value:.5g}" for name, value in found.accuracy.items())
    print(f'\nwithin {percent(found.error)}: --set "accuracy={{{values}}}"')
    return found.rounds
