"""One log likelihood, and one gradient with its Gauss-Newton matrix, against pyPESTO.

python -m benchmarks.evaluation [FIRST_AUTHOR ...]

Points lie 0.01 large steps from the nominal values. Errors are against our own tight solve.
"""

import sys

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import odebayes as ob
from benchmarks.peer import cpu_seconds, peer_point, peer_problem, published

DEFAULT = ("Bachmann", "Boehm", "Brannmark", "Fiedler", "Lucarelli", "Zheng")


def near_nominal(problem, distance, count):
    space, x = problem.space, problem.nominal
    steps = np.random.default_rng(0).standard_normal((count, len(x))) * space.large_step(x)
    return (x + distance * steps).clip(space.lower, space.upper)


def measure(author):
    path = published(author)
    problem = ob.load(path)
    tight, points = problem.tight(), near_nominal(problem, 0.01, 15)
    few = points[:3]
    errors = problem.log_likelihood(points) - tight.log_likelihood(points)
    away = near_nominal(problem, 0.1, 2)
    rough, exact = problem.gradient(away), tight.gradient(away)
    value = cpu_seconds(problem.log_likelihood, points)
    gradient = cpu_seconds(problem.gradient, few)  # which forms the Gauss-Newton matrix too
    row = {
        "rtol": problem.accuracy.rtol,
        "value error": np.abs(errors).max(),
        "gradient error": (
            np.linalg.norm(rough - exact, axis=1) / np.linalg.norm(exact, axis=1)
        ).max(),
        "value ms": 1e3 * value,
        "gradient ms": 1e3 * gradient,
    }
    # The peer has one absolute tolerance. Ours is a hundredth of rtol for a state of size one.
    rtol = problem.accuracy.rtol
    settings = {"defaults": {}, "our tolerances": {"rtol": rtol, "atol": rtol / 100}}
    if author == "Bachmann":
        settings["1e-6, 1e-8"] = {"rtol": 1e-6, "atol": 1e-8}
    for name, tolerances in settings.items():
        peer = peer_problem(path, **tolerances)
        theirs = [peer_point(peer, problem, x) for x in points]
        row[f"value x {name}"] = cpu_seconds(peer.objective, theirs) / value
        derivatives = cpu_seconds(
            lambda x, f=peer.objective: f(x, sensi_orders=(0, 1, 2)), theirs[:3]
        )
        row[f"gradient x {name}"] = derivatives / gradient
    return row


def main(authors):
    rows = {}
    for author in authors:
        rows[author] = measure(author)
        print(author, ", ".join(f"{k} {v:.3g}" for k, v in rows[author].items()), flush=True)
    ratios = pd.DataFrame(rows).T.filter(like=" x ")
    print(pd.DataFrame({"geometric mean": np.exp(np.log(ratios).mean()), "worst": ratios.min()}))


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:] or DEFAULT)
