"""The command `demo`."""

from pathlib import Path
from typing import Any

from ..comparisons import compare, summarise
from ..comparisons.demo import PARTS
from ..comparisons.plots import plot_gaps, save_figure
from ..formulations.files import replacing
from ..learners import train
from .instances import check_output
from .printing import note, print_summary
from .progress import bar, training_bar


def demo(folder: Path, quick: bool) -> None:
    check_output(folder / "joint.png")
    for part in PARTS:
        agents = []
        for name, steps in part.training_steps.items():
            effort: dict[str, Any] = {"steps": 1, "validation": 1} if quick else {"steps": steps}
            with training_bar(name) as progress:
                agents.append(train(name, progress=progress, **effort, **part.settings))
            if agents[-1].training.stopped_by:
                raise KeyboardInterrupt
        instances = part.test_instances()[: 1 if quick else None]
        with bar(f"comparing on {part.family}") as advance:
            runs = compare(instances, [*part.methods, *agents], time_limit=5, progress=advance)
        title = f"{part.title}; {len(instances)} unseen instances"
        print_summary(summarise(runs), title)
        save_figure(plot_gaps(runs, title), folder / f"{part.family}.png")
        with replacing(folder / f"{part.family}.csv") as scratch:
            runs.to_csv(scratch, index=False)
    note(f"plots and every run's figures are in {folder}")
