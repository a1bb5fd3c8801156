"""A stage's groups as tasks: cheap ones many at a time, and the rest one by one."""

import traceback
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from itertools import batched
from pathlib import Path
from typing import Any

from odebayes.arrays import Indices
from odebayes.errors import OdeBayesError
from odebayes.stages.group_routes import MOST_MICROSECONDS, MOST_PARAMETERS, Options
from odebayes.stages.groups import Groups, Member, group_problem
from odebayes.tasks import Runner, TaskFailure
from odebayes.workflow.runner import COSTLY_MICROSECONDS

# Fewer groups than this would leave workers idle, so they count as costly sooner.
_MANY_GROUPS = 20
# The most groups in one task, and the most microseconds that a likelihood of each adds up to.
_BATCH_GROUPS, _BATCH_MICROSECONDS = 20, 100
# With OdeBayesError, what odd data can bring about in the numerical libraries.
_GROUP_FAULTS = (OdeBayesError, ArithmeticError, ValueError)


@dataclass(frozen=True, eq=False)
class Job:
    kind: type[Groups]
    function: Callable[..., Any]
    problem: Any
    by: str
    options: Options


@dataclass(frozen=True, eq=False)
class Group:
    label: Any
    rows: Indices
    # The group's results of earlier stages, by the name of their argument.
    earlier: dict[str, Member]

    @property
    def failure(self) -> Member | None:
        return next((member for member in self.earlier.values() if member.result is None), None)


def run_groups(job: Job, groups: list[Group], cost: float, runner: Runner) -> tuple[Member, ...]:
    """`cost` is that of a typical group. It decides where work runs, and never a result."""
    members = {group.label: group.failure for group in groups if group.failure}
    members |= _jointly(job, [group for group in groups if not group.failure], cost, runner)
    rest = [group for group in groups if group.label not in members]
    if cost >= COSTLY_MICROSECONDS * min(1, len(groups) / _MANY_GROUPS):
        # One after another, each with all the workers, and saved in the stage's own steps.
        records: list[Any] = [_alone(job, group, runner) for group in rest]
    else:
        records = runner.map(_alone, job, rest, label="groups") if rest else []
    for group, record in zip(rest, records, strict=True):
        if isinstance(record, TaskFailure):
            record = Member(group.label, False, f"Its worker failed: {record.reason}.")
        members[group.label] = record
    return tuple(members[group.label] for group in groups)


def _jointly(job: Job, groups: list[Group], cost: float, runner: Runner) -> dict[Any, Member]:
    """Those that the stage's joint route settles."""
    if not (groups and job.kind.route and job.kind.route.serves(job.options)):
        return {}
    size = int(min(_BATCH_GROUPS, _BATCH_MICROSECONDS / min(1 + cost, MOST_MICROSECONDS)))
    batches = [*batched(sorted(groups, key=lambda group: len(group.rows)), size)]
    records = runner.map(_together, job, batches, label="batches of groups")
    return {m.label: m for found in records if not isinstance(found, TaskFailure) for m in found}


def _together(job: Job, groups: tuple[Group, ...]) -> tuple[Member, ...]:
    alike: dict[Hashable, dict[Group, Any]] = defaultdict(dict)
    for group in groups:
        with suppress(*_GROUP_FAULTS):
            problem = group_problem(job.problem, job.by, group.label, group.rows)
            cheap = 0 < len(problem.space) <= MOST_PARAMETERS and problem.cost <= MOST_MICROSECONDS
            if cheap and (layout := problem.layout):
                alike[layout][group] = problem
    return tuple(member for problems in alike.values() for member in _stacked(job, problems))


def _stacked(job: Job, problems: dict[Group, Any]) -> list[Member]:
    from odebayes.problem.stacks import Stack

    def finish(group: Group, changes: Options) -> Member | None:
        with suppress(*_GROUP_FAULTS):
            if (member := _member(job, group, problems[group], changes)).reliable:
                return member
        return None

    assert job.kind.route
    stack, seeds = Stack([*problems.values()]), [_seed(job, group) for group in problems]
    try:
        members = job.kind.route.run(stack, seeds, [partial(finish, group) for group in problems])
    except _GROUP_FAULTS:
        # The others must come out as they would without the group that is at fault.
        singles = [{group: problems[group]} for group in problems if len(problems) > 1]
        return [member for single in singles for member in _stacked(job, single)]
    return [member for member in members if member]


def _alone(job: Job, group: Group, runner: Runner | None = None) -> Member:
    try:
        problem = group_problem(job.problem, job.by, group.label, group.rows)
        return _member(job, group, problem, {"executor": runner or Runner()})
    except OdeBayesError as error:
        return Member(group.label, False, str(error))
    except _GROUP_FAULTS as error:
        # It may also be a bug, which must stay traceable.
        last = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(last.filename).name}, line {last.lineno}"
        return Member(group.label, False, f"{type(error).__name__} in {place}: {error}")


def _member(job: Job, group: Group, problem: Any, changes: Options) -> Member:
    earlier = {name: replace(m.result, problem=problem) for name, m in group.earlier.items()}
    options = job.options | earlier | changes | {"seed": _seed(job, group)}
    return job.kind.member_of(group.label, job.kind.compute(job.function, problem, options))


def _seed(job: Job, group: Group) -> int:
    """Groups' errors are independent, and none changes when another is added or removed."""
    return int.from_bytes(sha256(f"{job.options['seed']} {group.label}".encode()).digest()[:6])
