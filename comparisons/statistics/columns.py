"""The columns of a table of runs, and the names that a family's own keys get beside them."""

from collections.abc import Collection

ABSOLUTE = "absolute"  # in the column gap_kind, which only such studies have
BEST_KNOWN = "best known"  # in the column gap_to, likewise
NOT_FIGURES = "cost", "objective", "feasible", "allowed"  # of a score's keys
_TAKEN = frozenset(
    "instance draw family method seed sees reward status allowed feasible objective cost seconds "
    "training_seconds time_limit stopped_by reason violations objective_name objective_unit "
    "objective_sense base_family gap gap_low gap_high gap_kind gap_to gap_method gap_estimate "
    "low high reconstruction".split()
)


def setting_column(name: str) -> str:
    """The column of a setting or a size."""
    return f"setting.{name}" if _is_taken(name) else name


def figure_column(name: str, settings: Collection[str]) -> str:
    """The column of a score's figure, beside the columns of these settings."""
    return f"measure.{name}" if _is_taken(name) or name in settings else name


def key_in(column: str) -> str:
    """The family's own name for the setting or the figure in a column."""
    return column.removeprefix("setting.").removeprefix("measure.")


def _is_taken(name: str) -> bool:
    return name in _TAKEN or name.startswith(("optimum_", "method.", "setting.", "measure."))
