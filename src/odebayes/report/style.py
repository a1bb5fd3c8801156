"""The look of every figure: palette, panel grids and legends, without pyplot's global state."""

import io
import math
import textwrap
from collections.abc import Mapping

import matplotlib as mpl
import matplotlib.figure
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from odebayes.report.ticks import plain_log_ticks

# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = PALETTE = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
)
INK, GREY, LIGHT = "#1f2933", "#7b8794", "#d9dee3"

WIDTH = 11.0  # Inches that fill the page's column.
DPI = 130

_THEME: dict = {
    "axes.edgecolor": GREY,
    "axes.formatter.limits": (-4, 5),
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.labelcolor": INK,
    "axes.labelsize": 9,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "text.parse_math": False,
    "text.usetex": False,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}


class Figure(matplotlib.figure.Figure):
    """A figure that draws all text literally, and shows itself in a notebook."""

    def draw(self, renderer: RendererBase) -> None:
        with mpl.rc_context(_THEME):
            for ax in self.axes:
                plain_log_ticks(ax)
            for text in self.findobj(Text):
                text.set(parse_math=False, usetex=False)
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return png(self)


def figure(width: float = WIDTH, height: float = 3.6) -> tuple[Figure, Axes]:
    """One panel, with margins that adapt to its labels."""
    with mpl.rc_context(_THEME):
        fig = Figure(figsize=(width, height), layout="constrained")
        FigureCanvasAgg(fig)
        ax = fig.add_subplot()
    ax.tick_params(labelsize=8.5)
    return fig, ax


def panels(
    count: int,
    columns: int = 4,
    *,
    width: float | None = None,
    height: float = 2.3,
    legend: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A grid of `count` panels, row by row; `width` and `height` are one panel's, in inches.

    The margins are fixed, which draws several times faster than a layout engine. They hold a
    two-line title, tick labels and axis labels; `legend` keeps a strip on top for `add_legend`.
    """
    columns = max(1, min(columns, count))
    rows = max(1, math.ceil(count / columns))
    width = width or min(WIDTH / columns, 5.5)
    left, right, bottom, top = 0.72, 0.12, 0.47, 0.38
    size = (max(columns * width, 7.0 * legend), rows * height + 0.3 * legend)
    axes = []
    with mpl.rc_context(_THEME):
        fig = Figure(figsize=size)
        fig.set_layout_engine("none")
        FigureCanvasAgg(fig)
        for index in range(count):
            row, column = divmod(index, columns)
            ax = fig.add_axes(
                (
                    (column * width + left) / size[0],
                    ((rows - 1 - row) * height + bottom) / size[1],
                    (width - left - right) / size[0],
                    (height - bottom - top) / size[1],
                )
            )
            ax.tick_params(labelsize=8, length=2.5, pad=2)
            ax.locator_params(nbins=4 if width < 4 else 6, min_n_ticks=3)
            axes.append(ax)
    return fig, axes


def label(ax: Axes, title: str = "", x: str = "", y: str = "", subtitle: str = "") -> None:
    """Set the title and axis labels, wrapped or shortened to the panel's size."""
    width, height = ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi
    across, along = int(14 * (width + 0.3)), int(14 * (height + 0.6))
    lines = textwrap.wrap(title, across)
    if subtitle:
        lines = [shorten(title, across), shorten(subtitle, across)]
    elif len(lines) > 2:
        lines = [lines[0], shorten(title[len(lines[0]) :].strip(), across)]
    # A fixed y spares matplotlib from measuring every tick label to place the title.
    ax.set_title("\n".join(lines), fontsize=9, color=INK, y=1.0, pad=5, parse_math=False)
    ax.set_xlabel(shorten(x, across + 4), fontsize=8.5, labelpad=2, parse_math=False)
    ax.set_ylabel(shorten(y, along), fontsize=8.5, labelpad=2, parse_math=False)


def add_legend(fig: Figure, entries: Mapping[str, Artist | str]) -> None:
    """One legend along the top of the figure. An entry is an artist, or a colour for a line."""
    handles = [Line2D([], [], color=e, lw=2) if isinstance(e, str) else e for e in entries.values()]
    fig.legend(
        handles,
        list(entries),
        loc="outside upper left" if fig.get_constrained_layout() else "upper left",
        ncols=len(entries),
        frameon=False,
        fontsize=8.5,
        handlelength=1.6,
        columnspacing=1.4,
    )


def colors(count: int, *, ordered: bool = False) -> list[str]:
    """Distinct colours; a dark-to-light ramp if they are `ordered` or too many for the palette."""
    if count == 1 or (count <= len(PALETTE) and not ordered):
        return list(PALETTE[:count])
    return [to_hex(mpl.colormaps["viridis"](0.88 * i / (count - 1))) for i in range(count)]


def axis_scale(scale: str) -> str:
    """Matplotlib's name for the axis of a parameter that is estimated on `scale`."""
    return "linear" if scale == "lin" else "log"


def tint(color: str) -> str:
    """A paler colour, on which a dark line stands out."""
    red, green, blue = (0.4 + 0.6 * part for part in to_rgb(color))
    return to_hex((red, green, blue))


def shorten(text: str, length: int) -> str:
    """The text with its middle left out, since ids tend to differ at their ends."""
    if len(text) <= length:
        return text
    head = (length - 1) // 2
    return f"{text[:head]}…{text[head + 1 - length :]}"


def png(fig: matplotlib.figure.Figure) -> bytes:
    buffer = io.BytesIO()
    fig.savefig(buffer, format="png", dpi=DPI, facecolor="white", metadata={"Software": None})
    return buffer.getvalue()
