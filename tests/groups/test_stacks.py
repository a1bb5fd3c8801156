"""Cheap groups advance together as arrays, and none can tell."""

import numpy as np
import pandas as pd
import pytest
from problems import build, observable, pairing, parameter, sbml
from selection import references

import odebayes as ob
from odebayes.problem.stacks import Stack
from odebayes.selection import swarm
from odebayes.stages import group_tasks
from odebayes.stages.group_results import FitByGroup


def dosed(subjects=4, counts=(9,)):
    """Two compartments, with each subject's own dose, times, weights and measurements."""
    rng, frames = np.random.default_rng(0), []
    for subject in range(subjects):
        time = np.sort(rng.uniform(0.1, 8, counts[subject % len(counts)]))
        dose = 2.0 + subject
        mean = dose * (0.7 * np.exp(-2 * time) + 0.3 * np.exp(-0.2 * time))
        rows = {
            "subject": subject,
            "simulationConditionId": f"s{subject}",
            "observableId": np.where(np.arange(len(time)) % 3, "y", "z"),
            "time": time,
            "noiseParameters": np.where(
                np.arange(len(time)) % 3, rng.uniform(0.1, 0.2, len(time)), 50 + subject
            ),
            "measurement": mean * rng.lognormal(0, 0.1, len(time)),
        }
        frames.append(pd.DataFrame(rows))
    rates = {"k10": 0.5, "k12": 1.0, "k21": 0.7}
    reactions = [({"C": -1}, "k10 * C"), ({"C": -1, "P": 1}, "k12 * C - k21 * P")]
    return build(
        sbml(rates, {"C": 1, "P": 0}, reactions),
        [parameter(name, value, 0.01, 10) for name, value in rates.items()],
        [
            observable("y", "C", "noiseParameter1_y", "log"),
            observable("z", "C + 0.001 * time", "noiseParameter1_z", distribution="gamma"),
        ],
        pd.concat(frames),
        {"conditionId": [f"s{i}" for i in range(subjects)], "C": 2.0 + np.arange(subjects)},
    )


def copies(problem, count):
    """Each copy is a group, and so has a seed of its own."""
    rows = problem.tables.frames["measurement"]
    rows = pd.concat([rows.assign(copy=str(i)) for i in range(count)], ignore_index=True)
    return ob.Problem(problem.tables.replacing(measurement=rows), problem.name)


@pytest.fixture
def alone(monkeypatch):
    """The labels of the groups that have had a run of their own."""
    labels, own_run = [], group_tasks._alone

    def noting(job, group, *runner):
        labels.append(group.label)
        return own_run(job, group, *runner)

    monkeypatch.setattr(group_tasks, "_alone", noting)
    return labels


def test_a_stack_has_each_problems_own_values_and_slopes():
    problems = list(dosed().split("subject").values())
    assert len({problem.layout for problem in problems}) == 1
    stack, rng = Stack(problems), np.random.default_rng(1)
    x, owners = rng.uniform(-1.5, 0.5, (3000, 3)), rng.integers(4, size=3000)
    values, slopes = stack.log_likelihood(x, owners)[0], stack.linearize(x, owners)
    for row in rng.integers(3000, size=12):
        own, point, one = problems[owners[row]], x[row], slice(row, row + 1)
        exact = own.linearize(point, *own.solve_with_sensitivities(point), expected=False)
        assert values[row] == pytest.approx(exact.value, rel=1e-12)
        for found, expected in zip(slopes, vars(exact).values(), strict=True):
            np.testing.assert_allclose(found[row], expected, atol=1e-4 * np.abs(expected).max())
        # To the last bit, or a group's result would depend on the others.
        single, first = Stack([own]), np.zeros(1, dtype=int)
        assert single.log_likelihood(x[one], first)[0] == values[row]
        for found, expected in zip(slopes, single.linearize(x[one], first), strict=True):
            np.testing.assert_array_equal(found[one], expected)


def test_only_problems_of_one_structure_share_a_layout():
    first, second, third, _ = dosed(counts=(9, 10)).split("subject").values()
    assert first.layout == third.layout
    others = [second, third.with_bounds("k10", upper=5), third.fix("k12")]
    assert first.layout not in [other.layout for other in others]
    assert pairing().layout is None


def test_groups_of_several_lengths_come_out_as_in_their_own_runs(alone):
    problem = dosed(counts=(9, 12))
    together = ob.evidence(problem, by="subject", workers=1)
    assert alone == []
    for label, own in problem.split("subject").items():
        single, joint = ob.evidence(own, starts=4, workers=1), together[label]
        assert joint.max_log_likelihood == pytest.approx(single.max_log_likelihood, abs=1e-3)
        error = np.hypot(joint.std_error, single.std_error)
        assert abs(joint.log_evidence - single.log_evidence) < 4 * error


def test_neither_the_batches_nor_a_faulty_neighbour_change_a_group(monkeypatch, alone):
    def table():
        fit = ob.fit(problem, by="subject", workers=1)
        return fit.table.join(ob.evidence(problem, fit, workers=1).table["log_evidence"])

    def faulty(stack, x, owners):
        if any(own.name.endswith("subject 1") for own in stack.problems):
            raise np.linalg.LinAlgError
        return linearize(stack, x, owners)

    problem, linearize = dosed(3), Stack.linearize
    expected = table()
    monkeypatch.setattr(group_tasks, "_BATCH_GROUPS", 2)
    monkeypatch.setattr(Stack, "linearize", faulty)
    found = table()
    assert found.drop(1).equals(expected.drop(1))
    assert alone == [1]
    assert found.loc[1, "objective"] == pytest.approx(expected.loc[1, "objective"], abs=1e-3)


def test_a_group_that_is_not_settled_has_a_run_of_its_own(monkeypatch, alone):
    problem, truth = references.wide()
    monkeypatch.setattr(swarm, "MOST_LEVELS", 3)
    result = ob.evidence(copies(problem, 2), by="copy", workers=1)
    assert alone == [0, 1]
    assert abs(result.log_evidence - 2 * truth) < 4 * result.std_error


def test_an_interrupted_run_keeps_its_finished_batches(tmp_path, monkeypatch):
    describe, seen = FitByGroup.facts_of, []

    def stopping(result):
        seen.append(result.problem.name[-1])
        if len(seen) == 4:
            raise KeyboardInterrupt
        return describe(result)

    monkeypatch.setattr(group_tasks, "_BATCH_GROUPS", 2)
    monkeypatch.setattr(FitByGroup, "facts_of", staticmethod(stopping))
    with pytest.raises(KeyboardInterrupt):
        ob.fit(dosed(), by="subject", workers=1, out=tmp_path)
    fit = ob.fit(dosed(), by="subject", workers=1, out=tmp_path)
    assert sorted(seen[4:]) == ["2", "3"]
    saved = ob.open(tmp_path).fit
    pd.testing.assert_frame_equal(saved.table, fit.table)
    assert saved[1].parameters.equals(fit[1].parameters)


def scores(reference, count):
    problem, truth = reference
    result = ob.evidence(copies(problem, count), by="copy", workers=1)
    assert result.reliable
    return ((result.table["log_evidence"] - truth) / result.table["std_error"]).to_numpy()


def test_the_errors_of_groups_that_advance_together_are_honest(alone):
    assert 0.5 < np.sqrt(np.mean(scores(references.bimodal(), 16) ** 2)) < 1.5
    assert alone == []


@pytest.mark.slow
@pytest.mark.parametrize("name", [n for n in references.AWKWARD if n not in ("ode", "many")])
def test_groups_that_advance_together_cover_the_truth(name, alone):
    found = scores(references.AWKWARD[name](), 100)
    covered = np.sum(np.abs(found) < 1.96)
    print(f"{name}: {covered} of 100, mean {found.mean():.2f}, {len(alone)} runs of their own")
    assert covered >= 88
