"""The kernel of `auto`: one of several exact moves, then a sweep that needs no solve."""

from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.sampling.follower import Follower
from odebayes.sampling.kernel import Kernel
from odebayes.sampling.observation import Sweep
from odebayes.sampling.proposals import Proposal
from odebayes.sampling.target import Chains, Points

ACCEPTANCE = 0.23  # What steps are tuned for.
LONGEST_STEP = 3.0
GOLDEN_SECTION = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Move:
    """A proposal for all parameters, or for the dynamic ones with the others following."""

    name: str
    proposal: Proposal
    follower: Follower | None


@dataclass(eq=False)
class Auto(Kernel):
    """`shares` and `log_steps` (move, chain) are fixed unless `adapting`.

    `travel` (move, parameter) sums the squared distances moved and `effort` what they cost.
    `solved` collects the points that an emulator can learn from, unless it is None.
    """

    moves: list[Move]
    sweep: Sweep | None
    shares: Floats
    log_steps: Floats
    adapting: bool
    solved: list[tuple[Floats, Floats]] | None
    travel: Floats
    effort: Floats
    turns: Indices
    phase: float = 0.0

    def step(self, rng: np.random.Generator, chains: Chains) -> None:
        # All batches make the same moves in the same order, so their tasks take equally long.
        self.phase = (self.phase + GOLDEN_SECTION) % 1
        index = self.shares[:-1].cumsum().searchsorted(self.phase)
        move, old, solves = self.moves[index], chains.points.x.copy(), chains.tally.solves
        step = np.exp(self.log_steps[index] + 0.4 * rng.standard_normal(len(old)))
        columns = chains.target.problem.dynamic if move.follower else slice(None)
        new, correction = move.proposal(rng, old[:, columns], step)
        rows = np.flatnonzero(np.isfinite(correction))
        accepted = np.zeros(len(old), bool)
        if rows.size:
            x = old[rows]
            x[:, columns] = new[rows]
            trial, log_jacobian = self._evaluate(chains, rows, x, move.follower)
            accepted[rows] = chains.decide(rng, trial, correction[rows] + log_jacobian, rows)
        chains.tally.proposed += len(old)
        chains.tally.accepted += int(accepted.sum())

        self.travel[index] += ((chains.points.x - old) ** 2).sum(axis=0)
        # A proposal that needs no solve is not quite free.
        self.effort[index] += 0.7 * (chains.tally.solves - solves) + 0.3 * len(old)
        if self.adapting:
            self.turns[index] += 1
            own = accepted - ACCEPTANCE
            steps = self.log_steps[index]
            steps += (own + own.mean()) / np.sqrt(1 + self.turns[index] / 4)
            steps.clip(-15, np.log(LONGEST_STEP), out=steps)
        if self.sweep:
            self.sweep(rng, chains)

    def _evaluate(
        self, chains: Chains, rows: Indices, x: Floats, follower: Follower | None
    ) -> tuple[Points, Floats | float]:
        target = chains.target
        trial = target.evaluate(x, chains.tally)
        good = np.isfinite(trial.log_likelihood)
        if self.solved is not None and good.any():
            self.solved.append((x[good], trial.states[good].astype(np.float32)))
        if follower is None or not trial.states.size:
            return trial, 0.0
        x, log_jacobian = follower.carry(target.problem, chains.points[rows], x, trial.states)
        return target.observe(x, trial.states), log_jacobian
