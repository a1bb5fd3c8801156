import numpy as np
import pytest
from problems import build, curve, observable, parameter, sbml

import odebayes as ob
from odebayes.fitting.residuals import by_observable
from odebayes.report import fit as figures
from odebayes.report import style
from odebayes.report.page import write_report


def paragraphs(fit):
    return " ".join(block for block in fit.section().blocks if isinstance(block, str))


def test_the_curve_and_its_band_are_the_fitted_ones():
    problem = curve("a * time", [parameter("a", 2, 0.1, 10)], [1, 2, 3], [2, 4, 6], noise=0.5)
    (ax,) = figures.plot(problem, ob.fit(problem, starts=2, workers=1)).axes
    (time, model), (_, measured) = (line.get_data() for line in ax.lines)
    assert len(time) > 100 and list(measured) == [2, 4, 6]
    np.testing.assert_allclose(model, 2 * time, atol=1e-3)
    x, edge = ax.collections[0].get_paths()[0].vertices.T
    np.testing.assert_allclose(abs(edge - 2 * x), 1.96 * 0.5, atol=2e-3)


@pytest.mark.parametrize("distribution", ["normal", "laplace"])
def test_misfit_is_named_and_a_sound_fit_is_not(distribution):
    rng, times = np.random.default_rng(1), np.linspace(1, 5, 300)
    noisy = 2 * times + getattr(rng, distribution)(0, 0.5, 300)

    def text(formula):
        problem = curve(
            formula, [parameter("a", 2, 0.1, 10)], times, noisy, 0.5, distribution=distribution
        )
        fit = ob.fit(problem, starts=2, workers=1)
        assert fit.section().caution == fit.caution
        return fit.caution

    assert not text("a * time")
    assert "misses the data of y" in text("a * time^2")


def test_misfit_that_the_noise_absorbs_is_named_and_sorted_replicates_are_not():
    times = np.repeat(np.linspace(1, 5, 12), 3)
    problem = curve("a * time", [parameter("a", 2, 0.1, 10)], times, times)
    noises = np.sort(np.random.default_rng(0).normal(size=(100, 12, 3))).reshape(100, -1)

    def alarms(bend):
        scores = (noises + bend) / np.sqrt(((noises + bend) ** 2).mean(axis=1, keepdims=True))
        return sum(by_observable(problem, z)["misfit"].item() for z in scores)

    # At most 1.5 false alarms are expected.
    assert alarms(0) <= 5
    assert alarms(3 * np.cos(np.pi * (times - 1) / 2)) >= 95


def test_a_parameter_at_its_bound_is_named():
    problem = curve("a * time", [parameter("a", 1, 0.1, 1.5)], [1, 2, 3], [2, 4, 6])
    assert "in place of the data: a." in paragraphs(ob.fit(problem, starts=2, workers=1))


@pytest.mark.parametrize("kind", ["data", "waterfall", "parameters", "residuals"])
def test_one_measurement_of_one_parameter_draws(kind):
    rows = {"time": [0], "measurement": [1.0]}
    named = observable("y", "a", 1) | {"observableName": r"cost in $\x{ or $"}
    problem = build(sbml({"a": 1}), [parameter("a", 1, -5, 5, "lin")], [named], rows)
    figure = figures.plot(problem, ob.fit(problem, starts=1, workers=1), kind)
    assert style.png(figure).startswith(b"\x89PNG")


@pytest.mark.parametrize("author", ["Brannmark", "Blasi", "Beer"])
@pytest.mark.slow
def test_published_problems_make_a_small_page(author, published, tmp_path):
    problem = ob.load(published(author))
    fit = ob.fit(problem, starts=0, guesses=problem.nominal, workers=1)
    page = write_report(tmp_path / "report.html", problem.name, [fit.section()])
    assert 1e5 < page.stat().st_size < 2e6
