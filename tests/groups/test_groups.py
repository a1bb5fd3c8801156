import numpy as np
import pandas as pd
import pytest
from problems import build, observable, parameter, sbml, write
from scipy import stats
from typer.testing import CliRunner

import odebayes as ob
from odebayes.cli.main import application
from odebayes.sampling.pooling import pool
from odebayes.stages import group_tasks
from odebayes.stages.group_results import ProfilesByGroup

SIGMA, PRIOR_SD = 0.5, 3.0
SLOPES = {"c": 1.0, "a": 2.0, "<b>": 4.0}


def measurements(slopes=SLOPES):
    """Groups with different times, whose rows are interleaved."""
    frames = []
    for place, (cell, slope) in enumerate(slopes.items()):
        time = np.linspace(0.5, 3, 6 + place)
        values = slope * time + SIGMA * np.random.default_rng(place).standard_normal(len(time))
        frames.append(pd.DataFrame({"cell": cell, "time": time, "measurement": values}))
    return pd.concat(frames).sort_values("time", kind="stable")


def line(rows=None, formula="slope * time", noise=SIGMA, names=("slope",)):
    prior = ("lin", "normal", f"0;{PRIOR_SD}")
    parameters = [parameter(name, 1, -30, 30, *prior) for name in names]
    rows = measurements() if rows is None else rows
    return build(sbml(dict.fromkeys(names, 1)), parameters, [observable("y", formula, noise)], rows)


def with_offset(rows=None):
    return line(rows, "slope * time + offset", names=("slope", "offset"))


def exact():
    """Each group's posterior mean and sd of the slope, and its log evidence."""
    found = {}
    for cell, rows in measurements().groupby("cell", sort=False):
        t, y = rows["time"].to_numpy(), rows["measurement"].to_numpy()
        precision = t @ t / SIGMA**2 + 1 / PRIOR_SD**2
        covariance = SIGMA**2 * np.eye(len(t)) + PRIOR_SD**2 * np.outer(t, t)
        evidence = stats.multivariate_normal(cov=covariance).logpdf(y)
        found[cell] = (t @ y / SIGMA**2 / precision, precision**-0.5, evidence)
    return pd.DataFrame.from_dict(found, orient="index", columns=["mean", "sd", "log_evidence"])


def with_a_bad_group():
    """A noise of zero leaves group "a" no likelihood anywhere."""
    rows = measurements()
    rows["noiseParameters"] = np.where(rows["cell"] == "a", 0, SIGMA)
    return line(rows, noise="noiseParameter1_y")


def run(*arguments):
    return CliRunner().invoke(application(), [*map(str, arguments), "--workers", "1"])


@pytest.fixture(scope="module")
def fit():
    return ob.fit(line(), by="cell", workers=1)


def test_each_group_has_its_own_fit(fit):
    assert list(fit) == list(SLOPES)
    np.testing.assert_allclose(fit.table["slope"], exact()["mean"], atol=1e-4)
    assert fit["a"].problem.fingerprint == line().split("cell")["a"].fingerprint
    assert fit.log_likelihood == pytest.approx(sum(own.log_likelihood for own in fit.values()))
    assert fit.summary.loc["slope", "cv"] == pytest.approx(
        stats.variation(exact()["mean"], ddof=1), abs=1e-4
    )


def test_the_evidence_of_the_ensemble_is_the_sum(fit):
    result = ob.evidence(fit.problem, fit, workers=1)
    errors = result.table["log_evidence"] - exact()["log_evidence"]
    assert (errors.abs() < 4 * result.table["std_error"]).all()
    assert abs(result.log_evidence - exact()["log_evidence"].sum()) < 4 * result.std_error
    variance = (result.table["std_error"] ** 2).sum()
    assert result.std_error == pytest.approx(np.hypot(np.sqrt(variance), variance / 2))


def test_profiles_by_group(fit):
    result = ob.profile(fit.problem, fit, workers=1)
    truth = exact()["mean"] + 1.96 * exact()["sd"]
    np.testing.assert_allclose(result.intervals["upper"], truth, atol=5e-3)
    assert result.counts.to_numpy().tolist() == [[3]]


def test_posteriors_pool_with_equal_weights_and_predict(fit):
    posterior, truth = ob.sample(fit.problem, fit, workers=1), exact()
    assert posterior.converged
    pooled = posterior.pooled(0.9).loc["slope"]
    error = 4 * truth["sd"].max() / 400**0.5
    assert pooled["mean"] == pytest.approx(truth["mean"].mean(), abs=error)
    assert pooled["upper"] == pytest.approx(
        stats.norm.ppf(0.85, *truth.loc["<b>", ["mean", "sd"]]), abs=2 * error
    )
    assert pooled["cv_within_max"] == pytest.approx((truth["sd"] / truth["mean"]).max(), rel=0.15)
    bands = ob.predict(fit.problem, posterior, variables="y", times=[10], workers=1)
    np.testing.assert_allclose(bands.details["median"], 10 * truth["mean"], atol=20 * error)


def test_the_bootstrap_finds_the_group_that_the_model_does_not_explain():
    rows = measurements()
    rows["measurement"] += 8 * (rows["cell"] == "a")
    result = ob.bootstrap(line(rows), by="cell", replicates=50, workers=1)
    assert result.table["consistent"].to_dict() == {"c": True, "a": False, "<b>": True}


def test_pooling_agrees_with_resampling_the_draws_themselves():
    rng = np.random.default_rng(0)
    values = np.sort(rng.lognormal(rng.normal(size=(60, 1)), 0.3, (60, 200)), axis=1)
    found = pool(values, 0.9, rng)
    resamples = values[rng.integers(60, size=(2000, 60))].reshape(2000, -1)
    for name, replicates in zip(
        ("mean", "lower", "upper"),
        [resamples.mean(axis=1), *np.quantile(resamples, [0.05, 0.95], axis=1)],
        strict=True,
    ):
        for end, share in (("low", 0.05), ("high", 0.95)):
            # Four standard errors of a share, between 1,000 and 2,000 resamples.
            below = np.mean(replicates < getattr(found, f"{name}_{end}"))
            assert below == pytest.approx(share, abs=0.034)
    # Resampling single draws in place of groups would give a far narrower interval.
    assert found.mean_high - found.mean_low > 5 * 3.3 * values.std() / values.size**0.5


def test_a_group_does_not_depend_on_the_others_or_on_where_it_runs(monkeypatch):
    def evidences(rows=None, workers=1):
        return ob.evidence(line(rows), by="cell", workers=workers).table["log_evidence"]

    everyone = evidences()
    assert evidences(measurements().query("cell != 'c'")).equals(everyone.drop("c"))
    assert evidences(workers=2).equals(everyone)
    monkeypatch.setattr(group_tasks, "COSTLY_MICROSECONDS", 0)
    assert evidences().equals(everyone)


def test_twin_groups_have_independent_errors():
    rows = measurements({"a": 1.0})
    table = ob.evidence(line(pd.concat([rows, rows.assign(cell="b")])), by="cell", workers=1).table
    assert table["log_evidence"].nunique() == 2


def test_a_bad_group_is_named_and_left_out_under_every_model():
    result = ob.compare({"bad": with_a_bad_group(), "offset": with_offset()}, by="cell", workers=1)
    assert list(result.failures) == ["a"]
    assert not result.reliable
    assert "left out: cell a" in result.verdict
    bad, offset = result.evidences.values()
    assert "likelihood is zero" in bad.failures["a"]
    assert result.models.loc["offset", "log_evidence"] == pytest.approx(
        offset.table["log_evidence"].drop("a").sum()
    )
    with pytest.raises(ob.OdeBayesError, match="cell a has no result"):
        bad["a"]


def test_the_ensemble_sums_the_information_criteria():
    result = ob.compare({"line": line(), "offset": with_offset()}, by="cell", workers=1)
    details = result.details.xs("offset", level="model")
    penalty = 2 * np.log([6, 7, 8]).sum()
    assert result.models.loc["offset", "bic"] == pytest.approx(
        penalty - 2 * details["log_likelihood"].sum()
    )
    assert result.models.loc["offset", "aic"] == pytest.approx(details["aic"].sum())
    assert result.best == "line"
    assert result.table["log_bayes_factor"].sum() == pytest.approx(
        result.log_bayes_factor("line", "offset")[0]
    )


def test_a_group_keeps_only_the_parameters_that_it_uses():
    rows = measurements().assign(noiseParameters=lambda t: np.where(t["cell"] == "a", "s", "0.5"))
    parameters = [parameter("slope", 1, 0.1, 10), parameter("s", 1, 0.1, 10)]
    observables = [observable("y", "slope * time", "noiseParameter1_y")]
    fit = ob.fit(build(sbml({"slope": 1}), parameters, observables, rows), by="cell", workers=1)
    assert [len(own.x) for own in fit.values()] == [1, 2, 1]
    assert list(fit.summary.index) == ["slope"]


def test_an_interrupted_run_resumes_at_the_next_group(tmp_path, monkeypatch, fit):
    describe, seen = ProfilesByGroup.facts_of, []

    def stopping(result):
        seen.append(result.problem.name)
        if len(seen) == 3:
            raise KeyboardInterrupt
        return describe(result)

    monkeypatch.setattr(ProfilesByGroup, "facts_of", staticmethod(stopping))
    with pytest.raises(KeyboardInterrupt):
        ob.profile(fit.problem, fit, workers=1, out=tmp_path)
    result = ob.profile(fit.problem, fit, workers=1, out=tmp_path)
    assert seen[2:] == ["test, cell <b>"] * 2
    pd.testing.assert_frame_equal(ob.open(tmp_path).profiles.table, result.table)


def test_later_stages_start_from_a_better_optimum_that_profiles_found(tmp_path):
    """Slopes of 0 and about 5.5 fit alike, and the prior prefers the first."""
    rows = pd.DataFrame({"cell": ["a", "b"], "time": 1.0, "measurement": 0.0})
    problem = line(rows, "0.4 * (slope^3 / 30 - slope)")
    where = {"by": "cell", "workers": 1, "out": tmp_path}
    fit = ob.fit(problem, starts=0, guesses=[5.5], **where)
    ob.profile(problem, **where)
    assert (fit.table["slope"] > 4).all()
    assert all(abs(own.best_fit[0]) < 1 for own in ob.evidence(problem, **where).values())
    assert (ob.open(tmp_path).fit.table["slope"].abs() < 1).all()


def test_a_comparison_says_when_even_the_best_model_misses_the_data():
    rows = measurements()
    rows["measurement"] += 3 * rows["time"] ** 2
    models = {"line": line(rows), "offset": with_offset(rows)}
    assert "3 of 3 groups" in ob.compare(models, by="cell", workers=1).caution
    assert "only the best" in ob.compare(models, starts=3, workers=1).section().caution


def test_requests_that_make_no_sense_are_refused_before_any_work(tmp_path, fit):
    problem, other = line(), measurements()
    other["cell"] = other["cell"].to_numpy()[::-1]
    for request, message in [
        (lambda: ob.fit(problem, by="cel"), "no column 'cel'"),
        (lambda: ob.evidence(problem, by="cell", method="x", out=tmp_path), "no evidence method"),
        (lambda: ob.evidence(problem, fit, by="time"), "not by time"),
        (lambda: ob.evidence(problem, fit["a"], by="cell"), "not by cell"),
        (lambda: ob.evidence(with_offset(), fit), "not those of"),
        (lambda: ob.profile(problem, fit, parameters="x"), "not estimated"),
        (lambda: ob.compare([problem, with_offset(other)], by="cell"), "different measurements"),
        (lambda: ob.fit(line(noise="0 * slope"), by="cell", workers=1), "Every group failed"),
    ]:
        with pytest.raises(ob.OdeBayesError, match=message):
            request()
    assert not list(tmp_path.iterdir())


def test_every_command_takes_by(tmp_path):
    problem, out = write(with_a_bad_group(), tmp_path / "bad"), tmp_path / "run"
    commands = [["analyze"], ["fit"], ["profile"], ["sample"], ["predict"], ["evidence"]]
    for command, *more in [*commands, ["bootstrap", "--replicates", 50]]:
        done = run(command, problem, "--by", "cell", "--out", out, *more)
        assert done.exit_code == 3, (command, done.output, done.exception)
    page = (out / "report.html").read_text()
    for title in ("Fit", "Profiles", "Posterior", "Predictions", "Evidence", "Bootstrap"):
        assert f"{title} by cell" in page
    assert "&lt;b&gt;" in page
    assert pd.read_csv(out / "evidence/groups.tsv", sep="\t")["cell"].tolist() == list(SLOPES)
    with pytest.raises(ob.OdeBayesError, match="by"):
        ob.sample(ob.load(problem), out=out)

    models = [write(line(), tmp_path / "line"), write(with_offset(), tmp_path / "offset")]
    assert run("compare", *models, "--by", "cell", "--out", tmp_path / "both").exit_code == 0
    assert ob.open(tmp_path / "both").comparison.table["best"].tolist() == ["line"] * 3
