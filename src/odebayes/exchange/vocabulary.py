"""What a label in a plain table refers to in the model."""

import re
from collections.abc import Collection

from odebayes.exchange import names
from odebayes.model.system import System

_NUMBER = r"\d+(?:\.\d+|,\d{1,2})?(?:[eE][+-]?\d+)?"
# Only a unit tells "EGF 2 nM" from "cell 2" and "EGF 10 min".
_AMOUNT = r"[fpnuµμm]?(?:M|mol|g|I?U)(?:/\w+)?(?!\w)|%"
_SETTINGS = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<name>[\w-]+)\s*=\s*(?P<value>{_NUMBER})\s*(?P<unit>{_AMOUNT})?",
        rf"(?P<name>[\w-]+)[\s:(\[]+(?P<value>{_NUMBER})\s*(?P<unit>{_AMOUNT})",
        rf"(?<![\w.,])(?P<value>{_NUMBER})\s*(?P<unit>{_AMOUNT})\s+(?P<name>[\w-]+)",
    )
]
_WORD = re.compile(r"[^\s_,;:()\[\]]+")
_MOST_WORDS = 4  # In the name of a quantity.

# A value and its unit, by the parameter or species that gets it.
type Settings = dict[str, tuple[float, str]]


class Vocabulary:
    def __init__(self, system: System) -> None:
        rates = {flux.rate for flux in system.fluxes}
        derived = [s for s, rule in system.rules.items() if rule not in rates]
        #: What can be measured.
        self.varying = [s.name for s in (*system.states, *derived) if s.name.isidentifier()]
        self._constants = [s.name for s in system.constants]
        self._settable = [*self._constants, *(s.name for s in system.states)]
        self._names = system.names

    def measured(self, label: str) -> str | None:
        """The quantity that a column or label is named after."""
        if names.spread_in_brackets(label):
            return None
        spellings = (label, names.without_replicate(label))
        found = (names.find(spelling, self.varying, self._names) for spelling in spellings)
        return next(filter(None, found), None)

    def constant(self, label: str) -> str | None:
        return names.find(label, self._constants, self._names)

    def measured_within(self, label: str) -> tuple[str, str] | None:
        """The quantity that part of a label names, as in "pERK, low dose", and the other words."""
        given = self._given(label)
        words = [w for w in _WORD.finditer(label) if not any(_overlap(w, g) for _, g in given)]
        for length in range(min(_MOST_WORDS, len(words)), 0, -1):
            for first, last in zip(words, words[length - 1 :], strict=False):
                part = label[first.start() : last.end()]
                if part == names.without_unit(part) and (
                    quantity := names.find(part, self.varying, self._names)
                ):
                    return quantity, f"{label[: first.start()]} {label[last.end() :]}"
        return None

    def settings(self, labels: Collection[str]) -> dict[str, dict[str, float]]:
        """The values that labels such as "EGF 2 nM" and "control" stand for, by label.

        What a label leaves out is zero. Unless every word is understood, and each target has one
        unit throughout, there are none.
        """
        found = {label: self._stated(label) for label in labels}
        stated = {label: values for label, values in found.items() if values is not None}
        units = {(k, unit) for own in stated.values() for k, (value, unit) in own.items() if value}
        targets = list(dict.fromkeys(target for own in stated.values() for target in own))
        if len(stated) < len(found) or not targets or len(units) > len(dict(units)):
            return {}
        return {
            label: {target: own.get(target, (0.0, ""))[0] for target in targets}
            for label, own in stated.items()
        }

    def _stated(self, label: str) -> Settings | None:
        if names.UNTREATED.fullmatch(names.key(label)):
            return {}
        settings: Settings = {}
        for target, match in self._given(label):
            if target in settings:
                return None
            unit = re.sub("[µμ]", "u", match["unit"] or "").replace("L", "l")
            settings[target] = (float(match["value"].replace(",", ".")), unit)
            label = label.replace(match[0], " ", 1)
        return None if set(re.findall(r"\w+", label)) - {"and"} or not settings else settings

    def _given(self, label: str) -> list[tuple[str, re.Match[str]]]:
        """The parts of a label that give something in the model a value."""
        found: list[tuple[str, re.Match[str]]] = []
        # The amount in "pERK 2 nM EGF" is that of the name after it, unless that has its own.
        amount_first = not re.search(rf"{_NUMBER}\s*(?:{_AMOUNT})\W*$", names.unnumbered(label))
        for pattern in _SETTINGS[::-1] if amount_first else _SETTINGS:
            for match in pattern.finditer(label):
                target = names.find(match["name"], self._settable, self._names)
                if target and not any(_overlap(match, other) for _, other in found):
                    found.append((target, match))
        return found


def _overlap(one: re.Match[str], other: re.Match[str]) -> bool:
    return one.start() < other.end() and other.start() < one.end()
