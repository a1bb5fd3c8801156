"""Profiles against pyPESTO's `parameter_profile` with Fides, in CPU time on one core.

python -m benchmarks.profiles [Boehm] [Bachmann] [all-of-Bachmann]

Both sides start from the published best fit. The peer has its default profile options and our
solver tolerances. Its time is capped for each parameter, so where the cap is hit the ratio is a
lower bound. "outside" is how far, in decades, the peer found a point under the threshold outside
our confidence set: anything above zero would be a failed optimisation of ours.
"""

import os
import sys
import time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import odebayes as ob
from benchmarks.peer import peer_point, peer_problem, published
from odebayes.profiling.profiles import threshold_of

CAP = float(os.environ.get("ODEBAYES_PEER_SECONDS", 300))
PARAMETERS = {"Boehm": None, "Bachmann": ["STAT5Imp", "SOCS3RNATurn", "scale_pSTAT5_long"]}


class Capped(BaseException):
    """Not an Exception, which the peer would catch."""


def peer_profile(peer, x, name):
    """The (position, objective) of every point that the peer optimised, and whether it finished."""
    import pypesto
    from pypesto.optimize import FidesOptimizer
    from pypesto.profile import parameter_profile

    index, points = peer.x_names.index(name), []
    deadline = time.process_time() + CAP

    class Recording(FidesOptimizer):
        def minimize(self, *args, **kwargs):
            if time.process_time() > deadline:
                raise Capped
            found = super().minimize(*args, **kwargs)
            if found.x is not None:
                points.append((found.x[index], found.fval))
            return found

    value, gradient = peer.objective(x, sensi_orders=(0, 1))
    start = pypesto.OptimizerResult(
        id="0", x=peer.get_full_vector(x), fval=value, grad=peer.get_full_vector(gradient)
    )
    result = pypesto.Result(peer)
    result.optimize_result.append(start)
    points.append((start.x[index], value))
    try:
        parameter_profile(
            peer, result, Recording(verbose=0), profile_index=[index], progress_bar=False
        )
    except Capped:
        peer.unfix_parameters(index)
        return np.array(points), False
    return np.array(points), True


def peer_ends(points, threshold):
    """Interpolated as ours are; infinite on a side where the peer never passed the threshold."""
    centre, best = points[0]
    ends = []
    for direction in (-1, 1):
        side = points[direction * (points[:, 0] - centre) >= 0]
        side = side[np.argsort(direction * side[:, 0])]
        heights = np.sqrt(np.maximum(side[:, 1] - best, 0) / threshold)
        pair = slice(last := np.flatnonzero(heights <= 1)[-1], last + 2)
        closed = last + 1 < len(side)
        ends.append(np.interp(1, heights[pair], side[pair, 0]) if closed else direction * np.inf)
    return ends


def ours(author, names):
    problem = ob.load(published(author))
    fit = ob.fit(problem, starts=0, guesses=problem.nominal, workers=1)
    began = time.process_time()
    profiles = ob.profile(problem, fit, names, workers=1)
    return problem, profiles, time.process_time() - began


def compare(author):
    problem, profiles, seconds = ours(author, PARAMETERS[author])
    best, threshold = profiles.optima[0].x, threshold_of(0.95)
    rtol = problem.tuned_at(best).accuracy.rtol
    peer = peer_problem(published(author), rtol, rtol / 100)
    x, rows = peer_point(peer, problem, best), {}
    for name, profile in zip(profiles.intervals.index, profiles.profiles, strict=True):
        began = time.process_time()
        points, finished = peer_profile(peer, x, name)
        spent = time.process_time() - began
        under = points[points[:, 1] - points[0, 1] < threshold, :1]
        gaps = np.maximum(profile.pieces[:, 0] - under, under - profile.pieces[:, 1])
        lower, upper = peer_ends(points, threshold)
        rows[name] = {
            "lower": profile.pieces[0, 0],
            "peer lower": lower,
            "upper": profile.pieces[-1, 1],
            "peer upper": upper,
            "outside": max(gaps.min(axis=1).max(), 0),
            "peer points": len(points),
            "peer seconds": spent,
            "capped": not finished,
        }
        print(name, f"{spent:.0f} s", file=sys.stderr, flush=True)
    table = pd.DataFrame(rows).T.infer_objects()
    total = table["peer seconds"].sum()
    print(f"{author}, log10 of the ends, rtol {rtol:g}\n{table.round(4).to_string()}")
    print(
        f"ours {seconds:.1f} s ({profiles.jacobians} Jacobians), peer {total:.0f} s: "
        f"{'at least ' * bool(table['capped'].any())}{total / seconds:.1f}x\n"
    )


def everything():
    _, profiles, seconds = ours("Bachmann", None)
    print(f"{profiles.verdict}\n{seconds:.0f} s, {profiles.jacobians} Jacobians")


if __name__ == "__main__":
    with threadpool_limits(1):
        for job in sys.argv[1:] or (*PARAMETERS, "all-of-Bachmann"):
            compare(job) if job in PARAMETERS else everything()
