"""The one error that bad input raises, and the wording that goes with it."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that the user can fix. The message names the cause."""


class CannotModelError(InputError):
    """The problem has no model that a solver can take, so nothing can be proven about it."""


def require_known(kind: str, name: object, known: Iterable[str]) -> None:
    """Refuse a name that is not among the known ones, and suggest the nearest."""
    names = list(known)
    if name in names:
        return
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.5)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"use one of: {', '.join(names)}"
    raise InputError(f"unknown {kind} {name!r:.80}; {hint if names else 'there are none to set'}")


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of a file or key in front of any input error raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except OSError as error:
        raise InputError(f"{source}: {error.strerror or error}") from None
