"""Rules that integrate the expected log likelihood over the temperature, and place its rungs.

A rule asks a `Curve` for temperatures and returns panels that tile [0, 1]. It never samples.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from odebayes.arrays import Floats

SIMPSON_LEVELS = 4
WIDEST_FIRST_PANEL = 1 / 8  # No rule is trusted next to the prior.
FINE_SIMPSON = np.array([1, 4, 2, 4, 1]) / 12
COARSE_SIMPSON = np.array([1, 0, 4, 0, 1]) / 6


class Moments(NamedTuple):
    """Of the log likelihood, by temperature. Each cumulant is the slope of the one before."""

    mean: Floats
    variance: Floats
    fourth_cumulant: Floats
    noise: Floats


type Curve = Callable[[Floats], Moments]


@dataclass(frozen=True)
class Panel:
    """The integral from the first temperature to the last is `weights @ mean + slope_weights @
    variance`, within `error`."""

    temperatures: Floats
    weights: Floats
    slope_weights: Floats
    error: float


def power_law(rungs: int, power: float) -> Floats:
    return np.linspace(0, 1, rungs) ** power


def trapezoids(curve: Curve, temperatures: Floats) -> list[Panel]:
    """The trapezoidal rule with Friel's correction by the slopes, the first Euler-Maclaurin term.

    The second term is its error.
    """
    widths, fourth = np.diff(temperatures), curve(temperatures).fourth_cumulant
    errors = _size(widths**4 / 720 * np.diff(fourth))
    return [
        Panel(np.array(ends), np.full(2, width / 2), width**2 / 12 * np.array([1, -1]), error)
        for ends, width, error in zip(pairwise(temperatures), widths, errors, strict=True)
    ]


def friel_temperatures(curve: Curve, rungs: int) -> Floats:
    """Friel, Hurn and Wyse's schedule: split the least certain interval where its tangents meet."""
    temperatures = np.array([0.0, 1.0])
    while len(temperatures) < rungs:
        mean, slope, *_ = curve(temperatures)
        gaps = _size(np.diff(temperatures) * np.diff(mean))
        # Under a wide prior the first interval would take every rung; stepping stones cross it.
        if temperatures[1] < 1e-3:
            gaps[0] = 0
        k = int(np.argmax(gaps))
        low, high = temperatures[k : k + 2]
        new = (mean[k + 1] - mean[k] + low * slope[k] - high * slope[k + 1]) / (
            slope[k] - slope[k + 1]
        )
        if not low < new < high:
            new = low + (high - low) * slope[k + 1] / (slope[k] + slope[k + 1])
        # Noisy or infinite slopes would put the new rung on top of an old one.
        share = np.clip(np.nan_to_num((new - low) / (high - low)), 0.1, 0.9)
        temperatures = np.insert(temperatures, k + 1, low + share * (high - low))
    return temperatures


def adaptive_simpson(curve: Curve, power: float, tolerance: float, noise: float) -> list[Panel]:
    """Lyness's adaptive Simpson rule in λ, where the temperature is λ to the `power`.

    A panel is halved until its two sums agree within 15 `tolerance`, or within their Monte
    Carlo error as long as that is below `noise`. Its value is extrapolated from both sums.
    There are at most 65 rungs.
    """
    panels = []
    pending = [np.linspace(0, 1, 5)]
    for level in range(SIMPSON_LEVELS + 1):
        curve(np.concatenate(pending) ** power)  # A level's rungs are sampled together.
        unsettled = []
        for nodes in pending:
            mean, *_, errors = curve(nodes**power)
            scale = (nodes[-1] - nodes[0]) * power * nodes ** (power - 1)
            contrast = scale * (FINE_SIMPSON - COARSE_SIMPSON)
            gap = float(_size(contrast @ mean))
            gap_noise = float(np.linalg.norm(contrast * errors))
            agree = gap < max(15 * tolerance, min(2 * gap_noise, noise))
            narrow = nodes[0] > 0 or nodes[-1] ** power <= WIDEST_FIRST_PANEL
            if level == SIMPSON_LEVELS or (agree and narrow):
                weights = scale * FINE_SIMPSON + contrast / 15
                panels.append(Panel(nodes**power, weights, np.zeros(5), gap / 15))
            else:
                unsettled += [np.linspace(nodes[i], nodes[i + 2], 5) for i in (0, 2)]
        if not (pending := unsettled):
            break
    return sorted(panels, key=lambda panel: panel.temperatures[0])


def _size(values: Floats) -> Floats:
    """The absolute value, infinite where a likelihood of zero has left it undefined."""
    return np.where(np.isnan(values), np.inf, np.abs(values))
