"""Thermodynamic integration and stepping stones: the log evidence as a sum over temperatures.

The expected log likelihood can be astronomically low near the prior, where no quadrature rule
can follow it. So the first panel, and any whose quadrature error is too large, is crossed on
stepping stones, which estimate its integral directly.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.weights import effective_count, log_mean, mean_variance
from odebayes.selection import quadrature
from odebayes.selection.annealing import anneal
from odebayes.selection.atlas import Atlas
from odebayes.selection.estimate import Estimate, Integrand
from odebayes.selection.ladder import Ladder
from odebayes.selection.options import METHODS
from odebayes.selection.quadrature import Panel
from odebayes.selection.work import Work

LEAST_OVERLAP = 0.005


@dataclass(frozen=True)
class Route:
    """Panels for quadrature and pairs of temperatures for stepping stones, which tile [0, 1]."""

    panels: list[Panel]
    stones: list[tuple[float, float]]

    @property
    def error(self) -> float:
        return float(sum(panel.error for panel in self.panels))


def integrate(work: Work, method: str, known: Atlas) -> Estimate:
    """From the prior to the posterior, whose modes the `known` atlas helps to reach.

    A pilot run settles the route and the length of each rung, and is then discarded. A rung that
    has missed its lower tail looks precise, so stopping each by its own error would bias the sum.
    """
    ladder = Ladder(work, known, anneal(work, known))
    work.phase = METHODS[method]
    rule, wanted, reserve = _rule(ladder, method), work.options.std_error, work.left // 2
    while True:
        route = _route(ladder, rule())
        variances = _summed(ladder, method, route)[1]
        rungs = ladder.visit(variances)
        slow = [rung for rung in rungs if not rung.mixed]
        if not ladder.double(slow, reserve):
            break
    # Steps in proportion to each rung's spread give the least variance for their number.
    room, piloted = wanted**2 - route.error**2, np.array([rung.values.shape[1] for rung in rungs])
    spreads = np.sqrt(np.array([*variances.values()]) * piloted)
    steps = np.maximum(1.15 * spreads * spreads.sum() / room, 2 / 3 * piloted)
    for rung in rungs:
        rung.restart()
    more, done = 1.0, 0.0
    while True:
        affordable = ladder.extend(rungs, more * steps)
        estimate, done = _summed(ladder, method, route)[0], done + more
        if not (affordable and estimate.std_error > wanted):
            break
        more = done * np.clip(1.1 * estimate.monte_carlo_error**2 / room - 1, 0.2, 2)
    doubt = f"The chains did not mix at {len(slow)} of {len(rungs)} temperatures."
    return estimate.doubted(doubt) if slow else estimate


def _rule(ladder: Ladder, method: str) -> Callable[[], list[Panel]]:
    options = ladder.work.options
    if method == "stepping-stone":
        return lambda: [Panel(np.array([0.0, 1.0]), np.zeros(2), np.zeros(2), np.inf)]
    if method.startswith("ti-simpson"):
        power = options.power if method == "ti-simpson-power" else 1.0
        tolerance, noise = options.std_error / 50, options.std_error / 2
        return partial(quadrature.adaptive_simpson, ladder.moments, power, tolerance, noise)
    if method == "ti-friel":
        temperatures = quadrature.friel_temperatures(ladder.moments, options.rungs)
    else:
        temperatures = quadrature.power_law(options.rungs, options.power)
    return partial(quadrature.trapezoids, ladder.moments, temperatures)


def _route(ladder: Ladder, panels: list[Panel]) -> Route:
    """Quadrature takes the most accurate panels, up to half of the requested error."""
    first, *others = panels
    others.sort(key=lambda panel: panel.error)
    errors = np.cumsum([panel.error for panel in others])
    kept = int(np.sum(errors <= ladder.work.options.std_error / 2))
    stones = [pair for panel in (first, *others[kept:]) for pair in pairwise(_steps(ladder, panel))]
    ladder.visit(low for low, _ in stones)
    return Route(others[:kept], stones)


def _summed(ladder: Ladder, method: str, route: Route) -> tuple[Estimate, dict[float, float]]:
    """The estimate, and what each temperature adds to its variance."""
    total, overlap = 0.0, 1.0
    influence: dict[float, Floats] = defaultdict(lambda: np.zeros(()))
    for panel in route.panels:
        terms = zip(panel.temperatures, panel.weights, panel.slope_weights, strict=True)
        for temperature, weight, slope_weight in terms:
            values = ladder.rungs[temperature].values
            values = weight * values + slope_weight * (values - values.mean()) ** 2
            total += values.mean()
            influence[temperature] = influence[temperature] + values
    for low, high in route.stones:
        log_ratios = (high - low) * ladder.rungs[low].values
        rise, relative = log_mean(log_ratios)
        total += rise
        influence[low] = influence[low] + relative
        overlap = min(overlap, effective_count(log_ratios[log_ratios > -np.inf]) / relative.size)
    variances = {t: mean_variance(values) for t, values in influence.items()}

    temperatures = np.array(sorted({*influence, 1.0}))
    mean, *_, noise = ladder.moments(temperatures)
    draws = np.array([ladder.rungs[t].values.size for t in temperatures])
    stepped = np.isin(temperatures, [low for low, _ in route.stones])
    estimate = Estimate(
        method,
        float(total),
        float(np.sqrt(sum(variances.values()))),
        route.error,
        doubts=("Neighbouring temperatures barely overlap.",) * (overlap < LEAST_OVERLAP),
        integrand=Integrand(temperatures, mean, noise, draws, stepped),
    )
    return estimate, variances


def _steps(ladder: Ladder, panel: Panel) -> Floats:
    """The panel's temperatures, with the annealed ones between them, which are known to overlap."""
    low, high = panel.temperatures[[0, -1]]
    between = ladder.waypoints[(low < ladder.waypoints) & (ladder.waypoints < high)]
    return np.union1d(panel.temperatures, between)
