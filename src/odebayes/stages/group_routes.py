"""The stages in which cheap groups advance together, and when that settles a group."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from odebayes.tasks import Runner

if TYPE_CHECKING:
    from odebayes.problem.stacks import Stack

type Options = dict[str, Any]
# Runs the stage on one group, with some options changed. It gives None if that is not reliable.
type Finish = Callable[[Options], Any]

# The largest group that takes a joint route; the microseconds are those of one likelihood.
MOST_PARAMETERS, MOST_MICROSECONDS = 8, 50
# The most starts and likelihoods that it gets there, which keeps a task of many groups short.
JOINT_STARTS, JOINT_BUDGET = 100, 300_000


class JointRoute:
    def serves(self, options: Options) -> bool:
        raise NotImplementedError

    def run(self, stack: "Stack", seeds: Sequence[int], finishes: Sequence[Finish]) -> list[Any]:
        """What each group's finish gives, or None."""
        raise NotImplementedError


class JointFit(JointRoute):
    def serves(self, options: Options) -> bool:
        return options["method"] == "auto" and (options["starts"] or 0) <= JOINT_STARTS

    def run(self, stack: "Stack", seeds: Sequence[int], finishes: Sequence[Finish]) -> list[Any]:
        from odebayes.fitting.lockstep import in_lockstep

        def fit(finish: Finish, runner: Any) -> Any:
            return finish({"executor": runner})

        return in_lockstep(stack, [partial(fit, finish) for finish in finishes], JOINT_STARTS)


class JointEvidence(JointRoute):
    def serves(self, options: Options) -> bool:
        affordable = (options["budget"] or JOINT_BUDGET) >= JOINT_BUDGET
        return options["method"] in ("auto", "importance") and affordable

    def run(self, stack: "Stack", seeds: Sequence[int], finishes: Sequence[Finish]) -> list[Any]:
        from odebayes.selection.swarm import scout

        short = {"method": "importance", "budget": JOINT_BUDGET, "executor": Runner()}
        return [
            scouts and finish(short | {"_scouts": scouts})
            for scouts, finish in zip(scout(stack, seeds), finishes, strict=True)
        ]
