import numpy as np
import pandas as pd
import pytest
from problems import observable, parameter, sbml
from scipy import stats

import odebayes as ob

MODEL = sbml({"a": 2.0, "b": 1.0, "dose": 1.0})
ROWS = pd.DataFrame({"observableId": list("yyzz"), "time": [1, 2, 3, 4], "measurement": 5.0})
LABELS = ["low", "high", "low", "high"]
MEANS = np.array([3, 13, 3, 12])


@pytest.fixture(params=[1, 2])
def problem(request):
    """The same problem in each version of PEtab."""
    parameters = pd.DataFrame([parameter(name, 2, 0.1, 10, "lin") for name in ("a", "s")])
    observables = pd.DataFrame(
        [observable("y", "a * dose * time + b", 1), observable("z", "dose * time", "s")]
    )
    if request.param == 1:
        return ob.from_petab(
            MODEL,
            parameters=parameters,
            observables=observables,
            conditions=pd.DataFrame({"conditionId": LABELS[:2], "dose": [1, 3]}),
            measurements=ROWS.assign(simulationConditionId=LABELS),
        )
    ids = ["one", "three"]
    return ob.from_petab(
        MODEL,
        parameters=parameters.filter(regex="Id|Bound|Value").assign(estimate=True),
        observables=observables.filter(regex="Id|Formula"),
        conditions=pd.DataFrame({"conditionId": ids, "targetId": "dose", "targetValue": [1, 3]}),
        experiments=pd.DataFrame({"experimentId": LABELS[:2], "time": 0, "conditionId": ids}),
        measurements=ROWS.assign(experimentId=LABELS),
    )


def test_fixing_gives_the_likelihood_at_that_value(problem):
    assert problem.simulate()["simulation"].tolist() == MEANS.tolist()
    fixed = problem.fix(a=3)
    assert fixed.parameter_ids == ["s"] and problem.parameter_ids == ["a", "s"]
    assert fixed.log_likelihood([1.5]) == pytest.approx(problem.log_likelihood([3, 1.5]))
    assert problem.fix("a").log_likelihood([1]) == pytest.approx(problem.log_likelihood([2, 1]))
    assert fixed.free("a").log_prior([3, 1]) == pytest.approx(problem.log_prior([3, 1]))


def test_a_constant_of_the_model_can_be_freed_or_changed(problem):
    freed = problem.free("b", 0.5, 50, scale="log10")
    assert freed.parameter_ids == ["a", "s", "b"] and freed.nominal[2] == 0
    expected = problem.fix(b=10).log_likelihood([2, 2])
    assert freed.log_likelihood([2, 2, 1]) == pytest.approx(expected)
    assert expected != pytest.approx(problem.log_likelihood([2, 2]))


@pytest.mark.parametrize("spelling", ["logNormal", "log-normal"])
def test_priors_and_bounds_change_the_density(problem, spelling):
    changed = problem.with_prior("a", spelling, 1, 0.5).with_bounds("a", lower=3)
    prior = stats.lognorm(0.5, scale=np.e)
    expected = prior.logpdf(4) - np.log(prior.cdf(10) - prior.cdf(3)) - np.log(9.9)
    assert changed.log_prior([4, 1]) == pytest.approx(expected)
    assert changed.nominal[0] == 3
    assert changed.with_prior("a", None).log_prior([4, 1]) == pytest.approx(-np.log(7 * 9.9))


def test_keeping_some_measurements_drops_what_only_the_others_need(problem):
    assert problem.keep(observables="y").parameter_ids == ["a"]
    assert problem.keep(conditions=["high"]).simulate()["simulation"].tolist() == [13, 12]
    assert len(problem.keep(observables="z", conditions="low").observed) == 1
    if problem.tables.version == 2:
        assert problem.keep(conditions="three").simulate()["simulation"].tolist() == [13, 12]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p.fix("S"), "Did you mean 's'"),
        (lambda p: p.free("dose"), "in the parameter table too"),
        (lambda p: p.fix("a").with_bounds("a", 1, 2), "Free it first"),
        (lambda p: p.with_bounds("a", 20), "parameter a: lowerBound is not below"),
        (lambda p: p.with_prior("a", "normal", 1), "parameter a: "),
        (lambda p: p.keep(conditions="hihg"), "Did you mean 'high'"),
        (lambda p: p.keep(observables=[]), "No measurement is left"),
    ],
)
def test_a_change_that_makes_no_sense_is_refused(problem, change, message):
    with pytest.raises(ob.OdeBayesError, match=message):
        change(problem)


def test_a_known_noise_replaces_the_formulas_and_their_parameters(problem):
    sizes = [0.5, 1, 2, 4]
    known = problem.with_noise(sizes)
    assert known.parameter_ids == ["a"]
    assert known.log_likelihood([2]) == pytest.approx(stats.norm.logpdf(5, MEANS, sizes).sum())
    with pytest.raises(ob.OdeBayesError, match="each of the 4"):
        problem.with_noise([1, 2])


def test_a_table_is_replaced_and_checked(problem):
    late = problem.with_tables(measurements=problem.measurements.query("time > 1"))
    assert late.simulate()["simulation"].tolist() == MEANS[1:].tolist()
    with pytest.raises(ob.OdeBayesError, match="Did you mean 'measurements'"):
        problem.with_tables(measurement=ROWS)
    with pytest.raises(ob.OdeBayesError, match="'w' is not in the observable table"):
        problem.with_tables(measurements=problem.measurements.assign(observableId="w"))
