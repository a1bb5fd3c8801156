"""The likelihood of a definition and its derivatives, as functions of arrays of parameters."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from odebayes.arguments import require_count
from odebayes.arrays import Floats, Indices, Mask
from odebayes.errors import OdeBayesError
from odebayes.model.integrator import Accuracy
from odebayes.problem import tuning
from odebayes.problem.definition import Definition
from odebayes.problem.formulas import Formulas
from odebayes.problem.noise import Noise
from odebayes.problem.observation import Observation
from odebayes.problem.plan import Plan
from odebayes.problem.remembering import remembered
from odebayes.problem.simulator import Simulator
from odebayes.problem.space import ParameterSpace, quietly

# Larger batches are evaluated in parts, which keeps them in the processor's cache.
_BATCH_CELLS = 200_000
# Microseconds a gradient. Beyond this the first call would wait too long for a check.
_TOO_COSTLY_TO_CHECK = 1e6

# From weights for the states to their sum's derivatives by the dynamic parameters.
type Pullback = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Linearization:
    """The log likelihood, its gradient, and its Gauss-Newton matrix (minus the curvature)."""

    value: float
    gradient: Floats
    fisher: Floats


class Likelihood:
    """What algorithms use of a `Problem`, which adds the tables."""

    # Conditions that CVODES solves at the same time; see `with_threads`.
    _threads = 1
    # Whether `accuracy` also serves the points that are far from the nominal values.
    _one_accuracy = False
    # An accuracy for likelihoods, and the one for gradients that was derived from it.
    _gradients: tuple[Accuracy, Accuracy] | None = None

    def __init__(self, definition: Definition, name: str, solver: str) -> None:
        self.definition, self.name, self.solver = definition, name, solver
        self.space = ParameterSpace(self.definition.estimated)
        self.observed: Floats = self.definition.rows["value"].to_numpy()
        self._checked_at: Floats | None = None
        self._simulator  # noqa: B018 - faults in the model's values show when it is loaded

    def __getstate__(self) -> dict[str, Any]:
        """Generated functions and solvers are rebuilt wherever the problem travels."""
        local = ("plan", "_simulator", "_observation", "space", "noise", "measurements")
        return {name: value for name, value in vars(self).items() if name not in local}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.space = ParameterSpace(self.definition.estimated)

    def __copy__(self) -> Self:
        self._observation, self.noise, self.dynamic  # noqa: B018 - built once, for every copy
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    # What the problem is.

    @property
    def parameter_ids(self) -> list[str]:
        return list(self.space.ids)

    @property
    def nominal(self) -> Floats:
        return self.space.nominal.copy()

    @cached_property
    def noise(self) -> Noise:
        kinds = {
            o.id: (o.distribution, o.transformation) for o in self.definition.observables.values()
        }
        return Noise([kinds[name] for name in self.definition.rows["observable"]], self.observed)

    @cached_property
    def dynamic(self) -> Mask:
        """The parameters that reach an ODE solve. The others only enter observables and noise."""
        return np.isin(np.arange(len(self.space)), self._simulator.dynamic)

    @property
    def incidence(self) -> Mask:
        """(m, d): which parameters appear directly in which measurement's formulas."""
        return self._observation.incidence

    @property
    def cost(self) -> float:
        """Roughly, the microseconds that one likelihood takes."""
        return self._simulator.cost + 0.05 * len(self.observed)

    @property
    def jacobian_cost(self) -> float:
        """Roughly, how many solves one call of `sensitivities` costs."""
        return 2 + 0.6 * self._simulator.directions

    # Densities.

    def log_likelihood(self, x: ArrayLike) -> Any:
        """With PEtab's normalisation; -inf where the solver fails."""
        x = self._points(x)
        if x.ndim == 1:
            return float(self._terms_at(x).sum())
        rows = max(1, _BATCH_CELLS // (1 + len(self.observed) + self._simulator.size))
        parts = np.split(x, range(rows, len(x), rows))
        return np.concatenate([self._terms_at(part).sum(axis=1) for part in parts])

    def log_prior(self, x: ArrayLike) -> Any:
        """A normalised density on the estimation scale."""
        return self.space.log_prior(self._points(x))

    def gradient(self, x: ArrayLike) -> Floats:
        """Of `log_likelihood`, by forward or adjoint sensitivities; NaN where the solver fails."""
        x, checked = self._points(x), self.for_gradients()
        return np.array([checked._gradient(point) for point in np.atleast_2d(x)]).reshape(x.shape)

    # The steps behind them, for algorithms that save solves.

    @quietly
    def solve(self, x: Floats) -> Floats:
        """The states that the measurements read, NaN where the solver fails. The costly step."""
        return self._solve(x, self.space.to_linear(x), self.dynamic)

    @quietly
    def solve_with_sensitivities(self, x: Floats) -> tuple[Floats, Floats]:
        """At one point, the states (k,) and their derivatives (k, d)."""
        states, tangents = self._tangents(x, self.space.to_linear(x), self.space.stretch(x))
        sensitivities = np.zeros((len(states), len(x)))
        sensitivities[:, self.dynamic] = tangents
        return states, sensitivities

    def sensitivities(self, x: Floats) -> Floats:
        return self.solve_with_sensitivities(x)[1]

    @quietly
    def observe(self, x: Floats, states: Floats) -> tuple[Floats, Floats]:
        """Each measurement's mean, and the value of its noise formula."""
        return self._observation(self.space.to_linear(x), states)

    def log_likelihood_terms(self, x: Floats, states: Floats) -> Floats:
        return self.noise.log_density(*self.observe(x, states))

    def residuals(self, x: Floats, states: Floats) -> Floats:
        return self.noise.residuals(*self.observe(x, states))

    @quietly
    def observation_jacobian(
        self, x: Floats, states: Floats, sensitivities: Floats | None = None
    ) -> Any:
        """(2m, d): the derivatives of the means, then of the noise values, at one point.

        Without `sensitivities` the states count as fixed.
        """
        space = self.space
        return self._observation.jacobian(
            space.to_linear(x), space.stretch(x), states, sensitivities
        )

    @quietly
    def linearize(
        self,
        x: Floats,
        states: Floats,
        sensitivities: Floats | None = None,
        *,
        expected: bool = True,
    ) -> Linearization:
        """At one point. See `Noise.scores` for `expected`."""
        mean, noise = self.observe(x, states)
        value = float(self.noise.log_density(mean, noise).sum())
        scores = self.noise.scores(mean, noise, expected)
        slopes, curvatures = np.concatenate(scores[:2]), np.concatenate(scores[2:])
        gradient, fisher = self._observation.normal_equations(
            self.space.to_linear(x),
            self.space.stretch(x),
            states,
            sensitivities,
            slopes,
            curvatures,
        )
        return Linearization(value, gradient if value > -np.inf else gradient + np.nan, fisher)

    def linearized_at(self, x: Floats) -> Linearization:
        return self.linearize(x, *self.solve_with_sensitivities(x))

    # Many problems as one.

    @property
    def layout(self) -> Hashable | None:
        """Equal for problems that differ only in numbers; None unless they are solved exactly."""
        if not self._simulator.exact:
            return None
        parts = self._simulator, self._observation.formulas, self.noise
        return repr(self.definition.estimated), *(part.layout for part in parts)

    @staticmethod
    def stacked[Kind: Likelihood](problems: Sequence[Kind], owners: Indices) -> Kind:
        """For the values at one batch, whose point i is in `problems[owners[i]]`.

        The problems must have one `layout`. No point's values depend on the others.
        """
        twin = copy(problems[0])
        twin._simulator = Simulator.stacked([p._simulator for p in problems], owners)
        twin.noise = Noise.stacked([p.noise for p in problems], owners)
        twin._observation = copy(twin._observation)
        formulas = [p._observation.formulas for p in problems]
        twin._observation.formulas = Formulas.stacked(formulas, owners)
        return twin

    # Accuracy.

    @cached_property
    def accuracy(self) -> Accuracy:
        """Checked against a tight solve: near the nominal values, or where `tuned_at` says."""
        if self._simulator.exact:
            return Accuracy(tuning.TIGHT)
        nearby = self._checked_at is None
        return self._remembered("near", lambda: tuning.checked_accuracy(self._subject(), nearby))

    def with_accuracy(self, accuracy: Accuracy) -> Self:
        """At every point."""
        twin = copy(self)
        twin.accuracy, twin._one_accuracy = accuracy, True
        return twin

    def for_gradients(self) -> Self:
        """The same problem, with its gradient checked against a tight one."""
        accuracy = self.accuracy
        if self._simulator.exact or accuracy.sensitivity_rtols or accuracy.follows:
            return self
        if self._gradients is None or self._gradients[0] is not accuracy:
            self._gradients = accuracy, self._remembered("gradient", self._gradient_accuracy)
        checked = self._gradients[1]
        return self.with_accuracy(checked) if checked.sensitivity_rtols else self

    def _gradient_accuracy(self) -> Accuracy:
        x, space, base = self._reference_point(), self.space, self.accuracy
        points = self._subject().beside(np.array([0.004, 0.02]))

        def gradients(trial: Accuracy) -> Floats:
            twin = self.with_accuracy(trial)
            found = np.array(list(map(twin._backward if trial.adjoint else twin._forward, points)))
            # On the linear scale, one small parameter can hide all the others in the norm.
            return np.vstack([found, found * space.large_step(x)])

        suits = self._simulator.suits_adjoint(space.to_linear(x), base)
        if suits and (backward := tuning.checked_for_adjoint(gradients, base)):
            return backward
        if self.cost * self.jacobian_cost > _TOO_COSTLY_TO_CHECK:
            return base
        return tuning.checked_for_gradients(gradients, base)

    def _remembered(self, purpose: str, check: Callable[[], Accuracy]) -> Accuracy:
        key = self._cache_key()
        return remembered(f"{key} {purpose}", check) if key else check()

    def _cache_key(self) -> str | None:
        """Stands for all that the checks of accuracy depend on. None if they are not kept."""
        return None

    def with_threads(self, threads: int) -> Self:
        """The same problem and results, with up to `threads` conditions solved at the same time."""
        twin = copy(self)
        twin._threads = require_count("threads", threads, 1)
        return twin

    def _threaded(self, accuracy: Accuracy) -> Accuracy:
        return accuracy if self._threads == 1 else replace(accuracy, threads=self._threads)

    def following(self, rtol: float) -> Self:
        """For one optimiser's path: see `Accuracy.follows`. It knows nothing of nominal values."""
        return self.with_accuracy(Accuracy(rtol, follows=True))

    def tuned_at(self, x: Floats) -> Self:
        """The same problem, with its tolerances checked against a tight solve at `x`."""
        if self._checked_at is not None and np.array_equal(x, self._checked_at):
            return self
        twin = copy(self)
        twin._checked_at, twin._one_accuracy = np.array(x), True
        vars(twin).pop("accuracy", None)
        return twin

    def tight(self) -> Self:
        """The same problem, solved as accurately as the solver can."""
        rtol = min(10 * tuning.TIGHT, self.accuracy.rtol)
        sizes = self.accuracy.sizes
        return self.with_accuracy(
            Accuracy(rtol, self.accuracy.follows, sensitivity_rtols=(rtol, rtol), sizes=sizes)
        )

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.definition)

    @cached_property
    def _simulator(self) -> Simulator:
        return Simulator(self.plan, self.solver)

    @cached_property
    def _observation(self) -> Observation:
        return Observation(self.definition, self.plan, self._simulator)

    def _solve(self, x: Floats, values: Floats, judged: Mask | slice = slice(None)) -> Floats:
        """Errors weigh more as the fit worsens, so far points have tolerances of their own.

        `judged` picks the parameters that can make a point far.
        """
        solve = self._simulator.solve
        if self._one_accuracy or self._simulator.exact:
            states = solve(np.atleast_2d(values), self._threaded(self.accuracy))
            return states[0] if x.ndim == 1 else states
        if x.ndim == 2:
            rows = [self._solve(*point, judged) for point in zip(x, values, strict=True)]
            return np.array(rows).reshape(len(x), self._simulator.size)
        low, high = self._nearby
        near = ((low <= x) & (x <= high))[judged].all()
        return solve(values[None], self._threaded(self.accuracy if near else self._far_accuracy))[0]

    @cached_property
    def _nearby(self) -> tuple[Floats, Floats]:
        """A nominal zero on a log scale is at -inf, and its neighbours lie on the bound."""
        centre, space = self._reference_point(), self.space
        reach = tuning.NEAR * space.large_step(centre)
        ends = np.sort([centre, centre.clip(space.lower, space.upper)], axis=0)
        return ends[0] - reach, ends[1] + reach

    @cached_property
    def _far_accuracy(self) -> Accuracy:
        return self._remembered(
            "far", lambda: tuning.checked_farther(self._subject(), self.accuracy)
        )

    def _subject(self) -> tuning.Subject:
        dependents, x = self._simulator.dependents, self._reference_point()
        return tuning.Subject(self._terms, dependents, self.space, x, self.cost)

    def _terms(self, x: Floats, accuracy: Accuracy) -> Floats:
        return self.with_accuracy(accuracy)._terms_at(x)

    @quietly
    def _terms_at(self, x: Floats) -> Floats:
        values = self.space.to_linear(x)
        return self.noise.log_density(*self._observation(values, self._solve(x, values)))

    def _gradient(self, x: Floats) -> Floats:
        if self.accuracy.adjoint and not np.isnan(gradient := self._backward(x)).any():
            return gradient
        return self._forward(x)

    @quietly
    def _forward(self, x: Floats) -> Floats:
        """Without the Gauss-Newton matrix, and the sensitivities' columns of zeros."""
        values, stretch = self.space.to_linear(x), self.space.stretch(x)
        states, tangents = self._tangents(x, values, stretch)
        return self._gradient_from(values, stretch, states, lambda weights: weights @ tangents)

    @quietly
    def _backward(self, x: Floats) -> Floats:
        values, stretch = self.space.to_linear(x), self.space.stretch(x)
        step, accuracy = self.space.large_step(x), self._threaded(self.accuracy).sizing()
        states = self._simulator.solve(values[None], accuracy)[0]

        def pullback(weights: Floats) -> Floats:
            moved = self._simulator.pullback(values, stretch * step, states, weights, accuracy)
            return moved / step[self.dynamic]

        return self._gradient_from(values, stretch, states, pullback)

    def _gradient_from(
        self, values: Floats, stretch: Floats, states: Floats, pullback: Pullback
    ) -> Floats:
        mean, noise = self._observation(values, states)
        if self.noise.log_density(mean, noise).sum() == -np.inf:
            return np.full(len(values), np.nan)
        slopes = np.concatenate(self.noise.scores(mean, noise, expected=True)[:2])
        by_value, by_state = self._observation.pullback(values, states, slopes)
        gradient = by_value * stretch
        gradient[self.dynamic] += pullback(by_state)
        return gradient

    def _tangents(self, x: Floats, values: Floats, stretch: Floats) -> tuple[Floats, Floats]:
        """The states, and their derivatives by the dynamic parameters."""
        if not self.dynamic.any():
            return (states := self.solve(x)), np.empty((len(states), 0))
        step = self.space.large_step(x)
        states, tangents = self._simulator.sensitivities(
            values, stretch * step, self._threaded(self.accuracy)
        )
        return states, tangents / step[self.dynamic]

    def _reference_point(self) -> Floats:
        return self.space.typical if self._checked_at is None else self._checked_at

    def _points(self, x: ArrayLike) -> Floats:
        x = np.asarray(x, dtype=float)
        if x.ndim not in (1, 2) or x.shape[-1] != len(self.space):
            raise OdeBayesError(
                f"x has shape {x.shape}, but {self.name} estimates {len(self.space)} parameters. "
                "Give one value for each of `parameter_ids`, or a row of them for each point."
            )
        return x
