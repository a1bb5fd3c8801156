"""The bundled problems and their simulated measurements."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import odebayes as ob
from data.simulate import GMP_REPLICATES, simulate_all

ROOT = Path(__file__).parents[2]
NAMES = sorted(path.parent.name for path in ROOT.glob("data/*/problem.yaml"))


def table(name, file):
    return pd.read_csv(ROOT / "data" / name / file, sep="\t")


@pytest.mark.parametrize("name", NAMES)
def test_it_loads_by_name_and_is_marked_and_documented(name):
    problem = ob.load(name)
    assert problem.simulated
    assert np.isfinite(problem.log_likelihood(problem.nominal) + problem.log_prior(problem.nominal))
    assert f"`{name}`" in (ROOT / "docs/bundled-problems.md").read_text(encoding="utf-8")


def test_the_seeded_code_makes_the_committed_tables(tmp_path):
    for folder in ("data", "models"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    made = [*tmp_path.glob("data/*/measurements.tsv"), *tmp_path.glob("data/*/truth.tsv")]
    for path in made:
        path.unlink()
    simulate_all(tmp_path / "data")
    for path in made:
        new = pd.read_csv(path, sep="\t")
        pd.testing.assert_frame_equal(new, table(path.parent.name, path.name), rtol=2e-4, atol=1e-7)


@pytest.mark.parametrize("name", ["fibroblasts-plateau", "gmp-plateau"])
def test_cells_have_gamma_noise_around_their_true_curves(name):
    truth = table(name, "truth.tsv")
    rows = table(name, "measurements.tsv").merge(truth)
    decay = rows["amplitude"] * 2 ** (-rows["time"] / rows["half_life"])

    def p_value(mean, shape):
        return stats.kstest(stats.gamma.cdf(rows["measurement"] / mean * shape, shape), "uniform")[
            1
        ]

    assert p_value(decay + rows["plateau"], rows["shape"]) > 1e-3
    assert p_value(decay + rows["plateau"], 2 * rows["shape"]) < 1e-6
    space = ob.load(name).space
    assert ((truth[space.ids] > space.lower) & (truth[space.ids] < space.upper)).all(axis=None)


def test_the_designs_are_those_of_the_thesis():
    assert list(table("fibroblasts-plateau", "measurements.tsv").value_counts("cell")) == [49] * 200
    assert table("zirconium-hmgu-cohort", "measurements.tsv")["investigation"].nunique() == 16
    replicates = table("gmp-plateau", "measurements.tsv").groupby("replicate")["cell"]
    for (_, cells), (count, least, mean, most, _) in zip(replicates, GMP_REPLICATES, strict=True):
        sizes = cells.value_counts()
        assert len(sizes) == count and sizes.between(least, most).all()
        assert abs(sizes.mean() - mean) < 4 * sizes.sem()


def test_zirconium_priors_have_the_medians_and_ranges_of_table_7_1():
    space = ob.load("zirconium-hmgu").space
    low, median, high = (
        dict(zip(space.ids, space.to_linear(space.prior_quantile(np.full(14, u))), strict=True))
        for u in stats.norm.cdf([-3, 0, 3])
    )
    for name, expected in {
        "plasma_to_tissue": (0.17, 1.35, 10.8),
        "intestine_to_plasma": (1.11e-3, 0.03, 0.81),
        "bone_to_plasma": (8.66e-6, 6.93e-5, 5.55e-4),
    }.items():
        assert (low[name], median[name], high[name]) == pytest.approx(expected, rel=0.01)
    assert (median["bladder_to_urine"], median["stomach_to_intestine"]) == pytest.approx((12, 24))
