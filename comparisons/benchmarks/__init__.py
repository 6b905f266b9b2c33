"""The measurements behind docs/benchmarks.md. Each suite prints Markdown tables."""

from collections.abc import Iterable, Sequence
from pathlib import Path

# Nothing was tuned on seeds from here on.
FIRST_SEED = 7000
# The benchmarks run in a clone, where the example families are.
EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "families"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rows appear as they are measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
