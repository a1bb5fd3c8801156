import numpy as np
import pytest
from commands import invoke
from problems import build, curve, observable, pairing_model, parameter, sbml, write

import odebayes as ob
from odebayes.problem.loading import bundled_folder

TIMES = np.linspace(0.2, 4, 10)


def rows(*names, **options):
    return [parameter(name, 0.5 + i / 3, 1e-2, 1e2, **options) for i, name in enumerate(names)]


def binding(formula="C", extra=(), **conditions):
    model = (bundled_folder() / "models/binding.xml").read_text()
    table = [*rows("k1", "k2", "A0", "B0"), *extra]
    data = {"time": TIMES, "measurement": np.ones(10)}
    return build(model, table, [observable("y", formula, 0.01)], data, **conditions)


def assert_invariant(problem, result):
    for _, powers in result.powers.filter(like="invariance", axis=0).iterrows():
        moved = problem.space.from_linear(problem.space.to_linear(problem.nominal) * 1.7**powers)
        assert problem.log_likelihood(moved) == pytest.approx(
            problem.log_likelihood(problem.nominal), rel=1e-5
        )


def test_binding_decouples_as_in_the_paper():
    result = ob.scalings(binding())
    assert dict(result.substitutions[["parameter", "definition"]].to_numpy()) == {
        "k1_rel": "k1 * A0",
        "k2_rel": "k2 / k1 / A0",
        "B0_rel": "B0 / A0",
    }
    assert list(result.scales["carrier"]) == ["A0", "k1_rel"]
    assert result.invariances.empty

    decoupled, species = result.decoupled, ["A", "B", "C"]

    def course(times, **factors):
        x = decoupled.nominal + np.log10([factors.get(n, 1) for n in decoupled.parameter_ids])
        return decoupled.probe(species, times).simulate(x)["simulation"]

    np.testing.assert_allclose(course(TIMES, A0=3), 3 * course(TIMES), rtol=1e-4)
    np.testing.assert_allclose(course(TIMES / 3, k1_rel=3), course(TIMES), rtol=1e-4)


def test_the_decoupled_problem_has_the_same_likelihood_and_can_be_fitted(tmp_path):
    problem = ob.simulate_data(binding("scale * C", rows("scale")))
    result = ob.scalings(problem)
    decoupled = ob.load(write(result.decoupled, tmp_path))
    points = np.random.default_rng(0).uniform(-1, 1, (5, 5))
    moved = result.to_decoupled(points)
    np.testing.assert_allclose(
        decoupled.log_likelihood(moved), problem.log_likelihood(points), 1e-4
    )
    np.testing.assert_allclose(result.to_original(moved), points, atol=1e-12)
    assert np.isfinite(decoupled.log_prior(result.to_decoupled(2 * np.sign(points) * 0.999))).all()
    fits = [ob.fit(p, starts=10, workers=1).log_likelihood for p in (problem, decoupled)]
    assert fits[1] > fits[0] - 0.01
    # With relative data the concentration scale is free, and now in one parameter alone.
    assert list(ob.scalings(decoupled).invariances["scaling"]) == ["A0 × c"]


def test_relative_data_leave_the_concentration_scale_free():
    problem = binding("scale * C", rows("scale"))
    result = ob.scalings(problem)
    assert list(result.invariances["scaling"]) == ["k1 × c, A0 ÷ c, B0 ÷ c, scale × c"]
    assert_invariant(problem, result)
    assert len(result.reduced.parameter_ids) == 4
    assert ob.scalings(result.reduced).invariances.empty


def test_a_parameter_with_a_prior_is_neither_replaced_nor_fixed():
    problem = binding("scale * C", rows("scale")).with_prior("k1", "logNormal", 0, 1)
    result = ob.scalings(problem)
    assert list(result.invariances["set_by_prior_of"]) == ["k1"]
    assert "k1" in set(result.decoupled.parameter_ids) & set(result.reduced.parameter_ids)


@pytest.mark.parametrize(
    ("formula", "count"),
    [
        ("a * b * time + c", 1),
        ("a * b * c * time", 2),
        ("a * exp(-b * time) + c", 0),
        ("a^2 * sqrt(b) * time / c^1.5", 2),
        ("(a * time)^c / (b^c + (a * time)^c)", 1),
        ("a^c * b * time", 0),
        ("max(a, b * time) / c", 1),
        ("max(a, b * time, 1) / c", 0),
        ("piecewise(a, b * time > c, 0)", 1),
        ("log(a * b) + c * time", 1),
    ],
)
def test_invariances_of_formulas(formula, count):
    problem = curve(formula, rows("a", "b", "c"), TIMES, np.ones(10))
    result = ob.scalings(problem)
    assert len(result.invariances) == count
    assert_invariant(problem, result)


def test_the_noise_counts_as_observed():
    assert ob.scalings(curve("a * b", rows("a", "b"), TIMES, TIMES, "b")).invariances.empty


@pytest.mark.parametrize(("dose", "count"), [("a0", 1), ("2 * a0", 1), ("0", 1), ("2", 0)])
def test_a_known_dose_in_any_condition_sets_the_scale(dose, count):
    data = {"time": TIMES, "measurement": TIMES, "simulationConditionId": ["one", "two"] * 5}
    conditions = {"conditionId": ["one", "two"], "A": ["a0", dose]}
    formulas = [observable("y", "s * A", 1)]
    problem = build(pairing_model(), rows("k", "a0", "s"), formulas, data, conditions)
    assert len(ob.scalings(problem).invariances) == count


@pytest.mark.parametrize(
    ("event", "kinds"),
    [
        (("A < a0 / 2", {"A": "2 * A"}), ["concentration", "time"]),
        (("A < 0.3", {"A": "2 * A"}), ["time"]),
        (("time > 1", {"A": "A + a0"}), ["concentration"]),
        (("time > 1", {"A": "A + 1"}), []),
    ],
)
def test_events_may_fix_a_scale(event, kinds):
    model = sbml({"k": 1.0, "a0": 1.0}, {"A": "a0"}, [({"A": -1}, "k * A")], events=[event])
    data = {"time": TIMES, "measurement": TIMES}
    problem = build(model, rows("k", "a0"), [observable("y", "A", 1)], data)
    assert list(ob.scalings(problem).scales["scale"]) == kinds


def test_the_command_keeps_edits_to_the_problems_that_it_wrote(tmp_path):
    problem = curve("a * b * time", rows("a", "b"), TIMES, TIMES)
    words = ["scalings", write(problem, tmp_path / "problem"), "--out", tmp_path / "run"]
    assert [invoke(*words).exit_code for _ in range(2)] == [0, 0]
    table = tmp_path / "run/scalings/reduced/parameters.tsv"
    table.write_text(edited := table.read_text() + "\n")
    with pytest.raises(ob.OdeBayesError, match="edited parameters.tsv"):
        invoke(*words)
    assert table.read_text() == edited


def test_jak2_stat5_has_two_invariances_once_its_rna_scales_are_freed(published):
    problem = ob.load(published("Bachmann"))
    assert list(ob.scalings(problem).invariances["set_by_prior_of"]) == ["init_EpoRJAK2"]
    freed = problem.free("CISRNAEqc").free("SOCS3RNAEqc")
    assert sorted(ob.scalings(freed).invariances["fix"]) == ["", "CISRNAEqc", "SOCS3RNAEqc"]
