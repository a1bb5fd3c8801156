"""What the PEtab test suite leaves out. The model is linear, but for the tests of events."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest
from problems import sbml, write
from scipy import stats
from standards.documents import decay, document

import odebayes as ob
from odebayes.problem.loading import from_petab

# A is made at the rate `supply`, and decays at the rate k.
TURNOVER = sbml({"k": 1.0, "supply": 1.0}, {"A": 0}, [({"A": 1}, "supply"), ({"A": -1}, "k * A")])
TABLES = {
    "parameters": "parameterId|lowerBound|upperBound|nominalValue|estimate\nk|0.001|10|0.5|true",
    "observables": "observableId|observableFormula|noiseFormula\ny|A|0.1",
    "conditions": "conditionId|targetId|targetValue\nrich|supply|2\noff|supply|0\ndose|A|A + 3",
    "experiments": "experimentId|time|conditionId\nchase|-inf|rich\nchase|0|off\nchase|2|dose",
    "measurements": "observableId|experimentId|time|measurement\ny|chase|1|2\ny|chase|3|3\ny||1|1",
}
K = 0.5
CHASE = [4 * np.exp(-K), 4 * np.exp(-3 * K) + 3 * np.exp(-K)]
DEFAULT = 2 * (1 - np.exp(-K))


def problem_of(model=TURNOVER, **changed):
    frames = {
        kind: pd.read_csv(StringIO(text), sep="|", dtype=str)
        for kind, text in (TABLES | changed).items()
    }
    return from_petab(model, **frames)


def values(problem):
    return problem.simulate()["simulation"].to_numpy()


def test_experiments_appear_as_simulation_conditions(tmp_path):
    problem = problem_of()
    np.testing.assert_allclose(values(problem), [*CHASE, DEFAULT])
    assert list(problem.simulate()) == ["observableId", "experimentId", "time", "simulation"]
    assert list(problem.measurements["simulationConditionId"]) == ["chase", "chase", "default"]
    settings = {"supply at -inf": 2, "supply": 0, "A at 2": "A + 3"}
    assert problem.conditions.loc["chase"].to_dict() == settings
    assert problem.conditions.loc["default"].isna().all()
    assert ob.load(write(problem, tmp_path)).fingerprint == problem.fingerprint


def test_probing_keeps_the_experiment_of_the_base():
    problem = problem_of()
    np.testing.assert_allclose(values(problem.probe(["2 * A"], [1])), [2 * CHASE[0], 2 * DEFAULT])
    new = {
        "stable": {"base": "chase", "k": 0},
        "same": {"base": "chase"},
        "faster": {"base": "default", "k": "2 * k"},
        "fresh": {},
    }
    expected = [7, CHASE[1], 1 - np.exp(-3), 2 * (1 - np.exp(-3 * K))]
    np.testing.assert_allclose(values(problem.probe(["y"], [3], new)), expected)
    later = problem.with_measurements(problem.measurements.assign(time=3.0))
    np.testing.assert_allclose(values(later), [CHASE[1], CHASE[1], expected[3]])


def test_split_by_experiment():
    parts = problem_of().split("simulationConditionId")
    np.testing.assert_allclose(values(parts["chase"]), CHASE)
    np.testing.assert_allclose(values(parts["default"]), [DEFAULT])


def test_a_constant_can_take_its_value_from_a_state():
    problem = problem_of(
        conditions="conditionId|targetId|targetValue\nhold|supply|k * A\nhold|scale|A\none|scale|1",
        experiments="experimentId|time|conditionId\nchase|0|one\nchase|1|hold",
        observables="observableId|observableFormula|noiseFormula\ny|scale * A|0.1",
        measurements="observableId|experimentId|time|measurement\ny|chase|0.5|2\ny|chase|9|3",
    )
    np.testing.assert_allclose(values(problem), [2 * (1 - np.exp(-K / 2)), DEFAULT**2])
    x = problem.nominal
    difference = (problem.log_likelihood(x + 1e-6) - problem.log_likelihood(x - 1e-6)) / 2e-6
    np.testing.assert_allclose(problem.gradient(x), difference, rtol=1e-5)


def test_mapping_names_a_local_parameter():
    problem = from_petab(
        document(decay()),
        parameters=pd.read_csv(StringIO(TABLES["parameters"].replace("0.5", "2")), sep="|"),
        observables=pd.DataFrame(
            {"observableId": ["y"], "observableFormula": "k * A", "noiseFormula": 1}
        ),
        measurements=pd.DataFrame({"observableId": ["y"], "time": 1, "measurement": 0}),
        mapping=pd.DataFrame({"petabEntityId": ["k"], "modelEntityId": "loss.k"}),
    )
    assert problem.parameter_ids == ["k"]
    np.testing.assert_allclose(values(problem), [2 * 3 * np.exp(-2)])


def test_a_scale_to_estimate_on_leaves_the_prior_uniform():
    header, row = TABLES["parameters"].splitlines()
    problem = problem_of(parameters=f"{header}|parameterScale\n{row}|log")
    np.testing.assert_allclose(problem.nominal, np.log([K]))
    assert problem.log_prior(problem.nominal) == pytest.approx(np.log(K / 9.999))
    starts = problem_of().space.start_quantile(np.array([[0.25], [0.5]]))
    np.testing.assert_allclose(starts.ravel(), [0.01, 0.1])


def test_log_laplace_noise():
    header, row = TABLES["observables"].splitlines()
    problem = problem_of(observables=f"{header}|noiseDistribution\n{row}|log-laplace")
    expected = stats.loglaplace(10, scale=values(problem)).logpdf(problem.observed).sum()
    assert problem.log_likelihood(problem.nominal) == pytest.approx(expected)


def test_an_event_fires_once_however_the_experiment_is_divided():
    model = sbml(
        {"k": 1.0, "supply": 1.0, "n": 0},
        {"A": 0},
        [({"A": 1}, "k")],
        events=[("A >= 1", {"n": "n + 1"})],
    )
    problem = problem_of(
        model.replace('initialValue="true"', 'initialValue="false"'),
        observables="observableId|observableFormula|noiseFormula\ny|n|1",
        conditions="conditionId|targetId|targetValue\nempty|A|0\nfill|A|5",
        experiments="experimentId|time|conditionId\ne|0|\ne|3|\ne|4|empty\ne|5|fill\ne|6|fill",
        measurements="observableId|experimentId|time|measurement\n"
        + "\n".join(f"y|e|{time}|0" for time in (1, 2.5, 3.5, 4.5, 5, 7)),
    )
    np.testing.assert_allclose(values(problem), [0, 1, 1, 1, 2, 2])


def extended(kind, rows):
    return {kind: f"{TABLES[kind]}\n{rows}"}


def with_columns(kind, columns, cells):
    header, *rows = TABLES[kind].splitlines()
    return {kind: "\n".join([f"{header}|{columns}", *(f"{row}|{cells}" for row in rows)])}


FAULTS = {
    "row 5: k is in the parameter table too": extended("conditions", "off|k|1"),
    "row 5: targetId 'suply' .* Did you mean 'supply'": extended("conditions", "off|suply|1"),
    "row 5: the condition sets supply twice": extended("conditions", "off|supply|1"),
    "row 5: another condition sets supply": extended("experiments", "chase|0|rich"),
    "row 5: conditionId 'of'": extended("experiments", "chase|5|of"),
    "uses A, which has no value yet": extended("experiments", "other|0|dose"),
    "row 5: the time -1 is before the start": extended("measurements", "y|chase|-1|0"),
    "row 5: experimentId 'chose'": extended("measurements", "y|chose|1|0"),
    "modelId 'second'": {
        "measurements": "observableId|experimentId|time|measurement|modelId\n"
        "y||1|1|first\ny||1|1|second"
    },
    "not part of PEtab v2": with_columns("observables", "observableTransformation", "log"),
    "shape;scale": with_columns("parameters", "priorDistribution|priorParameters", "gamma|0;1"),
    "Did you mean 'log-normal'": with_columns("parameters", "priorDistribution", "logNormal"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_name_the_row(message):
    with pytest.raises(ob.OdeBayesError, match=message):
        problem_of(**FAULTS[message])
