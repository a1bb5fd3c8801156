"""The estimated parameters: scales, bounds and priors, as arrays on the estimation scale."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from odebayes.arrays import Floats, Indices, Mask
from odebayes.problem import scales
from odebayes.problem.definition import Parameter
from odebayes.problem.priors import ONE_SIGMA, Prior, PriorBlock
from odebayes.problem.scales import LOG_BASES

type _Blocks = list[tuple[Indices, PriorBlock]]

quietly = np.errstate(all="ignore")


class ParameterSpace:
    """Points are (d,) or (n, d). A prior that ends inside the table's bounds narrows them."""

    @quietly
    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self._parameters = parameters
        self.ids = [parameter.id for parameter in parameters]
        self.names = [parameter.name for parameter in parameters]
        self.scales = [parameter.scale for parameter in parameters]
        self._log_base = np.array([LOG_BASES[scale] for scale in self.scales])
        self.linear = self._log_base == 0
        bounds = np.array([supported_bounds(parameter) for parameter in parameters]).reshape(-1, 2)
        self.lower, self.upper = self.from_linear(bounds.T)
        self._nominal_values = np.array([parameter.nominal for parameter in parameters])
        self.nominal = self.from_linear(self._nominal_values)
        self.has_prior: Mask = np.array([p.prior is not None for p in parameters], dtype=bool)
        self._bounded = np.isfinite(self.upper - self.lower)
        self.improper: Mask = ~self.has_prior & ~self._bounded
        self._priors = self._blocks([p.prior or self._flat(i) for i, p in enumerate(parameters)])
        self._declared = self._blocks([parameter.prior for parameter in parameters])

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def wide(self) -> Mask:
        """Linear parameters whose bounds are decades apart. A fit treats them as logarithmic."""
        return self.linear & (self.lower > 0) & (self.upper >= 100 * self.lower)

    @quietly
    def to_linear(self, x: Floats) -> Floats:
        values = np.where(self.linear, x, np.exp(x * self._log_base))
        # Rounding must not move a nominal switching time past a measurement.
        return np.where(x == self.nominal, self._nominal_values, values)

    @quietly
    def from_linear(self, values: Floats) -> Floats:
        return scales.from_linear(values, self._log_base)

    def stretch(self, x: Floats) -> Floats:
        """The derivative of each linear value by its estimate."""
        return scales.stretch(self.to_linear(x), self._log_base)

    def large_step(self, x: Floats) -> Floats:
        """A change that is large for each parameter: a decade, or about its own size."""
        return np.where(self.linear, np.maximum(np.abs(x), self._least_size), self._decade)

    def log_prior(self, x: Floats) -> Floats:
        """A normalised density on the estimation scale, unless some prior is improper."""
        return self.log_prior_terms(x).sum(axis=-1)

    def log_prior_terms(self, x: Floats) -> Floats:
        return self._within(x, self._apply(self._priors, PriorBlock.log_density, x, 0.0))

    def log_declared_prior(self, x: Floats) -> Floats:
        """The priors as they enter PEtab's objective: no Jacobian, no truncation, 0 if blank."""
        return self._apply(self._declared, PriorBlock.log_declared, x, 0.0).sum(axis=-1)

    @quietly
    def penalty_derivatives(self, x: Floats) -> tuple[Floats, Floats]:
        """The gradient of minus `log_declared_prior` and a diagonal curvature."""
        slope, curvature = np.zeros((2, *x.shape))
        for columns, block in self._declared:
            at = ..., columns
            slope[at], curvature[at] = block.penalty_derivatives(x[at])
        return slope, curvature

    def prior_quantile(self, u: Floats) -> Floats:
        """NaN for a parameter whose prior is improper."""
        return self._apply(self._priors, PriorBlock.quantile, u, np.nan).clip(
            self.lower, self.upper
        )

    @cached_property
    def prior_range(self) -> Floats:
        """(2, d): the ends of each prior's central 68%."""
        return self.prior_quantile(ONE_SIGMA.repeat(len(self), axis=1))

    @property
    def typical(self) -> Floats:
        """The nominal point, with the prior's median where the table gives no value."""
        medians = self.prior_quantile(np.full(len(self), 0.5))
        return np.where(np.isnan(self.nominal), medians, self.nominal)

    def prior_spreads(self) -> Floats:
        """Each prior's standard deviation, roughly; inf if it says no more than bounds do."""
        points = np.nan_to_num(self.prior_range)
        shaped = np.any([self.penalty_derivatives(x)[0] != 0 for x in points], axis=0)
        return np.where(shaped, (points[1] - points[0]) / 2, np.inf)

    def start_quantile(self, u: Floats) -> Floats:
        """By the initialisation priors, else over the bounds, else by the priors, else NaN."""
        starts = self._apply(self._start_priors, PriorBlock.quantile, u, np.nan)
        # Bounds from zero say nothing of a rate's size, so a third of the starts lie far lower.
        from_zero = self.linear & (self.lower == 0)
        from_zero &= np.array([p.start_prior is None for p in self._parameters], dtype=bool)
        starts = np.where(from_zero, starts * 1e-6 ** (1 - 3 * u).clip(0), starts)
        return starts.clip(self.lower, self.upper)

    @cached_property
    def _start_priors(self) -> _Blocks:
        return self._blocks(
            [p.start_prior or self._even(i) or p.prior for i, p in enumerate(self._parameters)]
        )

    @cached_property
    def _decade(self) -> Floats:
        return np.where(self._log_base == 1, np.log(10), 1.0)

    @cached_property
    def _least_size(self) -> Floats:
        """A linear parameter that may be zero has no size of its own there."""
        span = np.where(self._bounded, self.upper - self.lower, 1e3)
        return np.where((self.lower > 0) | (self.upper < 0), 0.0, 1e-3 * span)

    def _even(self, index: int) -> Prior | None:
        """Uniform, but over wide bounds by order of magnitude: or all would lie in the top one."""
        if not (self.wide[index] and self._bounded[index]):
            return self._flat(index)
        low, high = np.log([self.lower[index], self.upper[index]])
        return Prior("uniform", low, high - low, lives_on="log")

    def _flat(self, index: int) -> Prior | None:
        if not self._bounded[index]:
            return None
        low, high, scale = self.lower[index], self.upper[index], self.scales[index]
        return Prior("uniform", low, high - low, lives_on=scale, declared_on=scale)

    @quietly
    def _blocks(self, chosen: Sequence[Prior | None]) -> _Blocks:
        members: dict[tuple[str, bool], dict[int, Prior]] = {}
        for index, prior in enumerate(chosen):
            if prior is not None:
                kind = (prior.family, prior.lives_on == self.scales[index])
                members.setdefault(kind, {})[index] = prior
        return [
            (at, PriorBlock([*group.values()], self._log_base[at], self.lower[at], self.upper[at]))
            for group in members.values()
            for at in [np.array([*group])]
        ]

    @quietly
    def _apply(
        self,
        blocks: _Blocks,
        method: Callable[[PriorBlock, Floats], Floats],
        x: Floats,
        other: float,
    ) -> Floats:
        result = np.full(x.shape, other)
        for columns, block in blocks:
            result[..., columns] = method(block, x[..., columns])
        return result

    def _within(self, x: Floats, terms: Floats) -> Floats:
        return np.where((x >= self.lower) & (x <= self.upper), terms, -np.inf)


@quietly
def supported_bounds(parameter: Parameter) -> tuple[float, float]:
    """The linear bounds within which the parameter's scale is defined and its prior has mass."""
    low, high = parameter.lower, parameter.upper
    if parameter.prior is not None:
        ends = scales.to_linear(
            np.array(parameter.prior.support), LOG_BASES[parameter.prior.lives_on]
        )
        low, high = max(low, ends[0]), min(high, ends[1])
    return (low if parameter.scale == "lin" else max(low, 0.0)), high


@quietly
def has_mass(parameter: Parameter, prior: Prior) -> bool:
    """False if the bounds lie so far out in the prior's tail that its mass there rounds to zero."""
    base = np.array([LOG_BASES[parameter.scale]])
    lower, upper = scales.from_linear(np.array(supported_bounds(parameter))[:, None], base)
    return bool(PriorBlock([prior], base, lower, upper).has_mass[0])
