"""What `ob.sample` returns, saves and says."""

import io

import numpy as np
import pytest
from commands import invoke
from problems import curve, parameter, write
from sampling.known import TARGETS
from scipy import stats

import odebayes as ob
from odebayes.report.page import Picture

TIMES = np.arange(1.0, 6)


@pytest.fixture(scope="module")
def line():
    rows = [parameter("a", 2, 0.1, 100), parameter("b", 0, -20, 20, "lin")]
    return curve("a * time + b", rows, TIMES, [20.1, 39.8, 60.3, 79.9, 100.2], 0.5)


@pytest.fixture(scope="module")
def posterior(line):
    return ob.sample(line, seed=1, workers=1)


def test_intervals_are_on_the_linear_scale(line, posterior):
    design = np.c_[TIMES, np.ones(5)]
    centre = np.linalg.lstsq(design, line.observed)[0]
    spread = 0.5 * np.sqrt(np.linalg.inv(design.T @ design).diagonal())
    table = posterior.intervals(0.9)
    for column, share in {"lower": 0.05, "hdi_lower": 0.05, "median": 0.5, "upper": 0.95}.items():
        scores = (table[column].to_numpy() - centre) / spread
        np.testing.assert_allclose(scores, stats.norm.ppf(share), atol=0.2)
    np.testing.assert_allclose(posterior.summary["sd"], spread, rtol=0.05)


def test_arviz_gets_chains_and_draws_on_the_linear_scale(posterior):
    tree = posterior.to_arviz()
    assert tree.posterior["a"].dims == ("chain", "draw")
    np.testing.assert_allclose(tree.posterior["a"], 10 ** posterior.x[..., 0])
    np.testing.assert_allclose(tree.sample_stats["total_log_likelihood"], posterior.log_likelihood)


def test_plots_and_the_section_draw(line, posterior):
    profiles = ob.profile(line, workers=1)
    marginals = posterior.plot(profiles=profiles)
    assert [len(ax.lines) for ax in marginals.axes] == [1, 1]
    assert len(posterior.plot("traces", "b").axes[0].lines) == len(posterior.x)
    for figure in (marginals, posterior.plot("pairs")):
        figure.savefig(io.BytesIO(), format="png", dpi=30)
    section = posterior.section()
    assert section.reliable and any(isinstance(block, Picture) for block in section.blocks)


def test_the_command_says_first_that_it_has_not_converged_and_a_budget_extends_it(line, tmp_path):
    command = ["sample", str(write(line, tmp_path / "in")), "--out", str(tmp_path / "run")]
    command += ["--workers", "1"]
    short = invoke(*command, "--budget", 1000)
    assert short.exit_code == 3
    assert "(UNRELIABLE): Not converged in " in short.stdout.splitlines()[0]
    assert "Not converged in " in (tmp_path / "run/report.html").read_text("utf-8")
    assert invoke(*command).exit_code == 0
    assert ob.open(tmp_path / "run").posterior.converged


def test_saved_profiles_count_like_given_ones(line, tmp_path):
    first = ob.sample(line, ob.profile(line, workers=1, out=tmp_path), workers=1, out=tmp_path)
    again = ob.sample(line, budget=600_000, workers=1, out=tmp_path)
    assert np.array_equal(again.x, first.x) and again.profile_curves is not None


class Counted:
    """The banana, which counts the points that it is asked about and can be interrupted."""

    def __init__(self, limit=np.inf):
        self.count, self.limit = 0, limit

    def __call__(self, x):
        self.count += len(x)
        if self.count > self.limit:
            raise KeyboardInterrupt
        return TARGETS["banana"].log_density(x)

    def sample(self, **options):
        density = ob.density(self, TARGETS["banana"].bounds, vectorized=True)
        return ob.sample(density, seed=2, workers=1, **options)


@pytest.mark.parametrize(
    ("method", "fewer", "more"),
    [
        ("auto", {}, {"ess": 6000}),
        ("auto", {"draws": 200}, {"draws": 300}),
        ("am", {}, {"ess": 1000}),
        ("am", {"draws": 400}, {"draws": 600}),
    ],
)
def test_asking_for_more_reuses_the_work_and_equals_one_run(
    method, fewer, more, tmp_path, monkeypatch
):
    monkeypatch.setattr("odebayes.sampling.batches.MOST_TASK_DRAWS", 200)
    first, second = Counted(), Counted()
    short = first.sample(method=method, out=tmp_path, **fewer)
    longer = second.sample(method=method, out=tmp_path, **more)
    assert longer.solves > short.solves
    assert second.count < longer.solves - 0.9 * short.solves
    assert np.array_equal(longer.x, Counted().sample(method=method, **more).x)
    assert longer.x.shape[1] == more.get("draws", longer.x.shape[1])
    assert longer.diagnostics.ess_bulk.min() >= more.get("ess", 0)


def test_an_interrupted_run_resumes_to_the_same_draws(tmp_path):
    whole, rest = Counted().sample(), Counted()
    with pytest.raises(KeyboardInterrupt):
        Counted(0.4 * whole.solves).sample(out=tmp_path)
    assert np.array_equal(rest.sample(out=tmp_path).x, whole.x)
    assert rest.count < 0.85 * whole.solves


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "amph"}, "amphs"),
        ({"ess": 10}, "at least 400"),
        ({"chains": 1}, "chains must be"),
        ({"draws": 2.5}, "draws must be"),
        ({"beta": 2}, "between 0 and 1"),
        ({"fit": [1.0]}, "Give each 2 values"),
        ({"fit": [5.0, 0]}, "a = 5, outside"),
    ],
)
def test_bad_requests_are_refused(line, options, message):
    with pytest.raises(ob.OdeBayesError, match=message):
        ob.sample(line, **options)
