"""Each study's central claim at a small size, and with `-m slow` each study from end to end."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import odebayes as ob
from odebayes.studies import (
    analytic_evidence,
    dimerization,
    epo_receptor,
    jak2_stat5,
    noise_model,
    optimizers,
    published,
    single_cell,
    zirconium,
)
from odebayes.studies.plateaus import plateaus
from odebayes.studies.setting import Study, labels_of, with_groups


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path, {}, workers=1)


def outcomes(part):
    return {claim.subject: claim.outcome for claim in part.claims}


def test_the_epo_receptor_has_the_published_optimum(study, shared_data):
    problem = published.epo_receptor(shared_data)
    assert (len(problem.observed), len(problem.parameter_ids)) == (84, 16)
    fit = ob.fit(problem, starts=4, workers=1)
    assert -2 * fit.log_likelihood == pytest.approx(-408.290, abs=2e-3)
    assert set(outcomes(epo_receptor.best_fit(study, fit)).values()) == {"agrees"}

    poor = ob.fit(problem.with_bounds("ke", 0.1, 1), starts=0, guesses=fit.x.clip(-1), workers=1)
    part = epo_receptor.best_fit(study, poor)
    assert set(outcomes(part).values()) == {"differs"} and not part.section.reliable


def test_a_plateau_is_a_level_that_two_runs_reach():
    levels = plateaus(np.array([0.01, 3.0, 3.05, 7.0, 9.0, 9.0, 9.09, np.inf, np.inf]), 0.0)
    assert levels.to_numpy().tolist() == [[0, 1], [3, 2], [9, 3]]


def test_sensitivities_beat_differences_and_a_swarm(study, shared_data):
    problem = published.epo_receptor(shared_data)
    study.sizes = {"descents": 10, "searches": 2, "evaluations": 300, "methods": 1}
    study.sizes |= {"epo_evaluations": 300, "hybrid_factor": 1}
    fits = optimizers.race(study, "epo", problem, problem)
    found = outcomes(optimizers.results(study, "epo", fits, np.inf))
    assert found["Epo receptor: finite differences"] == "agrees"
    assert fits["pso"].objective > np.median(fits["sensitivities"].objectives)


def test_noise_from_triplicates_costs_precision():
    design = noise_model.conversion()
    simulated = ob.simulate_data(design, seed=0)
    variant = noise_model.with_replicate_noise(simulated)
    sigmas = variant.observe(variant.nominal, variant.solve(variant.nominal))[1]
    assert sigmas[::3] == pytest.approx(simulated.observed.reshape(-1, 3).std(axis=1, ddof=1))

    estimates = np.array([noise_model.fit_three_ways((design, 0), seed)[0] for seed in range(60)])
    _, low, _ = noise_model.variance_ratio(estimates[:, 0], estimates[:, 1])
    assert low > 1


def test_the_dimerization_posterior_is_that_of_the_closed_form():
    problem = ob.load("dimerization")
    # With σ integrated out under its log-uniform prior, the density of log ξ is RSS^(-n/2).
    xi, time = np.geomspace(0.1, 100, 20_001)[:, None], problem.measurements["time"].to_numpy()
    density = ((1 - 1 / (1 + 4 * xi * time) - problem.observed) ** 2).sum(axis=1) ** (
        -len(time) / 2
    )
    exact = np.interp([0.025, 0.5, 0.975], density.cumsum() / density.sum(), xi[:, 0])
    assert dimerization.on_a_grid(problem).loc["xi"].to_numpy() == pytest.approx(exact, rel=5e-3)

    posterior = ob.sample(problem, starts=3, workers=1)
    share = (posterior.values("xi") < exact[1]).mean()
    assert abs(share - 0.5) < 4 * 0.5 / np.sqrt(posterior.diagnostics.ess_bulk[0])


@pytest.mark.parametrize(
    ("example", "logs"),
    list(
        zip(analytic_evidence.EXAMPLES, [(-25.0582, -20.1221), (-13.6180, -17.9949)], strict=True)
    ),
)
def test_the_analytic_evidences_are_the_published_ones(example, logs):
    for model, expected in zip(analytic_evidence.MODELS, logs, strict=True):
        exact = analytic_evidence.exact_log_evidence(example, model)
        assert exact == pytest.approx(expected, abs=1e-4)
        problem = analytic_evidence.problem_of(example, model)
        found = ob.evidence(problem, method="ti-simpson", starts=2, workers=1)
        assert found.reliable and abs(found.log_evidence - exact) < 4 * found.std_error


def test_hmgu_beats_icrp_with_the_noise_fixed_at_its_fit(study):
    models = {}
    for name in ("hmgu", "icrp"):
        problem = with_groups(
            study.bundled(f"zirconium-{name}-cohort"), "investigation", ["r01", "r02"]
        )
        fit = ob.fit(problem, by="investigation", starts=2, workers=1)
        own = zirconium.with_fitted_noise(problem, fit).split("investigation")
        for label, single in own.items():
            assert single.log_likelihood(fit[label].x[:-2]) == pytest.approx(
                fit[label].log_likelihood, abs=0.01
            )
        models[name] = own["r01"]
    comparison = ob.compare(models, starts=2, std_error=0.3, workers=1)
    assert comparison.log_bayes_factor("hmgu", "icrp")[0] > zirconium.DECISIVE


def test_cells_simulated_from_either_model_select_it(study):
    fits = {
        model: ob.fit(
            single_cell.some_cells(ob.load(f"fibroblasts-{model}"), 2),
            by="cell",
            starts=3,
            workers=1,
        )
        for model in single_cell.MODELS
    }
    study.sizes = {"starts": 3}
    for truth in fits:
        comparison = single_cell.compare_on_simulated(study, fits, truth)
        assert comparison.best == truth and comparison.reliable


def test_fewer_cells_are_spread_over_the_replicates():
    few, more = (labels_of(single_cell.some_cells(ob.load("gmp-decay"), n), "cell") for n in (3, 7))
    assert few == ["r1c01", "r2c01", "r3c01"] and set(few) < set(more)


def test_a_table_of_real_measurements_replaces_the_simulated_one(study, tmp_path):
    table = ob.load("gmp-decay").measurements.drop(columns=["simulated", "replicate"])[:30]
    table.to_csv(tmp_path / "gmp.tsv", sep="\t", index=False)
    study.data = tmp_path
    problem = study.bundled("gmp-plateau", own="gmp.tsv")
    assert problem.observed.tolist() == table["measurement"].tolist() and not study.simulated
    assert labels_of(single_cell.last_replicate(problem, 9), "cell") == [*table["cell"].unique()]
    study.bundled("fibroblasts-decay", own="fibroblasts.tsv")
    assert study.simulated
    with pytest.raises(ob.OdeBayesError, match="no column 'investigation'"):
        labels_of(problem, "investigation")


def test_jak2_stat5_has_its_likelihood_and_divides_the_labour(study, shared_data):
    problem = published.jak2_stat5(shared_data)
    assert problem.tight().log_likelihood(problem.nominal) == pytest.approx(418.4057, abs=1e-4)
    study.sizes = {"predicted": 4}
    best = SimpleNamespace(
        problem=problem, x=problem.nominal[None, None], labels=np.zeros((1, 1)), converged=True
    )
    assert outcomes(jak2_stat5.knock_outs(study, best))["Division of labour"] == "agrees"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "best"), [(published.epo_receptor, 204.145), (published.jak2_stat5, 418.406)]
)
def test_the_plain_parameters_reach_the_same_best_fit(shared_data, make, best):
    plain = make(shared_data, decoupled=False)
    fit = ob.fit(plain, method="descent", starts=0, guesses=plain.nominal, workers=1)
    assert fit.log_likelihood == pytest.approx(best, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sizes", "subject"),
    [
        ("epo-receptor", {"descents": 10}, "Best fit"),
        ("dimerization", {"replicates": 50, "draws": 1000}, "Profiles"),
        ("analytic-evidence", {"runs": 2, "sweep_runs": 2}, "Table 5.1: Bayes factor"),
        ("zirconium", {"investigations": 2, "profiled": 2, "rungs": 5}, "The thesis's route"),
        (
            "single-cell",
            dict.fromkeys(single_cell.SIZES, 2) | {"replicates": 50, "starts": 4},
            "Half-life in fibroblasts",
        ),
        (
            "optimizers",
            dict.fromkeys(optimizers.SIZES, 2) | {"epo_evaluations": 100, "jak2_evaluations": 50},
            "Finite differences: accuracy",
        ),
    ],
)
def test_the_whole_study(tmp_path, shared_data, name, sizes, subject):
    findings = ob.study(name, tmp_path, data=shared_data, sizes=sizes, workers=1)
    assert findings.reliable
    assert (
        pd.read_csv(tmp_path / "tables/claims.tsv", sep="\t", index_col=0)["outcome"][subject]
        == "agrees"
    )
