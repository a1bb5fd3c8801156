"""What every solver offers: many courses of one model, solved together."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from odebayes.arrays import Floats, Mask

MOST_STEPS = 100_000
# No checked tolerance is looser than this.
LOOSEST = 1e-6


@dataclass(frozen=True, eq=False)
class Course:
    """One integration. `times` ascend from `start`, and a last time of inf is the steady state."""

    start: float
    times: Floats
    # (states,): those that the caller reads or that act on one. The others may be left wrong.
    needed: Mask
    # (times, states): values whose relative error matters however small they become.
    relative: Mask
    # The length of the longest experiment, against which a steady state is judged.
    horizon: float = 1.0


class Adams(NamedTuple):
    """Adams' method, for models that are not stiff. BDF repeats a course at which it fails."""

    # It may use this many times BDF's tolerance.
    slack: float
    most_steps: int


@dataclass(eq=False)
class Accuracy:
    """The relative tolerance, and the sizes of states from which absolute tolerances follow."""

    rtol: float
    # Each solve starts from the sizes that the last one found. That is quicker along an
    # optimiser's path, but then results depend, within the tolerance, on what was solved before.
    follows: bool = False
    # For the states and the tangents in a sensitivity solve. By default they follow from `rtol`.
    sensitivity_rtols: tuple[float, float] | None = None
    # Courses that are solved at the same time.
    threads: int = 1
    # (courses, states) for each level of the plan.
    sizes: dict[int, Floats] = field(default_factory=dict)
    # For each level, the multiple of `rtol` at which each course is solved. By default 1.
    slacks: dict[int, list[float]] = field(default_factory=dict)
    # No size counts as less than this share, a power of two, of the largest in its course.
    floor: float = 0.0
    # Tests the floor: the states that it lifts start wrong, by as much as their tolerance allows.
    nudged: bool = False
    adams: Adams | None = None
    # BDF fails after this many steps.
    most_steps: int = MOST_STEPS
    # Whether a gradient alone is solved backward in time.
    adjoint: bool = False
    # If given, this receives the solver's steps in each course, and inf where it fails.
    steps: list[float] | None = None

    def rtol_of(self, level: int, course: int) -> float:
        return loosened(self.rtol, self.slacks[level][course]) if self.slacks else self.rtol

    def plain(self, rtol: float) -> "Accuracy":
        """At `rtol`, with none of the savings that a check may have allowed."""
        return Accuracy(rtol, sizes=self.sizes)

    def sizing(self) -> "Accuracy":
        """A copy that keeps the sizes which its next solve finds."""
        return replace(self, follows=True, sizes=dict(self.sizes))


def loosened(rtol: float, slack: float) -> float:
    return min(rtol * slack, max(rtol, LOOSEST))


class Integrator(Protocol):
    """Outputs are stacked: the times of the first course, then those of the second, and so on."""

    def solve(self, parameters: Floats, initial: Floats, accuracy: Accuracy) -> Floats:
        """(n, courses, parameters) and (n, courses, states) give (n, outputs, states).

        A point at which the solver fails is NaN throughout.
        """

    def sensitivities(
        self,
        parameters: Floats,
        initial: Floats,
        parameter_tangents: Floats,
        initial_tangents: Floats,
        accuracy: Accuracy,
    ) -> tuple[Floats, Floats]:
        """States (outputs, states) and their tangents (outputs, states, d) at one point.

        The inputs' tangents have one more axis of length d, in which a step of 1 is a large one.
        """
