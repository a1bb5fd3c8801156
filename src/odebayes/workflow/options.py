"""A stage's options as they are saved, and how two sets of them differ."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

from odebayes.workflow.records import digest, is_problem, saved_fields


def describe_options(options: Any, prefix: str = "") -> dict[str, Any]:
    """Options as flat JSON. A value that is not plain, such as an array, is named by its digest."""
    if is_dataclass(options):
        options = {field.name: getattr(options, field.name) for field in saved_fields(options)}
    described: dict[str, Any] = {}
    for key, value in (options or {}).items():
        if isinstance(value, Mapping) or (is_dataclass(value) and not is_problem(value)):
            described |= describe_options(value, f"{prefix}{key}.")
        else:
            described[f"{prefix}{key}"] = _plain(value)
    return described


def _plain(value: Any) -> Any:
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, float) and not abs(value) < float("inf"):
        return repr(value)
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return f"<digest {digest(value)[:12]}>"


def changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    return "; ".join(
        f"{key} was {old.get(key)!r} and is now {new.get(key)!r}"
        for key in old | new
        if old.get(key) != new.get(key)
    )


def grows(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Whether `new` asks for at least all that `old` did."""
    return all(
        a == b or (isinstance(a, int | float) and isinstance(b, int | float) and a < b)
        for a, b in ((old.get(key), new.get(key)) for key in old | new)
    )
