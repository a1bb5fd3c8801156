"""Parts of the sentences in messages and verdicts."""

from collections.abc import Iterable


def listing(names: Iterable[object], joint: str = "and", *, most: int = 12) -> str:
    """Names for a sentence: "a, b and c", or beyond `most` of them, "a, b and 20 more"."""
    shown = [str(name) for name in names]
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1:,} more"]
    return f" {joint} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    """Such as "1 group" or "2,000 groups"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
