"""Makes every simulated measurement table here. Run `python -m data.simulate` in the checkout.

Each table is first written with placeholder values, so that its problem can be loaded, and then
filled with draws from that problem's own noise model.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import odebayes as ob

PLASMA_DAYS = [0.01, 0.02, 0.04, 0.06, 0.09, 0.13, 0.18, 0.25, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 5]
PLASMA_DAYS += [7, 10, 15, 30, 60, 100]
URINE_DAYS = [0.05, 0.1, 0.17, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 5, 7, 10, 15, 30, 60, 100]

# Cells; least, mean and most measurements of a cell; median half-life. Thesis, Tables 6.1 and 6.4.
# The third median is the centre of the printed 90% interval, which the printed mean does not suit.
GMP_REPLICATES = [(45, 11, 25.3, 66, 5.3), (46, 11, 35.6, 77, 6.4), (48, 10, 23.1, 40, 5.6)]


def dimerization(folder: Path, rng: np.random.Generator) -> None:
    _measure(folder, rng, _rows("product", "mixing", np.linspace(0, 5, 26)))


def zirconium(folder: Path, rng: np.random.Generator) -> None:
    _measure(folder, rng, _investigation())


def zirconium_cohort(folder: Path, rng: np.random.Generator) -> None:
    """Sixteen investigations that differ most in absorption. The noise grows with the signal."""
    names = [f"r{number:02}" for number in range(1, 17)]
    table = pd.concat(_investigation().assign(investigation=name) for name in names)
    parameters = pd.read_csv(folder / "../zirconium-hmgu/parameters.tsv", sep="\t", index_col=0)
    factors = pd.DataFrame(rng.lognormal(0, 0.2, (16, len(parameters))), names, parameters.index)
    absorption = rng.lognormal(0, 0.8, 16)
    for name in ("intestine_to_plasma", "sigma_plasma", "sigma_urine"):
        factors[name] *= absorption
    truth = (factors * parameters.nominalValue).clip(
        1.05 * parameters.lowerBound, 0.95 * parameters.upperBound, axis="columns"
    )
    _measure(folder, rng, table, truth.rename_axis("investigation"))


def fibroblasts(folder: Path, rng: np.random.Generator) -> None:
    """Two hundred cells, imaged every 15 minutes for 12 hours."""
    names = pd.Index([f"c{number:03}" for number in range(1, 201)], name="cell")
    course = _rows("intensity", "blocked", np.linspace(0, 12, 49))
    truth = pd.DataFrame(index=names).assign(
        amplitude=rng.lognormal(np.log(3e5), 0.5, 200),
        half_life=rng.lognormal(np.log(2.23), 0.24, 200),
        plateau=rng.lognormal(np.log(2e4), 0.45, 200),
        shape=rng.lognormal(np.log(600), 0.5, 200),
    )
    _measure(folder, rng, pd.concat(course.assign(cell=name) for name in names), truth)


def gmp(folder: Path, rng: np.random.Generator) -> None:
    """Three replicates of progenitor cells, each imaged every 30 minutes while it lasts."""
    courses, truth = [], {}
    for replicate, (cells, least, mean, most, half_life) in enumerate(GMP_REPLICATES, start=1):
        share = (mean - least) / (most - least)
        counts = least + np.rint((most - least) * rng.beta(4 * share, 4 * (1 - share), cells))
        for number, count in enumerate(counts, start=1):
            cell = f"r{replicate}c{number:02}"
            course = _rows("intensity", "blocked", 0.5 * np.arange(count))
            courses.append(course.assign(replicate=f"r{replicate}", cell=cell))
            truth[cell] = rng.lognormal(np.log([1.5, half_life, 0.8, 500]), [0.35, 0.5, 0.35, 0.5])
    parameters = ["amplitude", "half_life", "plateau", "shape"]
    frame = pd.DataFrame.from_dict(truth, "index", columns=parameters).rename_axis("cell")
    _measure(folder, rng, pd.concat(courses), frame)


def _investigation() -> pd.DataFrame:
    return pd.concat(
        [
            _rows("plasma_level", "ingestion", PLASMA_DAYS),
            _rows("urine_rate", "ingestion", URINE_DAYS),
        ]
    )


def _rows(observable: str, condition: str, times: np.ndarray | list[float]) -> pd.DataFrame:
    return pd.DataFrame(
        {"observableId": observable, "simulationConditionId": condition, "time": times}
    ).assign(measurement=1.0, simulated="true")


def _measure(
    folder: Path, rng: np.random.Generator, table: pd.DataFrame, truth: pd.DataFrame | None = None
) -> None:
    """Draw at the nominal values, or at `truth`, whose index is named after a column of `table`."""
    _write(table, folder / "measurements.tsv")
    problem = ob.load(folder / "problem.yaml")
    if truth is None:
        x, owner = problem.nominal[None], np.zeros(len(table), dtype=int)
    else:
        _write(truth.reset_index(), folder / "truth.tsv")
        x = problem.space.from_linear(truth[list(problem.parameter_ids)].to_numpy())
        owner = truth.index.get_indexer(table[truth.index.name])
    mean, noise = problem.observe(x, problem.solve(x))
    own = owner, np.arange(len(table))
    values = problem.noise.sample(rng, mean[own], noise[own])
    _write(table.assign(measurement=values), folder / "measurements.tsv")


def _write(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, sep="\t", index=False, float_format="%.5g", lineterminator="\n")


def simulate_all(root: Path) -> None:
    makers = {
        "dimerization": dimerization,
        "zirconium-hmgu": zirconium,
        "zirconium-hmgu-cohort": zirconium_cohort,
        "fibroblasts-plateau": fibroblasts,
        "gmp-plateau": gmp,
    }
    for seed, (name, make) in enumerate(makers.items(), start=1):
        make(root / name, np.random.default_rng(seed))


if __name__ == "__main__":
    simulate_all(Path(__file__).parent)
