"""`ob.compare` and the two commands, on the thesis's analytic example."""

import numpy as np
import pandas as pd
import pytest
from problems import build, curve, observable, parameter, sbml, write
from selection.references import normal, thesis
from typer.testing import CliRunner

import odebayes as ob
from odebayes.cli.main import application
from odebayes.selection.ranking import Contender, jeffreys_grade, rank, written_factor


def models(table="5.1"):
    return {"one": thesis(table, 1)[0], "two": thesis(table, 2)[0]}


def run(*arguments):
    return CliRunner().invoke(application(), [*map(str, arguments), "--workers", "1"])


@pytest.mark.parametrize(
    ("table", "order", "factor", "grade", "aic", "p_value"),
    [
        ("5.1", ("two", "one"), 139.23, "decisive", [49.58, 40.74], 0.000996),
        ("5.2", ("one", "two"), 79.596, "very strong", [26.83, 28.26], 0.4468),
    ],
)
def test_the_thesis_tables(table, order, factor, grade, aic, p_value):
    result = ob.compare(models(table), nested=("one", "two"), workers=1)
    found, error = result.log_bayes_factor(*order)
    assert abs(found - np.log(factor)) < 3.5 * error < 0.05
    assert result.reliable
    assert (result.best, result.bayes_factors["grade"].item()) == (order[0], grade)
    assert result.probabilities[order[0]] == pytest.approx(factor / (1 + factor), abs=1e-3)
    ranked = result.models.loc[["one", "two"]]
    np.testing.assert_allclose(ranked["aic"], aic, atol=0.006)
    np.testing.assert_allclose(ranked["bic"] - ranked["aic"], (np.log(10) - 2) * np.r_[1, 2])
    assert result.likelihood_ratio_tests["p_value"].item() == pytest.approx(p_value, rel=1e-3)


def test_prior_probabilities_can_turn_the_order():
    result = ob.compare(models(), prior_probabilities={"one": 1000, "two": 1}, workers=1)
    assert result.probabilities["one"] == pytest.approx(1000 / 1139.23, abs=0.005)
    assert "Given the prior probabilities, one" in result.verdict


def test_finished_results_are_reused():
    one, two = models().values()
    known = ob.evidence(one, method="laplace", workers=1)
    result = ob.compare({"one": known, "two": ob.fit(two, workers=1)}, workers=1)
    assert result.evidences["one"] is known
    assert result.bayes_factor("two", "one") == pytest.approx(139.23, rel=0.03)


def test_a_comparison_on_chosen_observables():
    def with_urine(model, formula):
        own = thesis("5.1", model)[0].tables.frames
        rows = own["measurement"][["time", "measurement", "observableId"]]
        rows = pd.concat([rows, rows.assign(observableId="urine", measurement=str(model))])
        priors = own["parameter"].to_dict("records") + [normal("level", 0, 1)]
        ids = dict.fromkeys((row["parameterId"] for row in priors), 1.0)
        both = [observable("y", formula, 2), observable("urine", "level", 1)]
        return build(sbml(ids), priors, both, rows)

    both = [with_urine(1, "mu"), with_urine(2, "piecewise(mu1, time < 2.5, mu2)")]
    with pytest.raises(ob.OdeBayesError, match="measurements differ"):
        ob.compare(both, workers=1)
    result = ob.compare(both, observables="y", workers=1)
    assert result.bayes_factor("test-2", "test-1") == pytest.approx(139.23, rel=0.03)
    assert result.models["parameters"].tolist() == [2, 1]


def test_what_cannot_be_compared_is_refused_before_any_work(tmp_path):
    one, two = models().values()
    times = np.arange(10)
    improper = curve("a", [parameter("a", 1, "-inf", "inf", "lin")], times, one.observed)
    shorter = curve("a", [normal("a", 0, 1)], times[1:], one.observed[1:])
    for given, options, message in [
        ([one], {}, "at least two"),
        ([one, "two.yaml"], {}, "ob.load"),
        ([one, thesis("5.2", 2)[0]], {}, "measurements differ"),
        ([one, shorter], {}, "has 10 and"),
        ([one, improper], {}, "improper"),
        (models(), {"nested": ("two", "one")}, "smaller model first"),
        (models(), {"nested": ("one", "too")}, "no model 'too'"),
        (models(), {"prior_probabilities": {"one": 1}}, "above zero"),
    ]:
        with pytest.raises(ob.OdeBayesError, match=message):
            ob.compare(given, out=tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_jeffreys_grades_change_at_half_decades():
    factors = [3.1, 3.2, 10.1, 31.5, 31.7, 101, 1 / 101]
    grades = ["barely", "substantial", "strong", "strong", "very", "decisive", "decisive"]
    assert [jeffreys_grade(np.log(factor)).split()[0] for factor in factors] == grades
    assert written_factor(1e4) == "10^4343"


def test_a_ranking_says_what_is_in_doubt():
    small, large = Contender(-10, 0.1, True, -5, 1, 9), Contender(-10.1, 0.1, False, -6, 2, 9)
    verdict = rank({"small": small, "large": large}, [("small", "large")]).verdict
    for doubt in ("within the error", "evidence of large is unreliable", "large fits worse"):
        assert doubt in verdict


def test_the_commands(tmp_path):
    one, two = (write(problem, tmp_path / name) for name, problem in models().items())
    command = ["compare", one, two, "--nested", f"{one},{two}", "--out", tmp_path / "both"]
    done = run(*command)
    assert done.exit_code == 0, done.output
    assert "decisive" in done.output
    assert "Likelihood ratio tests" in (tmp_path / "both/report.html").read_text()
    saved = ob.open(tmp_path / "both").comparison
    assert saved.bayes_factor("two", "one") == pytest.approx(139.23, rel=0.03)
    assert saved.evidences["one"].problem.parameter_ids == ["mu"]

    done = run("evidence", one, "--method", "harmonic-mean", "--out", tmp_path / "harmonic")
    assert (done.exit_code, "UNRELIABLE" in done.output) == (3, True)
