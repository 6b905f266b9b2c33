"""Methods side by side, each measured against the optimum."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .running import compare
    from .summary import summarise

__all__ = ["compare", "summarise"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import running, summary  # pandas is slow to load

    return running.compare if name == "compare" else summary.summarise
