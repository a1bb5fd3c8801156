"""Errors that are the input's or the machine's fault. Anything else is a bug."""

from collections.abc import Iterable
from difflib import get_close_matches


class OdeBayesError(Exception):
    """Bad input. The message names the place and the remedy."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known name, or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
