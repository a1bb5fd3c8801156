"""A model, measurements and priors, as functions of arrays of parameters."""

from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odebayes.arrays import Floats, Indices, Mask
from odebayes.errors import OdeBayesError
from odebayes.model.integrator import Accuracy
from odebayes.problem import deriving, probing, subsets, tuning, versions
from odebayes.problem.formulas import Formulas
from odebayes.problem.noise import Noise
from odebayes.problem.observation import Observation
from odebayes.problem.plan import Plan
from odebayes.problem.simulator import Simulator
from odebayes.problem.space import ParameterSpace, quietly
from odebayes.problem.tables import Tables
from odebayes.tasks import generator

# Larger batches are evaluated in parts, which keeps them in the processor's cache.
_BATCH_CELLS = 200_000
# Microseconds a gradient. Beyond this the first call would wait too long for a check.
_TOO_COSTLY_TO_CHECK = 1e6


@dataclass(frozen=True)
class Linearization:
    """The log likelihood, its gradient, and its Gauss-Newton matrix (minus the curvature)."""

    value: float
    gradient: Floats
    fisher: Floats


class Problem:
    """Points `x` are on the estimation scale, with shape (d,) or, for a batch, (n, d)."""

    # Conditions that CVODES solves at the same time; see `with_threads`.
    _threads = 1
    # An accuracy for likelihoods, and the one for gradients that was derived from it.
    _gradients: tuple[Accuracy, Accuracy] | None = None

    def __init__(
        self, tables: Tables, name: str, *, solver: str = "auto", probing: bool = False
    ) -> None:
        self.tables, self.name, self.solver = tables, name, solver
        self.definition = versions.definition_of(tables, probing)
        self.space = ParameterSpace(self.definition.estimated)
        self.observed: Floats = self.definition.rows["value"].to_numpy()
        self._checked_at: Floats | None = None
        self._simulator  # noqa: B018 - faults in the model's values show when it is loaded

    def __repr__(self) -> str:
        data = f"{len(self.observed)} {'simulated ' if self.simulated else ''}measurements"
        return f"<Problem {self.name}: {len(self.space)} parameters, {data}>"

    def _repr_html_(self) -> str:
        estimated = self.definition.estimated
        table = pd.DataFrame(
            [(p.nominal, p.lower, p.upper, p.scale, p.prior and p.prior.family) for p in estimated],
            pd.Index(self.parameter_ids, name="parameter"),
            ["nominal", "lower_bound", "upper_bound", "scale", "prior"],
        ).fillna({"prior": "flat"})
        rows = table.to_html(max_rows=30, float_format="{:.6g}".format, border=0)
        return f"<p>{escape(repr(self)[1:-1])}</p>{rows}"

    def __getstate__(self) -> dict[str, Any]:
        """Generated functions and solvers are rebuilt wherever the problem travels."""
        local = ("_plan", "_simulator", "_observation", "space", "noise", "measurements")
        return {name: value for name, value in vars(self).items() if name not in local}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.space = ParameterSpace(self.definition.estimated)

    def __copy__(self) -> "Problem":
        self._observation, self.noise, self.dynamic  # noqa: B018 - built once, for every copy
        twin = object.__new__(Problem)
        vars(twin).update(vars(self))
        return twin

    # What the problem is.

    @property
    def parameter_ids(self) -> list[str]:
        return list(self.space.ids)

    @property
    def nominal(self) -> Floats:
        return self.space.nominal.copy()

    @property
    def fingerprint(self) -> str:
        return self.tables.fingerprint

    @cached_property
    def measurements(self) -> pd.DataFrame:
        return versions.measurements_of(self.tables)

    @property
    def conditions(self) -> pd.DataFrame:
        """What each simulation condition sets, a column for each target."""
        return versions.conditions_of(self.tables)

    @property
    def simulated(self) -> bool:
        marks = self.tables.frames["measurement"].get("simulated", ())
        return any(mark.lower() in ("true", "1", "yes") for mark in set(marks))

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
            return float(self.log_likelihood_terms(x, self.solve(x)).sum())
        rows = max(1, _BATCH_CELLS // (1 + len(self.observed) + self._simulator.size))
        parts = np.split(x, range(rows, len(x), rows))
        return np.concatenate([self.log_likelihood_terms(p, self.solve(p)).sum(1) for p in parts])

    def log_prior(self, x: ArrayLike) -> Any:
        """A normalised density on the estimation scale."""
        return self.space.log_prior(self._points(x))

    def gradient(self, x: ArrayLike) -> Floats:
        """Of `log_likelihood`, by forward sensitivities; NaN where the solver fails."""
        x = self._points(x)
        if x.ndim == 2:
            return np.array([self.gradient(point) for point in x]).reshape(x.shape)
        return self.for_gradients().linearized_at(x).gradient

    def simulate(self, x: ArrayLike | None = None) -> pd.DataFrame:
        """PEtab's simulation table at one point, by default the nominal one."""
        x = self._points(self.nominal if x is None else x)
        if x.ndim > 1:
            raise OdeBayesError(f"x has shape {x.shape}. Simulate one point at a time.")
        return versions.simulation_table(self.tables, self.observe(x, self.solve(x))[0])

    # The steps behind them, for algorithms that save solves.

    @quietly
    def solve(self, x: Floats) -> Floats:
        """The states that the measurements read, NaN where the solver fails. The costly step."""
        states = self._simulator.solve(np.atleast_2d(self.space.to_linear(x)), self._threaded)
        return states[0] if x.ndim == 1 else states

    @quietly
    def solve_with_sensitivities(self, x: Floats) -> tuple[Floats, Floats]:
        """At one point, the states (k,) and their derivatives (k, d)."""
        if not self.dynamic.any():
            return (states := self.solve(x)), np.zeros((len(states), len(x)))
        step = self.space.large_step(x)
        states, tangents = self._simulator.sensitivities(
            self.space.to_linear(x), self.space.stretch(x) * step, self._threaded
        )
        sensitivities = np.zeros((len(states), len(x)))
        sensitivities[:, self.dynamic] = tangents / step[self.dynamic]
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
    def stacked(problems: Sequence["Problem"], owners: Indices) -> "Problem":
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
        points = self._reference_point()[None]
        if self._checked_at is None:
            # Published nominal values are an optimum, where the solver's errors matter least.
            count = int(np.clip(3e4 / self.cost, 1, 8))
            points = np.vstack([points, self._beside_reference(np.full(count, 0.01))])
        return tuning.checked_accuracy(
            lambda x, trial: self.log_likelihood_terms(x, self.with_accuracy(trial).solve(x)),
            points,
        )

    def with_accuracy(self, accuracy: Accuracy) -> "Problem":
        twin = copy(self)
        twin.accuracy = accuracy
        return twin

    def for_gradients(self) -> "Problem":
        """The same problem, with its gradient checked against a tight one."""
        accuracy = self.accuracy
        fixed = self._simulator.exact or accuracy.sensitivity_rtols or accuracy.follows
        if fixed or self.cost * self.jacobian_cost > _TOO_COSTLY_TO_CHECK:
            return self
        if self._gradients is None or self._gradients[0] is not accuracy:
            points = self._beside_reference(np.array([0.004, 0.02]))
            checked = tuning.checked_for_gradients(
                lambda trial: self.with_accuracy(trial).gradient(points), accuracy
            )
            self._gradients = accuracy, checked
        return self.with_accuracy(self._gradients[1])

    def with_threads(self, threads: int) -> "Problem":
        """The same problem and results, with up to `threads` conditions solved at the same time."""
        if not (isinstance(threads, int) and threads >= 1):
            raise OdeBayesError(f"threads must be a whole number of at least 1, not {threads!r}.")
        twin = copy(self)
        twin._threads = threads
        return twin

    @property
    def _threaded(self) -> Accuracy:
        accuracy = self.accuracy
        return accuracy if self._threads == 1 else replace(accuracy, threads=self._threads)

    def following(self, rtol: float) -> "Problem":
        """For one optimiser's path: see `Accuracy.follows`. It knows nothing of nominal values."""
        return self.with_accuracy(Accuracy(rtol, follows=True))

    def tuned_at(self, x: Floats) -> "Problem":
        """The same problem, with its tolerances checked against a tight solve at `x`."""
        if self._checked_at is not None and np.array_equal(x, self._checked_at):
            return self
        twin = copy(self)
        twin._checked_at = np.array(x)
        vars(twin).pop("accuracy", None)
        return twin

    def tight(self) -> "Problem":
        """The same problem, solved as accurately as the solver can."""
        rtol = min(10 * tuning.TIGHT, self.accuracy.rtol)
        return self.with_accuracy(replace(self.accuracy, rtol=rtol, sensitivity_rtols=(rtol, rtol)))

    # Other problems from this one. Values and bounds are on the linear scale.

    def fix(self, *which: str | Mapping[str, float], **values: float) -> "Problem":
        """Parameters held at given values, or where only the id is given, at their nominal ones."""
        return self._from(deriving.fix(self.tables, *which, **values))

    def free(
        self,
        name: str,
        lower: float | None = None,
        upper: float | None = None,
        *,
        scale: str | None = None,
    ) -> "Problem":
        """A fixed parameter, or a constant of the model, estimated too."""
        return self._from(deriving.free(self.tables, name, lower, upper, scale=scale))

    def with_bounds(
        self, name: str, lower: float | None = None, upper: float | None = None
    ) -> "Problem":
        return self._from(deriving.with_bounds(self.tables, name, lower, upper))

    def with_prior(self, name: str, kind: str | None, *arguments: float) -> "Problem":
        """`kind` is one of PEtab's prior types, or None for no prior."""
        return self._from(deriving.with_prior(self.tables, name, kind, *arguments))

    def with_nominal(self, values: Mapping[str, float]) -> "Problem":
        return self._from(deriving.with_nominal(self.tables, values))

    def keep(
        self, *, observables: Sequence[str] | None = None, conditions: Sequence[str] | None = None
    ) -> "Problem":
        """Only the measurements of these observables and conditions."""
        return self._from(
            deriving.keep(self.tables, observables=observables, conditions=conditions)
        )

    def with_observed(self, values: Floats) -> "Problem":
        """The same design with simulated measurements."""
        twin = self.with_accuracy(self.accuracy)
        twin.observed = np.array(values, dtype=float)
        frame = self.tables.frames["measurement"].assign(
            measurement=twin.observed, simulated="true"
        )
        twin.tables = self.tables.replacing(measurement=frame)
        twin.definition = replace(
            self.definition, rows=self.definition.rows.assign(value=twin.observed)
        )
        for stale in ("noise", "measurements"):
            vars(twin).pop(stale, None)
        return twin

    def with_measurements(
        self, table: pd.DataFrame, conditions: Mapping[str, probing.Settings] | None = None
    ) -> "Problem":
        """The same parameters with other rows, for predictions: `measurement` may be blank.

        An `observableId` may also be a formula, whose noise is NaN. `conditions` adds conditions,
        each of which may set species, constants and estimated parameters.
        """
        tables = probing.tables_with(self.tables, table, conditions or {})
        other = Problem(tables, self.name, solver=self.solver, probing=True)
        x, rtol = self._reference_point(), self.accuracy.rtol
        sizes = tuning.sizes_from(lambda trial: other.with_accuracy(trial).solve(x), rtol)
        other.accuracy, other._checked_at = Accuracy(rtol, sizes=sizes), x
        return other

    def probe(
        self,
        formulas: Sequence[str],
        times: Sequence[float] | Floats,
        conditions: Sequence[str] | Mapping[str, probing.Settings] | None = None,
    ) -> "Problem":
        """`with_measurements` for every condition, then formula or observable, then time."""
        return self.with_measurements(*probing.grid(self.tables, formulas, times, conditions))

    def split(self, column: str) -> dict[Any, "Problem"]:
        """One independent problem for each value of a column of the measurement table."""
        return {
            value: Problem(tables, f"{self.name}, {column} {value}", solver=self.solver)
            for value, tables in subsets.split(self.tables, column).items()
        }

    @cached_property
    def _plan(self) -> Plan:
        return Plan(self.definition)

    @cached_property
    def _simulator(self) -> Simulator:
        return Simulator(self._plan, self.solver)

    @cached_property
    def _observation(self) -> Observation:
        return Observation(self.definition, self._plan, self._simulator)

    def _from(self, tables: Tables) -> "Problem":
        return Problem(tables, self.name, solver=self.solver)

    def _reference_point(self) -> Floats:
        x = self.space.nominal if self._checked_at is None else self._checked_at
        if not np.isnan(x).any():
            return x
        middle = np.nan_to_num(self.space.prior_quantile(np.full(len(self.space), 0.5)))
        return np.where(np.isnan(x), middle, x)

    def _beside_reference(self, distances: Floats) -> Floats:
        """A point for each distance, which is in large steps of every parameter."""
        x, space = self._reference_point(), self.space
        directions = generator(0, 0).standard_normal((len(distances), len(x)))
        shifts = distances[:, None] * directions * space.large_step(x)
        return (x + shifts).clip(space.lower, space.upper)

    def _points(self, x: ArrayLike) -> Floats:
        x = np.asarray(x, dtype=float)
        if x.ndim not in (1, 2) or x.shape[-1] != len(self.space):
            raise OdeBayesError(
                f"x has shape {x.shape}, but {self.name} estimates {len(self.space)} parameters. "
                "Give one value for each of `parameter_ids`, or a row of them for each point."
            )
        return x
