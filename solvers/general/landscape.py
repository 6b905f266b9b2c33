"""An instance as a function from genes to costs, which remembers the best genes that it saw."""

import numpy as np

from ...formulations.base import Decision, Instance
from ...formulations.families import family_of
from ...formulations.family import Family
from ...formulations.quantities import Floats
from ..gaps import is_allowed_rank, ranking_costs

# Far below what a score allows, so that a search gains nothing from that tolerance.
SEARCH_TOLERANCE = 1e-10
MOST_REMEMBERED = 20_000_000  # genes
GENES_AT_ONCE = 1_000_000


class Landscape:
    def __init__(self, instance: Instance, family: Family | None = None) -> None:
        self.instance, self.family = instance, family or family_of(instance)
        self.space = self.family.space(instance)
        self.evaluations = 0
        self.best_rank = np.inf
        self.best_genes = np.zeros(self.space.size)
        self._known: dict[bytes, list[float]] = {}

    @property
    def rows_at_once(self) -> int:
        """How many decisions to score between two looks at the clock."""
        return int(np.clip(GENES_AT_ONCE // (10 * self.space.size), 1, 256))

    @property
    def best_cost(self) -> float:
        """Infinite until an allowed decision has been seen."""
        return self.best_rank if is_allowed_rank(self.best_rank) else np.inf

    def decision(self, genes: Floats | None = None) -> Decision:
        """The decision of these genes, or of the best ones."""
        choices = self.space.decode(self.best_genes if genes is None else genes)
        return self.family.complete(self.instance, choices)

    def figures(self, genes: Floats) -> tuple[Floats, Floats]:
        """The costs and the violations of a stack of genes."""
        if not self.space.is_discrete:
            return self._evaluated(genes)
        # A search among integers meets the same decision again and again.
        if len(self._known) * (self.space.size + 20) > MOST_REMEMBERED:
            self._known.clear()
        keys = [row.tobytes() for row in genes]
        new = {key: row for row, key in enumerate(keys) if key not in self._known}
        if new:
            figures = np.column_stack(self._evaluated(genes[list(new.values())]))
            self._known.update(zip(new, figures.tolist(), strict=True))
        costs, violations = np.transpose([self._known[key] for key in keys])
        return costs, violations

    def ranks(self, genes: Floats) -> Floats:
        """A number for each row of a stack: lower is better, and allowed decisions are lowest."""
        return ranking_costs(*self.figures(genes), SEARCH_TOLERANCE)

    def rank(self, genes: Floats) -> float:
        return float(self.ranks(genes[None])[0])

    def _evaluated(self, genes: Floats) -> tuple[Floats, Floats]:
        costs, violations = self.family.score_stack(self.instance, self.space.decode(genes))
        self.evaluations += len(genes)
        ranks = ranking_costs(costs, violations, SEARCH_TOLERANCE)
        best = int(ranks.argmin())
        if ranks[best] < self.best_rank:
            self.best_rank, self.best_genes = float(ranks[best]), genes[best].copy()
        return costs, violations
