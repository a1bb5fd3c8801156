"""Every measurement is drawn once, on a curve that passes through its own simulation."""

import numpy as np
import pandas as pd
import pytest
from problems import build, observable, parameter, sbml

import odebayes as ob
from odebayes.prediction.measured import measured_layout

DOSES = [0, 0.01, 0.1, 1, 10, 10]


def experiment(rows):
    conditions = {"conditionId": [f"c{i}" for i in range(6)], "dose": DOSES, "drug": [0] * 5 + [1]}
    formula = "observableParameter1_y * dose / (half + dose) * (1 - exp(-time)) + drug"
    return build(
        sbml({"dose": 0, "drug": 0, "half": 1, "s1": 1, "s2": 1}),
        [parameter(name, value, 0.1, 10) for name, value in {"half": 1, "s1": 2, "s2": 3}.items()],
        [observable("y", formula, "noiseParameter1_y")],
        pd.DataFrame(
            rows,
            columns=["simulationConditionId", "time", "observableParameters", "noiseParameters"],
        ).assign(measurement=np.arange(len(rows))),
        conditions,
    )


def check(problem, rtol=2e-3):
    """The layout, after checking it against the problem's own simulation."""
    exact = problem.with_observed(problem.simulate()["simulation"].to_numpy())
    layout = measured_layout(exact, time_points=300, dose_points=9)
    values = exact.with_measurements(layout.rows, layout.conditions).simulate()["simulation"]
    lines = [line for panel in layout.panels for line in panel.lines]
    drawn = np.concatenate([line.measured_y for line in lines])
    np.testing.assert_array_equal(np.sort(drawn), np.sort(exact.observed))
    for line in lines:
        rows = line.curve if len(line.curve) else line.marks
        rows = rows[np.argsort(layout.x[rows])]
        through = np.interp(line.measured_x, layout.x[rows], values[rows])
        np.testing.assert_allclose(through, line.measured_y, rtol=rtol, atol=1e-9)
    return layout, values.to_numpy()


def test_courses_doses_and_steady_states_get_their_own_panels():
    courses = [(c, t, "s1", 1) for c in ("c4", "c5") for t in (0, 1, 2)]
    doses = [(f"c{i}", np.inf, "s2", 1) for i in range(5)]
    layout, values = check(experiment([*courses, *doses, ("c5", np.inf, "s2", 1)]))
    course, response, single = layout.panels
    assert [line.label for line in course.lines] == ["drug = 0", "drug = 1"]
    assert (response.x_label, response.subtitle, response.log_x) == (
        "dose",
        "s2, steady state",
        True,
    )
    dose = layout.x[response.rows]
    assert len(dose) > 5
    np.testing.assert_allclose(values[response.rows], 3 * dose / (1 + dose))
    assert single.categories == ("c5",)


def test_a_number_given_to_the_observable_is_a_dose():
    layout, values = check(experiment([("c3", np.inf, ligand, 1) for ligand in (1, 2, 5, 9)]))
    (panel,) = layout.panels
    np.testing.assert_allclose(values[panel.rows], layout.x[panel.rows] / 2)


def test_noise_given_row_by_row_is_drawn_at_the_rows():
    layout, _ = check(experiment([("c3", t, "s1", 0.1 * t) for t in (1, 2, 3)]))
    assert list(layout.x[layout.panels[0].lines[0].marks]) == [1, 2, 3]


@pytest.mark.parametrize("seed", range(12))
def test_any_design(seed):
    rng = np.random.default_rng(seed)
    choices = [[f"c{i}" for i in range(6)], [0, 1, 2, 4, np.inf], ["s1", "s2", 1, 2, 7], [1, "s1"]]
    count = rng.choice([1, 5, 25, 80])
    check(experiment([[c[rng.integers(len(c))] for c in choices] for _ in range(count)]))


def test_jak2_stat5(published):
    layout, _ = check(ob.load(published("Bachmann")))
    assert sum(panel.x_label == "Epo" for panel in layout.panels) == 7
