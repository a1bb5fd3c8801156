"""Many starts, grouped into distinct optima, with a verdict on the best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from odebayes.arguments import require_choice, require_counts
from odebayes.arrays import Floats, Indices
from odebayes.errors import OdeBayesError
from odebayes.fitting.basins import SAME_LEVEL, Basin
from odebayes.fitting.local import FAILED, OUT_OF_STEPS
from odebayes.fitting.methods import METHODS, Attempt, attempt
from odebayes.fitting.search import Guess, Outcome, Start, converge, persevere, polish, search
from odebayes.fitting.starts import SPREADS
from odebayes.fitting.stochastic import SEARCHES
from odebayes.tasks import Runner, TaskFailure

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

# By default the starts grow through these counts until the best fit is reached often enough.
_DEFAULT_STARTS = (20, 50, 100)
# They grow further while they keep finding new optima that are as good, if solves are very cheap.
_FURTHER_STARTS, _VERY_CHEAP = (200, 400, 800), 100
_ENOUGH_REPEATS, NEARLY_ALL = 3, 0.9
# A better optimum with as wide a basin is missed once in twenty times after three repeats. Where a
# Jacobian takes under so many microseconds, the starts grow until these make it once in 400.
_SURE_REPEATS, _CHEAP_JACOBIAN = 6, 500
# Microseconds a likelihood. Below this, a problem with several optima is worth the middle count.
_CHEAP = 2500
# The best starts go on, a pair at a time, for as long as that matters.
_PAIR, _MOST_PERSEVERING = 2, 8
# Optima that starts only passed through are kept if they are among the best few and near the best.
_MOST_PASSED, _NEAR = 8, 20.0
_COUNTS = ("jacobians", "solves", "failures", "seconds")


@dataclass(frozen=True, eq=False)
class FitOptions:
    starts: int | None = None
    seed: int = 0
    guesses: Floats | None = None
    method: str = "auto"
    spread: str = "latin-hypercube"
    evaluations: int | None = None

    def __post_init__(self) -> None:
        require_choice("fitting method", self.method, METHODS)
        require_choice("spread", self.spread, SPREADS)
        guessed = self.guesses is not None and len(self.guesses)
        require_counts(self, starts=0 if guessed else 1, seed=0, evaluations=1)
        if self.evaluations is not None and self.method not in SEARCHES:
            raise OdeBayesError(
                f"evaluations limits the stochastic methods, and {self.method} is none. "
                "Leave it out."
            )


@dataclass(frozen=True, eq=False)
class Optimum:
    x: Floats
    objective: float
    log_likelihood: float
    # The starts that ended here; 0 if they all went on to a better optimum.
    count: int


@dataclass(frozen=True, eq=False)
class Multistart:
    """Starts are ordered best first. `optimum` in `starts` is a place in `optima`, or -1."""

    starts: pd.DataFrame
    points: Floats
    optima: tuple[Optimum, ...]

    @property
    def x(self) -> Floats:
        return self.optima[0].x.copy()

    @property
    def objective(self) -> float:
        return self.optima[0].objective

    @property
    def log_likelihood(self) -> float:
        return self.optima[0].log_likelihood

    @property
    def objectives(self) -> Floats:
        return self.starts["objective"].to_numpy()

    @property
    def repeats(self) -> int:
        """How many starts reached the best objective."""
        return _repeats(self.objectives)

    @property
    def finding_ties(self) -> bool:
        """Several optima as good as the best were reached just once, so others were missed."""
        return _finding_ties(self.optima)

    @property
    def _repeated(self) -> bool:
        """Among very many starts, some two are likely to agree on any optimum."""
        return self.repeats >= (_ENOUGH_REPEATS if len(self.starts) >= _DEFAULT_STARTS[-1] else 2)

    @property
    def reliable(self) -> bool:
        sound = self.starts["status"].iloc[: self.repeats] != FAILED
        return self._repeated and bool(sound.any())

    @property
    def verdict(self) -> str:
        text = (
            f"The best fit, with log likelihood {self.log_likelihood:.4f}, was reached by "
            f"{self.repeats} of {len(self.starts)} starts."
        )
        if not self._repeated:
            text += " A better one may exist: run more starts."
        if self.starts["status"].iloc[0] == OUT_OF_STEPS:
            text += " It was still improving slowly when its iterations ran out."
        if self.starts["status"].iloc[0] == FAILED:
            text += " The solver failed on its sensitivities there, so it may not be an optimum."
        if (ties := len(_ties(self.optima))) > 1:
            text += f" {ties} separate optima fit equally well."
        if self.finding_ties:
            text += " More starts would probably find others."
        if lost := int(np.isinf(self.objectives).sum()):
            text += f" {lost} of the starts failed."
        return text

    def known_points(self, others: Sequence[Optimum] = ()) -> Floats:
        """The optima, best first, then `others`. The starts' ends add places on ridges."""
        points = np.vstack([*(optimum.x for optimum in (*self.optima, *others)), self.points])
        return points[np.isfinite(points).all(axis=1)]

    def adopting(self, better: Optimum, status: str) -> Self:
        """With an optimum that something other than a start has found, if it beats the best."""
        if better.objective >= self.objective - SAME_LEVEL:
            return self
        values = {"log_likelihood": better.log_likelihood, "objective": better.objective}
        row = {**values, "status": status, **dict.fromkeys(_COUNTS, 0), "optimum": 0}
        others = self.starts.assign(optimum=self.starts["optimum"] + (self.starts["optimum"] >= 0))
        table = pd.concat(
            [pd.DataFrame([{**row, "start": len(others)}]), others], ignore_index=True
        )
        points = np.vstack([better.x, self.points])
        return replace(self, starts=table, points=points, optima=(better, *self.optima))


def multistart(problem: "Problem", options: FitOptions, runner: Runner) -> Multistart:
    def run(starts: list[Start], label: str) -> list[Outcome]:
        if not starts:
            return []
        if automatic:
            results = runner.map(search, problem, starts, label=label)
        else:
            attempts = [Attempt(start, options.method, options.evaluations) for start in starts]
            results = runner.map(attempt, problem, attempts, label=label)
        return [_or_failed(result, s.x) for result, s in zip(results, starts, strict=True)]

    seed, outcomes, automatic = options.seed, list[Outcome](), options.method == "auto"
    persevered: set[int] = set()
    further = _FURTHER_STARTS if problem.cost < _VERY_CHEAP else ()
    counts = _DEFAULT_STARTS + further if automatic else _DEFAULT_STARTS[:1]
    # Equal guesses end alike, which must not count as a best fit that was reached again.
    guesses = dict.fromkeys(map(tuple, () if options.guesses is None else options.guesses))
    guessed = run([Guess(np.array(x), seed, 0) for x in guesses], "guesses")
    for count in counts if options.starts is None else (options.starts,):
        points = SPREADS[options.spread](problem.space, count, seed)
        starts = [Start(points[i], seed, i) for i in range(len(outcomes), count)]
        outcomes += run(starts, "further starts" if outcomes else "starts")
        if automatic:
            _persevere(problem, outcomes, persevered, seed, runner)
        objectives = np.array([outcome.end.objective for outcome in outcomes + guessed])
        repeats = _repeats(objectives)
        easy = repeats >= NEARLY_ALL * count
        searched = count > _DEFAULT_STARTS[0] or problem.cost >= _CHEAP or easy
        if problem.cost * problem.jacobian_cost < _CHEAP_JACOBIAN:
            settled = repeats >= _SURE_REPEATS and searched
        else:
            settled = count >= _DEFAULT_STARTS[-1] or (repeats >= _ENOUGH_REPEATS and searched)
        if settled and not _finding_ties(_optima(outcomes + guessed)[0]):
            break
    outcomes += guessed
    best = int(objectives.argmin())
    if objectives[best] == np.inf:
        raise OdeBayesError(
            f"{problem.name}: the likelihood is zero or the solver fails at every starting point "
            f"({outcomes[best].status}). Check that noise formulas stay above zero, and log-scale "
            "observables too; narrow the bounds; or pass a point that works in `guesses`."
        )
    if not automatic:
        return _summary(outcomes)
    passed = _converge_passed(problem, outcomes, runner)
    # The start that went through the best point gets the credit for it.
    best, basin = min([(best, outcomes[best].end), *passed], key=lambda found: found[1].objective)
    (polished,) = runner.map(polish, problem, [basin.x], label="best fit")
    polished = _or_failed(polished, basin.x)
    end = min(basin, polished.end, key=lambda candidate: candidate.objective)
    status = polished.status if polished.status == OUT_OF_STEPS else outcomes[best].status
    outcomes[best] = replace(_charged(outcomes[best], polished), end=end, status=status)
    return _summary(outcomes, [basin for _, basin in passed])


def _persevere(
    problem: "Problem", outcomes: list[Outcome], done: set[int], seed: int, runner: Runner
) -> None:
    """Lets the best starts hop on, since many starts can agree on an optimum that is not the best.

    It stops at the first pair that finds nothing new, if the best has been reached often enough.
    """
    for _ in range(_MOST_PERSEVERING // _PAIR):
        objectives = np.array([outcome.end.objective for outcome in outcomes])
        ranked = [i for i in np.argsort(objectives, kind="stable").tolist() if i not in done]
        chosen = [i for i in ranked[:_PAIR] if objectives[i] < np.inf]
        if not chosen or _repeats(objectives) == np.isfinite(objectives).sum():
            return
        starts = [Start(outcomes[i].end.x, seed, i) for i in chosen]
        results = runner.map(persevere, problem, starts, label="best starts")
        for number, result in zip(chosen, results, strict=True):
            old = _charged(outcomes[number], new := _or_failed(result, outcomes[number].end.x))
            outcomes[number] = replace(old, passed=old.passed + new.passed)
            if new.end.objective < old.end.objective:
                passed = (*outcomes[number].passed, old.end)
                outcomes[number] = replace(old, end=new.end, status=new.status, passed=passed)
        done.update(chosen)
        after = np.array([outcome.end.objective for outcome in outcomes])
        if after.min() > objectives.min() - SAME_LEVEL and _repeats(after) >= _ENOUGH_REPEATS:
            return


def _converge_passed(
    problem: "Problem", outcomes: list[Outcome], runner: Runner
) -> list[tuple[int, Basin]]:
    """Optima at which no start ended, each with the start that passed it and pays for it."""
    limit = min(outcome.end.objective for outcome in outcomes) + _NEAR
    known, _ = _distinct([outcome.end for outcome in outcomes if outcome.end.objective < limit])
    candidates = [(i, b) for i, o in enumerate(outcomes) for b in o.passed if b.objective < limit]
    chosen: list[tuple[int, Basin]] = []
    for number, basin in sorted(candidates, key=lambda candidate: candidate[1].objective):
        if len(chosen) < _MOST_PASSED and not any(map(basin.overlaps, known)):
            chosen.append((number, basin))
            known.append(basin)
    points = [basin.x for _, basin in chosen]
    results = runner.map(converge, problem, points, label="other optima") if points else []
    found = []
    for (number, basin), result in zip(chosen, results, strict=True):
        result = _or_failed(result, basin.x)
        outcomes[number] = _charged(outcomes[number], result)
        found.append((number, result.end))
    return found


def _summary(outcomes: Sequence[Outcome], passed: Sequence[Basin] = ()) -> Multistart:
    optima, labels = _optima(outcomes, passed)
    table = pd.DataFrame(
        {
            "log_likelihood": [outcome.end.log_likelihood for outcome in outcomes],
            "objective": [outcome.end.objective for outcome in outcomes],
            **{name: [getattr(o, name) for o in outcomes] for name in ("status", *_COUNTS)},
            "optimum": labels,
            "start": range(len(outcomes)),
        }
    ).sort_values("objective", kind="stable", ignore_index=True)
    return Multistart(table, np.array([outcomes[i].end.x for i in table["start"]]), optima)


def _optima(
    outcomes: Sequence[Outcome], passed: Sequence[Basin] = ()
) -> tuple[tuple[Optimum, ...], Indices]:
    """The distinct optima, best first, and the one at which each start ended, or -1."""
    basins, labels = _distinct([*(outcome.end for outcome in outcomes), *passed])
    labels = labels[: len(outcomes)]
    counts = np.bincount(labels[labels >= 0], minlength=len(basins)).tolist()
    optima = (
        Optimum(basin.x, basin.objective, basin.log_likelihood, count)
        for basin, count in zip(basins, counts, strict=True)
    )
    return tuple(optima), labels


def _ties(optima: Sequence[Optimum]) -> list[Optimum]:
    """Those as good as the first."""
    return [o for o in optima if o.objective <= optima[0].objective + SAME_LEVEL]


def _finding_ties(optima: Sequence[Optimum]) -> bool:
    return sum(optimum.count == 1 for optimum in _ties(optima)) > 1


def _distinct(basins: Sequence[Basin]) -> tuple[list[Basin], Indices]:
    """The best of each group of basins at one level and place, and each basin's group."""
    leaders: list[Basin] = []
    labels, first = np.full(len(basins), -1), 0
    for index in np.argsort([basin.objective for basin in basins], kind="stable"):
        basin = basins[index]
        if basin.objective == np.inf:
            break
        while first < len(leaders) and leaders[first].objective < basin.objective - SAME_LEVEL:
            first += 1
        alike = (place for place in range(first, len(leaders)) if basin.overlaps(leaders[place]))
        labels[index] = next(alike, len(leaders))
        if labels[index] == len(leaders):
            leaders.append(basin)
    return leaders, labels


def _repeats(objectives: Floats) -> int:
    return int((np.isfinite(objectives) & (objectives <= objectives.min() + SAME_LEVEL)).sum())


def _or_failed(result: Outcome | TaskFailure, x: Floats) -> Outcome:
    if not isinstance(result, TaskFailure):
        return result
    nowhere = Basin(x, np.inf, -np.inf, np.full(len(x), np.inf))
    return Outcome(nowhere, (), f"worker failure: {result.reason}", 0, 0, 0, 0.0)


def _charged(outcome: Outcome, extra: Outcome) -> Outcome:
    return replace(outcome, **{n: getattr(outcome, n) + getattr(extra, n) for n in _COUNTS})
