"""Other programs get our numbers from what we export."""

import zipfile

import libsbml
import numpy as np
import pandas as pd
import pytest
import yaml
from commands import invoke
from problems import build, curve, observable, parameter, sbml, write

import odebayes as ob
from odebayes.exchange.fitted import experiments, sbml_text
from odebayes.model.cache import build_environment


def validation_errors(text):
    document = libsbml.readSBMLFromString(text)
    document.setConsistencyChecks(libsbml.LIBSBML_CAT_UNITS_CONSISTENCY, False)
    document.checkConsistency()
    errors = map(document.getError, range(document.getNumErrors()))
    return [e.getMessage() for e in errors if e.getSeverity() >= libsbml.LIBSBML_SEV_ERROR]


def states_of(text):
    """Whether each species is an amount; None for the parameters that change, or else all."""
    document = libsbml.readSBMLFromString(text)
    model = document.getModel()
    moving = dict.fromkeys(rule.getVariable() for rule in model.getListOfRules() if rule.isRate())
    moving |= {s.getId(): s.getHasOnlySubstanceUnits() for s in model.getListOfSpecies()}
    return moving or dict.fromkeys(p.getId() for p in model.getListOfParameters())


def by_roadrunner(text, times):
    import roadrunner

    runner = roadrunner.RoadRunner(text)
    runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = 1e-10, 1e-14
    runner.integrator.maximum_num_steps = 10**6
    selections = [f"[{s}]" if amount is False else s for s, amount in states_of(text).items()]
    return np.array(runner.simulate(times=list(times), selections=selections))


def by_copasi(text, times):
    import basico

    model = basico.load_model_from_string(text)
    lists = (model.getModel().getMetabolites(), model.getModel().getModelValues())
    entities = {entity.getSBMLId(): entity for listed in lists for entity in listed}
    wanted = [
        entities[s].getConcentrationReference()
        if amount is False
        else entities[s].getValueReference()
        for s, amount in states_of(text).items()
    ]
    wanted = [reference.getCN().getString() for reference in wanted]
    model.getModel().setInitialTime(float(times[0]))
    model.getModel().updateInitialValues(model.getModel().getInitialValueReference())
    options = {"r_tol": 1e-10, "a_tol": 1e-14, "max_steps": 10**6, "model": model}
    table = basico.run_time_course_with_output(
        wanted, duration=times[-1] - times[0], intervals=len(times) - 1, **options
    )
    particles = model.getModel().getQuantity2NumberFactor()
    return table.to_numpy() / [particles if amount else 1 for amount in states_of(text).values()]


def assert_reproduced(problem, experiment, text):
    """Both programs give our trajectories of every state from the SBML in `text`."""
    assert validation_errors(text) == [] or validation_errors(problem.tables.sbml)
    rows = problem.definition.rows.query("experiment == @experiment")
    start = next(p.start for p in problem.definition.experiments[experiment] if p.start > -np.inf)
    # An odd span keeps the times off those of events.
    span = max(rows["time"][np.isfinite(rows["time"])].max() - start, 1) * 1.0123
    times, states = start + np.linspace(0, np.nan_to_num(span, nan=1), 8), list(states_of(text))
    template = problem.measurements.iloc[rows.index[:1]].filter(regex="ConditionId")
    grid = pd.MultiIndex.from_product([times, states], names=["time", "observableId"])
    asked = problem.tight().with_measurements(template.merge(grid.to_frame(), how="cross"))
    ours = asked.tight().simulate()["simulation"].to_numpy().reshape(len(times), -1)
    sizes = np.abs(ours).max(axis=0) + 1e-6 * np.abs(ours).max()
    for program in (by_roadrunner, by_copasi):
        error = np.abs(program(text, times) - ours)[1:] / sizes
        assert error.max() < 1e-5, (program.__name__, experiment, error.max())


def log_likelihood_by_pypesto(index, folder):
    import pypesto.petab

    importer = pypesto.petab.PetabImporter.from_yaml(str(index), output_folder=str(folder))
    objective = importer.create_objective_creator().create_objective()
    objective.amici_solver.set_relative_tolerance(1e-10)
    problem = importer.petab_problem
    return -objective(np.array(getattr(problem, "x_nominal_scaled", problem.x_nominal)))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    ob.fit(ob.load("zirconium-hmgu"), starts=2, workers=1, out=folder)
    result = invoke("export", folder)
    assert result.exit_code == 0 and "triangular priors" in result.output
    return ob.open(folder)


def test_petab_and_the_archive_hold_the_fit_and_the_same_posterior(run):
    fit = run.fit
    points = fit.problem.space.prior_quantile(np.random.default_rng(0).random((20, len(fit.x))))
    for name in ("petab/problem.yaml", "problem.omex"):
        copy = ob.load(run.path / "export" / name)
        assert copy.simulated and copy.nominal == pytest.approx(fit.x, abs=1e-14)
        assert copy.log_prior(points).tolist() == fit.problem.log_prior(points).tolist()
        assert copy.log_likelihood(points) == pytest.approx(fit.problem.log_likelihood(points))
    table = pd.read_csv(run.path / "export/petab/simulations.tsv", sep="\t")
    pd.testing.assert_series_equal(table["simulation"], fit.problem.simulate(fit.x)["simulation"])
    with zipfile.ZipFile(run.path / "export/problem.omex") as archive:
        manifest = archive.read("manifest.xml").decode()
        assert all(f'location="./{name}"' in manifest for name in archive.namelist())


def test_extensions_are_declared_and_kept(run):
    folder = run.path / "export/petab"
    declared = yaml.safe_load((folder / "problem.yaml").read_text())["extensions"]["odebayes"]
    assert declared["required"] and declared["uses"] == ["triangular priors"]
    assert "\ttriangular\t" in (folder / "parameters.tsv").read_text()
    assert ob.load("gmp-decay").tables.extensions() == ["gamma noise"]
    assert b"extensions" not in ob.load("dimerization").tables.files()["problem.yaml"]


def test_other_simulators_give_the_fitted_trajectories(run):
    text = (run.path / "export/model.xml").read_text()
    assert "SIMULATED" in text
    fitted = run.problem.with_nominal(run.fit.parameters["estimate"].to_dict())
    assert_reproduced(fitted, "ingestion", text)
    with pytest.raises(AssertionError, match="by_roadrunner"):
        assert_reproduced(run.problem, "ingestion", text)


def test_exporting_again_spares_edited_files(run, tmp_path):
    assert ob.export(run, tmp_path) == ob.export(run.fit, tmp_path)
    (tmp_path / "model.xml").write_text("mine")
    with pytest.raises(ob.OdeBayesError, match="edited model.xml"):
        ob.export(run, tmp_path)
    assert (tmp_path / "model.xml").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formats": "smbl"}, "Did you mean 'sbml'"),
        ({"formats": "netcdf"}, "odebayes sample"),
        ({"conditions": "ingestoin"}, "Did you mean 'ingestion'"),
    ],
)
def test_what_a_run_lacks_is_refused(run, options, message):
    with pytest.raises(ob.OdeBayesError, match=message):
        ob.export(run, **options)


def test_a_condition_starts_from_its_steady_state_with_local_parameters_set(tmp_path):
    model = sbml({"supply": 1.0}, {"A": 0}, [({"A": 1}, "supply"), ({"A": -1}, "k * A")])
    note = '<annotation><mine xmlns="urn:mine">kept</mine></annotation>'
    local = f'<localParameter id="k" value="9">{note}</localParameter>'
    before, end, after = model.rpartition("</kineticLaw>")
    problem = build(
        f"{before}<listOfLocalParameters>{local}</listOfLocalParameters>{end}{after}",
        [parameter("reaction1_k", 0.5, 0.1, 10), parameter("boost", 3, 0.1, 10)],
        [observable("y", "A", 1)],
        {
            "time": [2, 2],
            "measurement": 1,
            "simulationConditionId": ["rest", "fed"],
            "preequilibrationConditionId": ["", "rest"],
        },
        {"conditionId": ["rest", "fed"], "supply": [1, "boost"]},
    )
    ob.export(problem, tmp_path, conditions="fed")
    text, times = (tmp_path / "model_fed.xml").read_text(), np.arange(4.0)
    assert by_roadrunner(text, times)[:, 0] == pytest.approx(6 - 4 * np.exp(-times / 2))
    assert validation_errors(text) == [] and ">kept</mine>" in text
    assert 'id="reaction1_k"' in (tmp_path / "petab/model.xml").read_text()


def test_annotations_survive(published, tmp_path):
    def annotations(text):
        document = libsbml.readSBMLFromString(text)
        model = document.getModel()
        elements = [model, *model.getListOfAllElements()]
        return {e.getMetaId(): e.getAnnotationString() for e in elements if e.isSetAnnotation()}

    problem = ob.load(published("Boehm"))
    ob.export(problem, tmp_path, formats="sbml")
    assert (
        annotations((tmp_path / "model.xml").read_text()) == annotations(problem.tables.sbml) != {}
    )


def test_the_visualization_table_is_passed_on_and_changes_no_result(tmp_path):
    problem = curve("a * time", [parameter("a", 2, 0.1, 10)], [1, 2, 3], [2.1, 3.9, 6.0])
    index, plots = write(problem, tmp_path), "plotId\txOffset\tyValues\nfirst\t-1\ty\n"
    index.write_text(index.read_text() + "  visualization_files: [plots.tsv]\n")
    assert ob.load(index).fingerprint == problem.fingerprint  # The file is missing.
    (tmp_path / "plots.tsv").write_text(plots)
    assert ob.load(index).fingerprint == problem.fingerprint
    ob.fit(ob.load(index), starts=1, workers=1, out=tmp_path / "run")
    ob.export(tmp_path / "run", tmp_path / "export", formats="petab")
    listed = yaml.safe_load((tmp_path / "export/petab/problem.yaml").read_text())["problems"][0]
    assert (tmp_path / "export/petab" / listed["visualization_files"][0]).read_text() == plots


def test_draws_are_the_posteriors_on_the_linear_scale(tmp_path):
    import xarray

    problem = curve("a * time", [parameter("a", 2, 0.1, 10)], [1, 2, 3], [2.1, 3.9, 6.0])
    posterior = ob.sample(problem, workers=1, out=tmp_path)
    ob.export(tmp_path)
    expected = 10 ** posterior.x[..., 0]
    with xarray.open_datatree(tmp_path / "export/draws.nc") as tree:
        assert tree.posterior["a"].dims == ("chain", "draw")
        assert tree.posterior["a"].to_numpy() == pytest.approx(expected)
    table = pd.read_csv(tmp_path / "export/draws.csv")
    assert table.pivot(index="chain", columns="draw")["a"].to_numpy() == pytest.approx(expected)


def test_each_group_gets_a_folder_inside_the_export(tmp_path):
    rows = {"time": 1, "measurement": [2, 5], "cell": ["../a", "a"]}
    problem = build(sbml({"a": 1}), [parameter("a", 1, 0.1, 10)], [observable("y", "a", 1)], rows)
    ob.export(ob.fit(problem, by="cell", starts=2, workers=1), tmp_path)
    values = [10 ** ob.load(tmp_path / name / "petab").nominal[0] for name in ("cell__a", "cell_a")]
    assert values == pytest.approx([2, 5], rel=1e-3)


def reproduce_all(problem):
    for experiment in experiments(problem)[:3]:
        assert_reproduced(problem, experiment, sbml_text(problem, experiment, []))


SUITE = [f"v1.0.0/{n:04}" for n in range(1, 21)]
SUITE += [f"v2.0.0/{n:04}" for n in range(1, 33) if n != 19]
SAMPLE = ("v1.0.0/0010", "v2.0.0/0017", "v2.0.0/0022")


@pytest.mark.parametrize(
    "case", [c if c in SAMPLE else pytest.param(c, marks=pytest.mark.slow) for c in SUITE]
)
def test_experiments_of_the_petab_suite_are_reproduced(case, shared_data, tmp_path):
    problem = ob.load(shared_data / "petab-test-suite" / case / f"_{case[-4:]}.yaml")
    reproduce_all(problem)
    ob.export(problem, tmp_path, formats="combine")
    copy = ob.load(tmp_path / "problem.omex")
    assert copy.log_likelihood(copy.nominal) == pytest.approx(problem.log_likelihood(copy.nominal))


@pytest.mark.slow
@pytest.mark.parametrize(
    "author",
    ["Boehm", "Bachmann", "Zheng", "Brannmark", "Fiedler", "Fujita", "Isensee", "Raimundez"],
)
def test_experiments_of_published_problems_are_reproduced(author, published):
    reproduce_all(ob.load(published(author)))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["Boehm", "v2.0.0/0010"])
def test_pypesto_gives_our_likelihood(source, published, shared_data, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", build_environment()["PATH"])
    if source.startswith("v2"):
        problem = ob.load(shared_data / "petab-test-suite" / source / f"_{source[-4:]}.yaml")
    else:
        problem = ob.load(published(source))
    fit = ob.fit(problem, starts=2, workers=1)
    ob.export(fit, tmp_path, formats="petab")
    theirs = log_likelihood_by_pypesto(tmp_path / "petab/problem.yaml", tmp_path / "compiled")
    assert theirs == pytest.approx(fit.log_likelihood, abs=1e-3)
