"""What the name of a column, or a label in one, says about its content."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace(" ", "|"))


SECONDS = {"ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0, "week": 604800.0}
_TIME_UNITS = {
    "ms": _words("ms msec milliseconds?"),
    "s": _words("s secs? seconds?"),
    "min": _words("mins? minutes?"),
    "h": _words("h hrs? hours?"),
    "d": _words("d days?"),
    "week": _words("wks? weeks?"),
}
# These match a whole `key`.
_TIME = "times?|time_?points?|zeit|temps|tiempo"
_ANY_UNIT = "|".join(spelling.pattern for spelling in _TIME_UNITS.values())
TIME = re.compile(f"(elapsed_)?({_TIME})(_(in_)?({_ANY_UNIT}))?")
TIME_LIKE = re.compile(f"(t|{_ANY_UNIT})(_({_ANY_UNIT}))?|(.+_)?({_TIME})(_.+)?")
OBSERVABLE = _words("observables?(_?id)? species variable readout output analyte quantity")
VALUE = _words("values? measure(ment|d)s? observ(ation|ed) y dv conc(entration)? signal intensity")
CONDITION = _words("(simulation_?)?condition(_?id)? treatment experiment(_?id)?")
GROUP = re.compile(
    "id|(subject|cell|individual|patient|animal|mouse|rat|donor|replicate|rep|well|group|sample"
    "|batch|run)(_?(id|no|number))?"
)
ROW_NUMBER = _words(r"rownames? row index unnamed_0 no")
_ERROR = "sd|std|stdev|se|sem|sigma|err|error|cv"
_SPREAD = re.compile(f"(.*_)?({_ERROR})(_.*)?|n|count")
AVERAGE = _words("mean average avg median")
UNTREATED = _words("control ctrl? untreated unstimulated vehicle mock dmso")

_UNIT = re.compile(r"(?<=\S)\s*(?:\(([^()]*)\)|\[([^\[\]]*)\]|/\s*(\S+))$")
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_REPLICATE = re.compile(r"_(?:r|rep|replicate|cell)?_?\d+$")
_NUMBERED = re.compile(rf"(?i)(?<![^\W_])(?:r|n|{GROUP.pattern})[\s_.#]*\d+(?![^\W_]|[.,]\d)")
_LAST_NUMBER = re.compile(r"(?<![=\s_])[\s_]*[\s_#(\[]\d+[)\]]?\s*$|^[\s_#(\[]*\d+[)\]]?\s*$")


@lru_cache(maxsize=16384)
def key(label: str) -> str:
    """In lower case, without a unit and with underscores between words."""
    return _folded(without_unit(label))


def without_unit(label: str) -> str:
    return _UNIT.sub("", label)


def bracketed(label: str) -> set[str]:
    return set(_BRACKETS.findall(label))


def is_spread(label: str) -> bool:
    """As "A_sd" and "A (SEM)" are."""
    return bool(_SPREAD.fullmatch(key(label))) or spread_in_brackets(label)


def is_replicate(label: str) -> bool:
    return bool(re.fullmatch(r"(r|rep|replicate)_?\d+", _folded(label)))


def apart_from_slips(label: str) -> str:
    """The same for labels that differ only as slips of typing do."""
    return "".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")


def spread_in_brackets(label: str) -> bool:
    return any(re.fullmatch(_ERROR, _folded(part)) for part in bracketed(label))


def time_unit(label: str) -> str | None:
    """The unit of time that `label` is, or ends in."""
    last = _folded(label).rpartition("_")[2]
    return next((unit for unit, spelling in _TIME_UNITS.items() if spelling.fullmatch(last)), None)


def find(label: str, ids: Collection[str], names: Mapping[str, str]) -> str | None:
    """The id that `label` stands for: by id or by name, in any case, with or without a unit."""
    for exact in (label, without_unit(label).strip("[]")):
        if exact in ids:
            return exact
    for wanted in filter(None, (_folded(label), key(label))):
        found = [i for i in ids if _folded(i) == wanted]
        found = found or [i for i in ids if wanted in (_folded(n := names.get(i, "")), key(n))]
        if found:
            return found[0] if len(found) == 1 else None
    return None


def called(name: str, labels: Sequence[str]) -> list[int]:
    """The places of the labels that `name` means: exactly, loosely, or as their replicates."""
    for ours, theirs in ((str, str), (str.casefold,) * 2, (key, key), (key, without_replicate)):
        if found := [j for j, label in enumerate(labels) if theirs(label) == ours(name) != ""]:
            return found
    return []


def without_replicate(label: str) -> str:
    """The key of "A_1", "A rep 1 (nM)" or "A (nM) #1" without the number."""
    bare = unnumbered(label)
    return key(bare) if bracketed(bare) and bare != label else _REPLICATE.sub("", key(label))


def unnumbered(label: str) -> str:
    """Without the number of a replicate."""
    bare = _NUMBERED.sub("", label)
    bare = _LAST_NUMBER.sub("", label) if bare == label else bare
    return re.sub(r"\(\s*\)|\[\s*\]", "", bare).strip(" _,;#")


def qualifier(text: str, units: Collection[str]) -> str:
    """What is left of `text` without `units`, a replicate's number and brackets."""
    for unit in units:
        text = text.replace(unit, " ")
    return " ".join(re.sub(r"[()\[\]]", " ", unnumbered(text.strip())).split()).strip(" _,;:-")


def identifier(label: str, taken: Collection[str]) -> str:
    """A valid id that is like `label` and not among `taken`."""
    letters = unicodedata.normalize("NFKD", label)
    name = re.sub(r"\W+", "_", re.sub("[\u0300-\u036f]", "", letters), flags=re.ASCII).strip("_")
    name = name if name[:1].isalpha() else f"id_{name}".rstrip("_")
    numbered = (f"{name}_{n}" for n in range(2, len(taken) + 3))
    return name if name not in taken else next(n for n in numbered if n not in taken)


@lru_cache(maxsize=16384)
def _folded(label: str) -> str:
    return re.sub(r"[^\w+*']+", "_", label.casefold()).strip("_")
