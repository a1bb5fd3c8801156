"""The report: one self-contained HTML page, made of sections."""

from __future__ import annotations

import base64
import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd
from markupsafe import Markup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONGEST_OPEN_TABLE = 15


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Table:
    """A table; its index is shown unless it is an unnamed row count. Long ones scroll."""

    frame: pd.DataFrame
    caption: str = ""
    flagged: Sequence[bool] = ()  # By row: those that the reader should look at.
    rounded: bool = False  # To four digits, even where numbers are large.


@dataclass(frozen=True)
class Picture:
    figure: Figure
    caption: str = ""

    @cached_property
    def png(self) -> bytes:
        from odebayes.report.style import png

        return png(self.figure)


@dataclass(frozen=True)
class Details:
    """Blocks that stay folded until the reader asks for them."""

    summary: str
    blocks: Sequence[Block]


# A string is a paragraph of plain text, unless `as_markup` has made it.
type Block = str | Heading | Table | Picture | Details


@dataclass(frozen=True)
class Section:
    """What one stage found. `verdict` is a sentence or two that can stand alone.

    `reliable` is None for a section that describes and passes no judgement. `caution` is
    what limits the meaning of a result, however soundly it was computed.
    """

    title: str
    verdict: str
    reliable: bool | None
    blocks: Sequence[Block] = ()
    caution: str = ""


def write_report(
    path: Path | str,
    title: str,
    sections: Sequence[Section],
    *,
    simulated: bool = False,
    facts: Mapping[str, object] | None = None,
    opening: Sequence[Block] = (),
    subtitle: str = "",
    overview: Sequence[Block] = (),
) -> Path:
    """Write the page. It opens with every verdict, the unreliable ones first.

    `facts`, such as the seed and library versions, are listed at the end. The blocks of `opening`
    come before the verdicts, and those of `overview` after them.
    """
    page = (
        _environment()
        .get_template("page.html")
        .render(
            title=title,
            sections=sections,
            unreliable=[s for s in sections if s.reliable is not None and not s.reliable],
            simulated=simulated,
            facts=facts or {},
            opening=opening,
            subtitle=subtitle,
            overview=overview,
        )
    )
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")
    return path


def as_markup(blocks: Sequence[Block]) -> Markup:
    """One block of HTML that stands for `blocks`, with their figures drawn."""
    macros: Any = _environment().get_template("blocks.html").module
    return macros.show(blocks)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("odebayes.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=_cell, classes=_classes, image=_image, with_index=_with_index)
    environment.globals.update(kind=lambda block: type(block).__name__, long=LONGEST_OPEN_TABLE)
    return environment


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    if not any(frame.index.names) and pd.api.types.is_integer_dtype(frame.index):
        return frame
    names = [name or "" for name in frame.index.names]
    return frame.reset_index(names=names, allow_duplicates=True)


def _cell(value: object, rounded: bool) -> str:
    if value is None or value is pd.NA:
        return "–"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, numbers.Integral):
        return f"{value:,}"
    if not isinstance(value, numbers.Real):
        return str(value)
    number = float(value)
    if math.isnan(number):
        return "–"
    # Log likelihoods are compared by their decimals, however large they are.
    decimals = not rounded and 100 <= abs(number) < 1e6
    text = f"{number:.2f}".removesuffix(".00") if decimals else f"{number:.4g}"
    return text.replace("inf", "∞").replace("-", "−")


def _classes(frame: pd.DataFrame) -> list[str]:
    """By column: numbers align to the right, and only sentences wrap."""

    def of(column: pd.Series) -> str:
        if column.dtype.kind in "fi":
            return "number"
        return "prose" if any(len(str(cell)) > 28 for cell in column) else "word"

    return [of(column) for _, column in frame.items()]


def _image(picture: Picture) -> dict[str, object]:
    from odebayes.report.style import WIDTH

    return {
        "data": base64.b64encode(picture.png).decode(),
        "percent": round(min(100, 100 * picture.figure.get_figwidth() / WIDTH)),
    }
