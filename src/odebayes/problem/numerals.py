"""Numbers as people write them: with a decimal comma, or with marks between thousands."""

import re
from collections.abc import Collection

_TAIL = r"(?:[eE][+-]?\d+)?"
_SPACES = "[ \u00a0\u2009\u202f'’]"
# By decimal mark.
_PLAIN = {mark: re.compile(rf"[+-]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+){_TAIL}") for mark in ".,"}
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:(?:[{other}]|{_SPACES})\d{{3}})+(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
_OTHER = {".": ",", ",": "."}
# Text without these is a number as it stands, or none at all.
UNUSUAL = re.compile(f"[,−．]|{_SPACES}")
_LOOKALIKES = str.maketrans("−．０１２３４５６７８９", "-.0123456789")
_MISSING = {"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "-", "--", "–", "—", "."}


def is_missing(text: str) -> bool:
    return text.casefold() in _MISSING


def is_number(text: str) -> bool:
    return bool(_readings(text))


def respell(texts: Collection[str], decimal: str | None = None) -> tuple[dict[str, str], set[str]]:
    """The texts that are numbers, spelt as Python does, and those that could be two numbers.

    1,234 and 1.234 are settled by `decimal`, or else by the other numbers among `texts`.
    """
    readings = {text: found for text in texts if (found := _readings(text))}
    if decimal:
        return {text: found[decimal] for text, found in readings.items() if decimal in found}, set()
    certain = {text: next(iter(found)) for text, found in readings.items() if len(found) == 1}
    marks = set(certain.values())
    grouping = {_OTHER[mark] for text, mark in certain.items() if _OTHER[mark] in text}
    spelt, ambiguous = {}, set()
    for text, found in readings.items():
        own = "," if "," in text else "."
        if len(set(found.values())) == 1:
            spelt[text] = next(iter(found.values()))
        elif marks == {own} or (own == "." and "," not in marks):
            spelt[text] = found[own]
        elif marks == {_OTHER[own]} and own in grouping:
            spelt[text] = found[_OTHER[own]]
        else:
            ambiguous.add(text)
    return spelt, ambiguous


def ambiguity(text: str) -> str:
    whole, fraction = sorted(_readings(text).values(), key=len)
    return f"{text!r} is ambiguous: it has decimals ({fraction}) or thousands ({whole})."


def _readings(text: str) -> dict[str, str]:
    """By the decimal mark that each supposes."""
    text = text if text.isascii() else text.translate(_LOOKALIKES)
    readings = {}
    for mark, other in _OTHER.items():
        if _PLAIN[mark].fullmatch(text):
            readings[mark] = text.replace(mark, ".")
        elif _GROUPED[mark].fullmatch(text):
            readings[mark] = re.sub(f"[{other}]|{_SPACES}", "", text).replace(mark, ".")
    return readings
