"""Stochastic and hybrid optimisers from cma, pymoo and pyscat, at those libraries' defaults.

Each searches the unit cube, which stands for the bounds on the estimation scale.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Lock
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.extras import import_extra
from odebayes.fitting.local import CONVERGED, LocalResult

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

OUT_OF_EVALUATIONS = "evaluation limit"
# What a failed solve is worth to libraries that do arithmetic on objectives.
_WORST = 1e100
_GLOBAL_STREAM = Lock()


class _SpentError(Exception):
    pass


class Search:
    """The objective on the unit cube. It keeps the best point, and ends a search at its budget."""

    def __init__(
        self, problem: "Problem", budget: int, descend: Callable[["Problem", Floats], LocalResult]
    ) -> None:
        self._problem, self._budget, self._descend = problem, budget, descend
        space = problem.space
        self._lower, self._width = space.lower, space.upper - space.lower
        if unbounded := [space.ids[i] for i in np.flatnonzero(~np.isfinite(self._width))]:
            raise OdeBayesError(
                f"A stochastic method needs finite bounds, and {', '.join(unbounded)} has none. "
                "Give them in the parameter table (above zero on a log scale)."
            )
        self.x, self.objective = space.lower, np.inf
        self.jacobians = self.solves = self.failures = 0

    def run(self, method: str, x: Floats, rng: np.random.Generator) -> str:
        """Searches from `x`, and says why it stopped."""
        self.x = x
        try:
            with warnings.catch_warnings(action="ignore"):
                start = self._in_cube(x)
                self(start)
                SEARCHES[method](self, start, rng)
        except _SpentError:
            return OUT_OF_EVALUATIONS
        return CONVERGED

    def __call__(self, cube: Any) -> Floats:
        """The objective of each row; inf where the solver fails."""
        left, space = self._budget - self.solves - self.jacobians, self._problem.space
        x = self._in_bounds(np.atleast_2d(cube)[: max(left, 0)])
        if len(x):
            values = -self._problem.log_likelihood(x) - space.log_declared_prior(x)
            values[~np.isfinite(values)] = np.inf
            self.solves += len(x)
            self.failures += int(np.isinf(values).sum())
            self._keep(x[values.argmin()], values.min())
        if len(x) >= left:
            raise _SpentError
        return values

    def descend(self, cube: Floats) -> tuple[Floats, float]:
        result = self._descend(self._problem, self._in_bounds(cube))
        self.jacobians += result.jacobians
        self.solves += result.solves
        self.failures += result.failures
        self._keep(result.x, result.objective)
        return self._in_cube(result.x), result.objective

    def _keep(self, x: Floats, objective: float) -> None:
        if objective < self.objective:
            self.x, self.objective = x, objective

    def _in_cube(self, x: Floats) -> Floats:
        return ((x - self._lower) / np.where(self._width > 0, self._width, 1)).clip(0, 1)

    def _in_bounds(self, cube: Floats) -> Floats:
        return (self._lower + cube * self._width).clip(self._lower, self._problem.space.upper)


def _cma(search: Search, start: Floats, rng: np.random.Generator, restarts: int = 0) -> None:
    size = len(start)
    # The library has no search in one dimension, so it gets a second that changes nothing.
    starts = iter([np.resize(start, max(size, 2))])
    options = {"bounds": [0, 1], "verbose": -9, "verb_log": 0, "signals_filename": ""}
    options |= {"seed": np.nan, "randn": lambda *shape: rng.standard_normal(shape)}
    import_extra("cma").fmin2(
        None,
        lambda: next(starts, rng.random(max(size, 2))),
        0.25,
        options,
        restarts=restarts,
        parallel_objective=lambda rows: search(np.array(rows)[:, :size]).clip(max=_WORST).tolist(),
    )


def _pymoo(
    make: Callable[[], Any], search: Search, start: Floats, rng: np.random.Generator
) -> None:
    import_extra("pymoo.config").Config.warnings["not_compiled"] = False
    cube = import_extra("pymoo.core.problem").Problem(n_var=len(start), xl=0.0, xu=1.0)
    endless = import_extra("pymoo.core.termination").NoTermination()
    algorithm = make().setup(cube, termination=endless, seed=int(rng.integers(2**63)))
    generation = algorithm.ask()
    generation[0].X = start
    # A population that has collapsed has no new offspring.
    while generation is not None and len(generation):
        generation.set("F", search(generation.get("X")).clip(max=_WORST)[:, None])
        algorithm.tell(infills=generation)
        generation = algorithm.ask()


def _algorithm(module: str, name: str, **options: Any) -> Any:
    return getattr(import_extra(f"pymoo.algorithms.soo.nonconvex.{module}"), name)(**options)


def _niching_es() -> Any:
    clearing = _algorithm("ga_niching", "EpsilonClearingSurvival", epsilon=0.05)
    return _algorithm("es", "ES", survival=clearing)


def _hill_climber() -> Any:
    """One point, replaced by the best of ten mutants whenever that is better."""
    return _algorithm(
        "ga",
        "GA",
        pop_size=1,
        n_offsprings=10,
        selection=import_extra("pymoo.operators.selection.rnd").RandomSelection(),
    )


def _scatter(search: Search, start: Floats, rng: np.random.Generator) -> None:
    """Enhanced scatter search, whose local searches are our descent."""
    size, starts = len(start), iter([start])

    def draw(n_starts: int, **_: Any) -> Floats:
        return np.array([next(starts, rng.random(size)) for _ in range(n_starts)])

    def descend(x0: Floats, **_: Any) -> Any:
        x, value = search.descend(x0)
        unused = dict.fromkeys(("n_fval", "time", "exitflag", "message"), 0)
        return SimpleNamespace(x=x, fval=value, free_indices=slice(None), **unused)

    # All that pyscat reads of a problem. The budget ends the search before it builds a result.
    cube = SimpleNamespace(
        objective=lambda point: min(search(point)[0], _WORST),
        dim=size,
        lb=np.zeros(size),
        ub=np.ones(size),
        x_guesses=np.empty((0, size)),
        startpoint_method=draw,
    )
    optimiser = import_extra("pyscat").ESSOptimizer(
        max_eval=np.inf,
        # The size that Egea et al. 2010 recommend: about as many pairs as ten times the parameters.
        dim_refset=int(np.ceil((1 + np.sqrt(1 + 40 * size)) / 2)),
        local_optimizer=lambda **_: SimpleNamespace(minimize=descend),
    )
    with _seeded_globally(rng):
        optimiser.minimize(cube)


@contextmanager
def _seeded_globally(rng: np.random.Generator) -> Iterator[None]:
    """pyscat draws from NumPy's shared stream, which the caller gets back as it was."""
    with _GLOBAL_STREAM:
        outer = np.random.get_bit_generator()  # noqa: NPY002
        np.random.set_bit_generator(rng.spawn(1)[0].bit_generator)  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_bit_generator(outer)  # noqa: NPY002


def _from_pymoo(module: str, name: str, **options: Any) -> Any:
    return partial(_pymoo, partial(_algorithm, module, name, **options))


SEARCHES: dict[str, Callable[[Search, Floats, np.random.Generator], None]] = {
    "es": _from_pymoo("es", "ES"),
    "niching-es": partial(_pymoo, _niching_es),
    "cma-es": _cma,
    "ipop-cma-es": partial(_cma, restarts=9),
    "ga": _from_pymoo("ga", "GA"),
    "niching-ga": _from_pymoo("ga_niching", "NicheGA"),
    # Clerc and Kennedy's constriction coefficients.
    "pso": _from_pymoo("pso", "PSO", adaptive=False, w=0.7298, c1=1.4962, c2=1.4962),
    "adaptive-pso": _from_pymoo("pso", "PSO"),
    "de": _from_pymoo("de", "DE"),
    "hill-climbing": partial(_pymoo, _hill_climber),
    "random-search": _from_pymoo("random_search", "RandomSearch"),
    "scatter-search": _scatter,
}
