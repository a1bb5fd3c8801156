"""A problem whose measurements fall into sets that share no parameter, as a problem for each."""

import numpy as np

from odebayes.arrays import Floats, Mask
from odebayes.problem import deriving
from odebayes.problem.problem import Problem
from odebayes.problem.subsets import keep_measurements


def factors(problem: Problem, x: Floats) -> list[Problem]:
    """Their likelihoods and priors multiply to the problem's. Most problems are their only one.

    In each, the others' parameters, which have no effect there, are fixed at `x`.
    """
    if len(problem.space) < 2:
        return [problem]
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    reached = _reached(problem)
    # A parameter that reaches nothing, or a measurement that nothing reaches, joins the first set.
    first = reached.any(axis=1).argmax()
    reached[first] |= ~reached.any(axis=0)
    links = csr_array(reached, dtype=np.int32)
    count, labels = connected_components(links.T @ links)
    if count == 1:
        return [problem]
    owners = labels[reached.argmax(axis=1)]
    sets = dict(zip(problem.parameter_ids, labels, strict=True))
    values = dict(zip(problem.parameter_ids, problem.space.to_linear(x), strict=True))
    parts = []
    for label in range(count):
        tables = keep_measurements(problem.tables, owners == label)
        listed = tables.frames["parameter"]["parameterId"]
        others = {name: values[name] for name in listed if sets.get(name, label) != label}
        parts.append(problem.derived(deriving.fix(tables, others), f"part {label + 1} of {count}"))
    # An idle parameter may be in no part's tables.
    return parts if sum(len(part.space) for part in parts) == len(sets) else [problem]


def _reached(problem: Problem) -> Mask:
    """(measurements, parameters): which may act on which, by the formulas and conditions."""
    plan, reached = problem.plan, problem.incidence.copy()
    for reading in plan.readings:
        for segment in reading.segments():
            reached[np.ix_(reading.rows, list(plan.reaching(segment)))] = True
    return reached
