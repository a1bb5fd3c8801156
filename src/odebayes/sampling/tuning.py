"""The steps of `auto`'s moves, and their shares of the work."""

from dataclasses import replace

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.sampling.auto import Auto
from odebayes.sampling.design import Design

LEAST_SHARE = 0.015


def first_kernel(plan: Design, chains: int, earlier: Auto | None, recording: bool) -> Auto:
    """An adapting kernel that tries all moves, from where the `earlier` one's tuning ended."""
    count, size = len(plan.moves), plan.points.x.shape[1]
    known = {}
    if earlier is not None:
        tuned = zip(earlier.moves, earlier.shares, earlier.log_steps[:, 0], strict=True)
        known = {move.name: (share, step) for move, share, step in tuned}
        # A new emulator gets a new chance, and its failures are what the next one learns from.
        if "glide" in known:
            known["glide"] = max(known["glide"][0], 0.4), max(known["glide"][1], -0.5)
    shares, steps = np.array([known.get(move.name, (0.5, -0.5)) for move in plan.moves]).T
    shares = shares / shares.sum() + 0.5 / count
    return Auto(
        plan.moves,
        plan.sweep,
        shares / shares.sum(),
        np.repeat(steps.clip(-4)[:, None], chains, axis=1),
        adapting=True,
        solved=[] if recording else None,
        travel=np.zeros((count, size)),
        effort=np.zeros(count),
        turns=np.zeros(count, int),
    )


def frozen_kernel(kernels: list[Auto], spread: Floats, core: Indices) -> Auto:
    """One kernel for all chains, with the shares that best serve the slowest parameters."""
    travel, effort = sum(k.travel for k in kernels), sum(k.effort for k in kernels)
    speed = (travel / np.maximum(effort, 1)[:, None])[:, core] / spread[core] ** 2 + 1e-12
    shares = np.full(len(speed), 1 / len(speed))
    for _ in range(10):
        # A step towards the least sum of the squared times to cross each parameter's spread.
        shares *= np.sqrt(speed @ (shares @ speed) ** -3)
        shares /= shares.sum()
    shares = np.maximum(shares, LEAST_SHARE)
    steps = np.median(np.hstack([k.log_steps for k in kernels]), axis=1)
    return replace(
        kernels[0], shares=shares / shares.sum(), log_steps=steps[:, None], adapting=False
    )
