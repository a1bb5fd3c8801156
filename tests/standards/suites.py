"""Runs the cases of the community's test suites, for the tests and for the conformance table."""

import numpy as np
import pandas as pd
import yaml

import odebayes as ob
from odebayes.model.sbml import read_sbml
from odebayes.problem.loading import read_model
from odebayes.stages.simulate import simulate


def sbml_case(folder):
    """The largest error, in units of the case's tolerance."""
    text = next(folder.glob("*-settings.txt")).read_text()
    settings = dict(line.split(":") for line in text.splitlines() if ":" in line)
    names, amounts = (settings[key].replace(",", " ").split() for key in ("variables", "amount"))
    start, duration = float(settings["start"]), float(settings["duration"])
    times = start + duration * np.arange(int(settings["steps"]) + 1) / int(settings["steps"])
    table = simulate(next(folder.glob("*-sbml-*.xml")), times, variables=names, amounts=amounts)
    found = table.to_numpy()[:, 1:]
    expected = pd.read_csv(next(folder.glob("*-results.csv"))).to_numpy(dtype=float)[:, 1:]
    allowed = float(settings["absolute"]) + float(settings["relative"]) * np.abs(expected)
    same = (found == expected) | (np.isnan(found) & np.isnan(expected))
    with np.errstate(all="ignore"):
        errors = np.where(same, 0, np.abs(found - expected) / allowed)
    return np.nan_to_num(errors, nan=np.inf).max()


def biomodels_case(folder):
    """The largest difference from COPASI, as a share of that species' largest value."""
    expected = pd.read_csv(folder / "copasi.tsv", sep="\t").dropna(axis="columns", how="all")
    model = next(folder.glob("*.xml"))
    system = read_sbml(*read_model(model))
    # COPASI goes by names, and writes a parameter as Values[name], which the files have clipped.
    ids = {name: id_ for id_, name in system.names.items()} | {id_: id_ for id_ in system.symbols}
    names = [ids[label.removeprefix("alues[")] for label in list(expected)[1:]]
    expected.columns = ["time", *names]
    found = simulate(model, expected["time"], variables=names)[names]
    peaks = expected[names].abs().max()
    # COPASI leaves rounding errors of 1e-32 in species that are never made.
    sizes = peaks.clip(lower=1e-20 * peaks.max())
    return ((found - expected[names]).abs().max() / sizes).max(skipna=False)


def check_petab_case(folder):
    problem = ob.load(folder / f"_{folder.name}.yaml")
    solution = yaml.safe_load((folder / f"_{folder.name}_solution.yaml").read_text())
    x = problem.nominal
    assert abs(problem.log_likelihood(x) - solution["llh"]) < solution["tol_llh"]
    chi2 = np.sum(problem.residuals(x, problem.solve(x)) ** 2)
    assert abs(chi2 - solution["chi2"]) < solution["tol_chi2"]
    expected = pd.concat(pd.read_csv(folder / f, sep="\t") for f in solution["simulation_files"])
    found = problem.simulate(x)
    assert list(found) == list(expected)
    assert np.abs(found["simulation"] - expected["simulation"]).max() < solution["tol_simulations"]
    if "log_prior" in solution:
        terms = dict(zip(problem.parameter_ids, problem.space.log_prior_terms(x), strict=True))
        for name, value in solution["log_prior"].items():
            assert abs(terms[name] - value) < solution["tol_log_prior"], name
        posterior = problem.log_likelihood(x) + problem.log_prior(x)
        allowed = solution["tol_unnorm_log_posterior"]
        assert abs(posterior - solution["unnorm_log_posterior"]) < allowed
