"""The measures of `partial`."""

from .measures import Chart, FamilyMeasures, Measure

NAMED = {
    "energy": Measure("energy (J)", "energy_j"),
    "time": Measure("time of a round (s)", "time_s"),
    "total_energy": Measure("energy (J per device)", "energy_j", lambda runs: runs["devices"]),
}
MEASURES = FamilyMeasures(
    NAMED,
    charts=tuple(
        Chart(f"round-{name}", f"The {name} of a round.", NAMED[name].title, {name: NAMED[name]})
        for name in ("energy", "time")
    ),
    charts_title="Energy and time",
)
