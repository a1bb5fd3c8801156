"""Reads the options that say what to predict."""

from odebayes.errors import OdeBayesError


def parse_conditions(texts: list[str] | None) -> dict[str, dict[str, str]]:
    conditions = dict(map(_condition, texts or ()))
    if len(conditions) < len(texts or ()):
        raise OdeBayesError("Two --condition options have the same name. Rename one.")
    return conditions


def parse_scan(text: str) -> dict[str, list[float]] | None:
    if not text:
        return None
    target, values = _assignment(text, "--scan")
    return {target: parse_numbers(values, "--scan")}


def _condition(text: str) -> tuple[str, dict[str, str]]:
    """Changes without a name are their own name."""
    name, colon, changes = text.partition(":")
    if not colon and "=" in text:
        changes = text
    settings = (_assignment(part, "--condition") for part in changes.split(";") if part.strip())
    return name.strip(), dict(settings)


def _assignment(text: str, option: str) -> tuple[str, str]:
    target, _, value = (part.strip() for part in text.partition("="))
    if not (target and value):
        raise OdeBayesError(f"{option} has {text.strip()!r}. Write TARGET=VALUE.")
    return target, value


def parse_numbers(text: str, option: str) -> list[float]:
    import numpy as np

    try:
        if ":" not in text:
            return [float(part) for part in text.split(",") if part]
        first, last, count = text.split(":")
        return np.linspace(float(first), float(last), int(count)).tolist()
    except ValueError:
        raise OdeBayesError(
            f"{option} has {text!r}. Write numbers such as 0,5,10, or FIRST:LAST:COUNT."
        ) from None
