"""Piecewise formulas and events against closed forms. One model holds many, to spare compiles."""

import numpy as np
import pytest
from problems import build, observable, parameter, sbml

from odebayes.stages.simulate import simulate

TIMES = np.array([0, 1, 2, 2.5, 7, 100.0])
SWITCHES = {
    "clock": ("1", lambda t: t),
    "after_zero": ("piecewise(1, time > 0, 0)", lambda t: t),
    "from_rest": ("piecewise(1, clock > 0, 0)", lambda t: t),
    "undefined_before": (
        "piecewise(sqrt(time - 1), time > 2, 0)",
        lambda t: np.where(t > 2, (np.abs(t - 1) ** 1.5 - 1) / 1.5, 0),
    ),
    "quotient": (
        "piecewise(1, time > 1, 0) / (1 + piecewise(1, time > 2, 0))",
        lambda t: (t - 1).clip(0, 1) + (t - 2).clip(0) / 2,
    ),
    "no_otherwise": (
        "piecewise(1, time < 2, 3, time > 2)",
        lambda t: np.where(t < 2, t, 3 * t - 4),
    ),
    "brief_pulse": (
        "piecewise(1000, time >= 50 && time < 50.001, 0)",
        lambda t: 1.0 * (t > 51),
    ),
    "table": (
        f"piecewise({', '.join(f'{i}, time < {i + 1}' for i in range(20))}, 0)",
        lambda t: sum(i * np.clip(t - i, 0, 1) for i in range(20)),
    ),
    "nested": (
        "piecewise(1, piecewise(clock, time < 3, 0) > 1, 0)",
        lambda t: np.clip(t - 1, 0, 2),
    ),
    "daylight": (
        "piecewise(1, time - 3 * floor(time / 3) < 1, 0)",
        lambda t: t // 3 + np.minimum(t % 3, 1),
    ),
    "wave": (
        "piecewise(1, sin(2 * pi * time) > 0.5, 0)",
        lambda t: t // 1 / 3 + np.clip(t % 1 - 1 / 12, 0, 1 / 3),
    ),
}
EVENTS = {
    "at_two": ("time >= 2", lambda t: t >= 2),
    "past_two": ("time > 2", lambda t: t > 2),
    "past_zero": ("time > 0", lambda t: t > 0),
    "exactly": ("time == 3.3", lambda t: t > 3.3),
    "window": ("clock > 60 && clock < 60.001", lambda t: t > 61),
    "true_from_the_start": ("time >= 0", lambda t: 0 * t),
}


@pytest.fixture(scope="module")
def table():
    model = sbml(
        dict.fromkeys(EVENTS, 0.0),
        dict.fromkeys(SWITCHES, 0),
        [({name: 1}, rate) for name, (rate, _) in SWITCHES.items()],
        events=[(trigger, {name: f"{name} + 1"}) for name, (trigger, _) in EVENTS.items()],
    )
    return lambda name: simulate(model, TIMES, variables=[name])[name].to_numpy()


@pytest.mark.parametrize("name", [*SWITCHES, *EVENTS])
def test_switch_follows_its_closed_form(table, name):
    expected = (SWITCHES | EVENTS)[name][1](TIMES)
    np.testing.assert_allclose(table(name), 1.0 * expected, rtol=1e-7, atol=1e-9)


def refilled():
    """A decays, and gets a dose whenever it falls below a level. B gathers while A is low."""
    return sbml(
        {"k": 1.0, "level": 0.5, "dose": 1.0, "onset": 1.0},
        {"A": 1, "B": 0, "C": 0},
        [
            ({"A": -1}, "k * A"),
            ({"B": 1}, "piecewise(1, A < level, 0.1)"),
            ({"C": 1}, "piecewise(k, time >= onset && C < 1, 0)"),
        ],
        events=[("A < level", {"A": "A + dose * time"})],
    )


def test_gradient_passes_through_events_and_switches():
    truth = {"k": 0.7, "level": 0.4, "dose": 0.9, "onset": 0.8}
    problem = build(
        refilled(),
        [parameter(name, value, 0.01, 10) for name, value in truth.items()],
        [observable("y", "A + B + C", 0.3)],
        {"time": [1, 2, 3, 5, 8], "measurement": [1, 1, 2, 2, 3]},
    ).tight()
    x, steps = problem.nominal, 1e-4 * np.eye(4)
    differences = (problem.log_likelihood(x + steps) - problem.log_likelihood(x - steps)) / 2e-4
    assert np.abs(differences).min() > 0.1
    np.testing.assert_allclose(problem.gradient(x), differences, rtol=1e-4)


def test_switch_reopens_when_an_event_undoes_its_condition():
    table = simulate(refilled(), [5.0])
    assert table["B"][0] == pytest.approx(0.5)


def test_steady_state_waits_for_a_late_stimulus():
    table = simulate(refilled(), [np.inf], variables=["C"], values={"onset": 50})
    assert table["C"][0] == pytest.approx(1)
