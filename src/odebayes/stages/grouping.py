"""Gives a stage the option `by=`, which runs it on each group."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from typing import Any, Protocol, overload

from odebayes.errors import OdeBayesError
from odebayes.stages.group_tasks import Group, Job, run_groups
from odebayes.stages.groups import Groups, group_problem
from odebayes.stages.result import Result
from odebayes.stages.run import improved, open_stage, require_result_of, saved_result
from odebayes.tasks import Runner

# Arguments that say where a stage runs, and those that hold an earlier stage's result.
_PLACE = ("out", "workers", "executor")
_EARLIER = ("fit", "posterior")
_DOC = "With `by`, each value of that column of the measurements is a problem of its own."


class Groupable[**P, R](Protocol):
    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...

    @overload
    def __call__(self, *args: Any, by: str | None, **kwargs: Any) -> Any: ...


def by_group[**P, R](kind: type[Groups]) -> Callable[[Callable[P, R]], Groupable[P, R]]:
    """For a function of the problem and then, if it builds on one, a `fit` or a `posterior`.

    Arguments whose names start with an underscore are for the joint routes, and are hidden.
    """

    def decorate(function: Callable[P, R]) -> Any:
        whole = inspect.signature(function)
        public = [p for name, p in whole.parameters.items() if not name.startswith("_")]
        signature = whole.replace(parameters=public)

        @wraps(function)
        def stage(*args: Any, by: str | None = None, **kwargs: Any) -> Any:
            given = [value.by for value in (*args, *kwargs.values()) if isinstance(value, Groups)]
            if by is None and not given:
                return function(*args, **kwargs)
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            return _run(kind, stage, given[0] if by is None else by, dict(bound.arguments))

        option = inspect.Parameter("by", inspect.Parameter.KEYWORD_ONLY, default=None)
        vars(stage)["__signature__"] = signature.replace(parameters=[*public, option])
        stage.__doc__ = f"{inspect.getdoc(function)}\n\n{_DOC}"
        return stage

    return decorate


def _run(kind: type[Groups], function: Any, by: str, options: dict[str, Any]) -> Groups:
    from odebayes.problem.subsets import group_rows

    problem = options.pop(next(iter(options)))
    if not hasattr(problem, "tables"):
        raise OdeBayesError("by= needs a problem with a measurement table, not a plain density.")
    rows = group_rows(problem.tables, by)
    place = {name: options.pop(name) for name in _PLACE}
    needed = next(iter(options), None)
    earlier = {name: options.pop(name) for name in _EARLIER if name in options}
    with suppress(_CheckedError):
        function(problem, **options, executor=_Checker())
    # A model that cannot be built is no fault of a group, and must not be saved as one.
    first = group_problem(problem, by, *next(iter(rows.items())))
    first.solve(first.nominal)

    if needed in earlier:
        starts = options.pop("starts", None)
        if earlier[needed] is None:
            earlier[needed] = _earlier(needed, problem, by, options["seed"], starts, place)
            if kind.stage != "profiles":
                profiles = saved_result("profiles", problem, place["out"])
                earlier[needed] = improved(earlier[needed], profiles)
    earlier = {name: result for name, result in earlier.items() if result is not None}
    for name, result in earlier.items():
        _require_same_groups(name, result, problem, by)

    request = {"by": by, **options}
    with open_stage(
        kind.folder(request, place["out"]),
        problem,
        request,
        # A task is whole groups, so a changed option only makes other tasks.
        extends=options.keys() - {"seed"},
        basis=earlier.get(needed or ""),
        **place,
    ) as stage:
        if stage.saved is not None:
            return stage.saved
        groups = [
            Group(label, at, {name: result.member(label) for name, result in earlier.items()})
            for label, at in rows.items()
        ]
        job = Job(kind, function, problem, by, options)
        members = run_groups(job, groups, first.cost, stage.runner)
        if all(member.result is None for member in members):
            raise OdeBayesError(
                f"Every group failed. {by} {members[0].label}: {members[0].verdict}"
            )
        return stage.save(kind(by, members, problem=problem))


def _earlier(
    name: str, problem: Any, by: str, seed: int, starts: int | None, place: dict[str, Any]
) -> Any:
    """The result that a stage builds on: the saved one, or else a new one."""
    import odebayes

    if starts is None and (saved := saved_result(name, problem, place["out"])) is not None:
        return saved
    stage = odebayes.fit if name == "fit" else odebayes.sample
    return stage(problem, by=by, seed=seed, starts=starts, **place)


def _require_same_groups(name: str, result: Result, problem: Any, by: str) -> None:
    if not isinstance(result, Groups) or result.by != by:
        raise OdeBayesError(
            f"The {name} is not by {by}. Pass one that is, leave it out, or choose another --out."
        )
    require_result_of(problem, result, name)


class _CheckedError(Exception):
    pass


class _Checker(Runner):
    """Ends a stage at its first task, so that a bad option is refused before any group runs."""

    def map(self, task: Any, shared: Any, items: Sequence[Any], *, label: str) -> list[Any]:
        raise _CheckedError
