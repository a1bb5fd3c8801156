"""JAK2/STAT5 on the data of Bachmann et al. 2011: 113 parameters, and two posterior modes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import odebayes as ob
from odebayes.studies import published
from odebayes.studies.findings import THESIS, Part
from odebayes.studies.jak2_stat5.optima import (
    RIDGE,
    best_fit,
    dynamic_ids,
    identifiability,
    modes_of,
)
from odebayes.studies.jak2_stat5.predictions import knock_outs, socs3
from odebayes.studies.jak2_stat5.samplers import (
    UNCONVERGED,
    hierarchical,
    mode_weights,
    single_chains,
)
from odebayes.studies.setting import Study

TITLE = "JAK2/STAT5 signalling"
SOURCE = f"Chapter 8 of {THESIS}"
SIZES = {
    "starts": (20, 100),
    "profiled": (27, 27),
    "budget": (500_000, 10_000_000),
    "am_draws": (4000, 400_000),
    "amphs_draws": (600, 400_000),
    "amphs_mothers": (2, 4),
    "predicted": (400, 2000),
}


def run(study: Study) -> Iterator[Part]:
    problem, place, size = published.jak2_stat5(study.data), study.run("jak2-stat5"), study.sizes
    fit = ob.fit(problem, starts=size["starts"], **place)
    others = [name for name in dynamic_ids(problem) if name not in RIDGE]
    profiles = ob.profile(problem, fit, [*RIDGE, *others][: size["profiled"]], **place)
    yield best_fit(study, profiles.fit)
    modes = modes_of(profiles)
    yield identifiability(study, profiles, modes)
    if modes is None:
        return

    sampled = ob.sample(problem, profiles, budget=size["budget"], **place)
    yield mode_weights(study, sampled, profiles, modes)

    optima = np.array([modes.main.x, modes.second.x])
    am = ob.sample(problem, optima, "am", chains=2, draws=size["am_draws"], **study.run("am"))
    yield single_chains(study, am, modes)
    chains, draws = size["amphs_mothers"], size["amphs_draws"]
    amphs = ob.sample(problem, optima, "amphs", chains=chains, draws=draws, **study.run("amphs"))
    yield hierarchical(study, amphs, modes)

    # Labelled by the same boundary as the draws of the other samplers.
    posterior = sampled.with_modes(modes.of(sampled.x))
    for part in (knock_outs(study, posterior), socs3(study, posterior, place)):
        undecided = [replace(claim, agrees=None, why=UNCONVERGED) for claim in part.claims]
        yield part if posterior.converged else replace(part, claims=undecided)
