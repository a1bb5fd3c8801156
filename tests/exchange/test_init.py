"""A model and a plain table become the problem that the user meant."""

import numpy as np
import pandas as pd
import pytest
from commands import invoke
from problems import sbml
from scipy import stats

import odebayes as ob
from odebayes.problem.loading import bundled_folder

DECAY = bundled_folder() / "models/decay.xml"
CHAIN = sbml(
    {"k": 0.5, "dose": 2.0, "unused": 3.0}, {"A": "dose", "B": 0}, [({"A": -1, "B": 1}, "k * A")]
)
TIMES = np.array([0.5, 1, 2, 4])
A = 2 * np.exp(-0.5 * TIMES)
B = 2 - A
WIDE = pd.DataFrame({"time": TIMES, "A": A, "B": B})
LONG = WIDE.melt("time", var_name="species")


def fits_exactly(problem):
    return np.allclose(problem.simulate()["simulation"], problem.observed)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (WIDE, {}),
        (WIDE.set_index("time"), {}),
        (WIDE.set_axis(["T", "[a] (mM)", "b / mM"], axis=1), {}),
        (WIDE.assign(remark="fine", A_sd=0.1), {}),
        (WIDE.set_axis(["x", "u", "v"], axis=1), {"time": "x", "observe": {"u": "A", "v": "B"}}),
        (LONG, {}),
        (LONG.set_axis(["Hours", "what", "level"], axis=1), {}),
        (LONG.replace({"B": "made"}), {"observe": {"made": "dose - A"}}),
    ],
)
def test_layouts_of_the_same_data_give_the_same_likelihood(table, options):
    problem = ob.init(CHAIN, table, **options)
    assert problem.parameter_ids[:2] == ["k", "dose"] and len(problem.parameter_ids) == 4
    x = np.log10([0.5, 2, 0.1, 0.2])
    expected = 4 * stats.norm.logpdf(0, scale=[0.1, 0.2]).sum()
    assert problem.log_likelihood(x) == pytest.approx(expected)
    assert not problem.space.improper.any() and np.isfinite(problem.log_prior(problem.nominal))


def test_it_says_what_it_left_out(capsys):
    problem = ob.init(CHAIN, WIDE.rename(columns={"B": "Bb"}).assign(A=[A[0], None, "NA", A[3]]))
    said = " ".join(capsys.readouterr().out.split())
    assert len(problem.observed) == 2 and fits_exactly(problem)
    assert "'Bb' is NOT fitted, only kept as a label. Did you mean 'B'?" in said
    assert "empty or NA are left out: 2" in said
    assert "No measurement depends on unused" in said


def test_a_column_for_each_cell_gives_a_group_for_each():
    cells = pd.DataFrame({"time": TIMES, "c1": A, "c2": 2 * A, "mean": 1.5 * A})
    groups = ob.init(CHAIN, cells, observe="A").split("cell")
    assert list(groups) == ["c1", "c2"]
    assert groups["c2"].observed == pytest.approx(2 * A)


def test_replicate_columns_share_an_observable():
    table = pd.DataFrame({"time": TIMES, "A_1": A, "B_2": B, "A_2": A, "B_1": B})
    problem = ob.init(CHAIN, table, group="replicate")
    assert problem.parameter_ids == ["k", "dose", "sigma_A", "sigma_B"] and fits_exactly(problem)
    assert problem.measurements["replicate"].tolist()[::4] == [1, 2, 2, 1]


def test_a_column_named_after_a_constant_sets_it():
    table = pd.concat([WIDE.assign(Dose=2), WIDE.assign(Dose=6, A=3 * A, B=3 * B)])
    problem = ob.init(CHAIN, table)
    assert "dose" not in problem.parameter_ids and fits_exactly(problem)
    assert fits_exactly(ob.init(CHAIN, table.rename(columns={"Dose": "mg"}), sets={"mg": "A"}))


def sheet(*header, values):
    """A file's text: rows of the header, then a column for each of `values`."""
    rows = [",".join(map(str, row)) for row in np.transpose(values)]
    return "\n".join(["Decay of A", "", *header, *rows])


SIDE_BY_SIDE = [TIMES, A, A, 3 * A, 3 * A]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (sheet(",dose 2 nM,,dose 6 nM,", "time,A 1,A 2,A 1,A 2", values=SIDE_BY_SIDE), {}),
        (sheet(",2 nM dose,,6 nM dose,", "time,A_1,A_2,A_3,A_4", values=SIDE_BY_SIDE), {}),
        (sheet("time,dose=2,,dose=6,", ",A,A,A,A", values=SIDE_BY_SIDE), {}),
        (sheet("time,dose 2 nM,,dose 6 nM,", values=SIDE_BY_SIDE), {"observe": "A"}),
        (
            sheet("time,dose 2 nM,dose 2 nM,dose 6 nM,dose 6 nM", values=SIDE_BY_SIDE),
            {"observe": "A"},
        ),
        (sheet("time" + ",A (2 nM dose)" * 2 + ",A (6 nM dose)" * 2, values=SIDE_BY_SIDE), {}),
        (sheet("time,A dose=2 r1,A dose=2 r2,A dose=6 r1,A dose=6 r2", values=SIDE_BY_SIDE), {}),
        (
            sheet(
                "dose 2 nM,,,dose 6 nM,,",
                "time,A,A,time,A,A",
                values=[TIMES, A, A, TIMES[::-1], 3 * A[::-1], 3 * A[::-1]],
            ),
            {},
        ),
        (
            sheet(
                "Treatment,time,A (nM) #1,A (nM) #2",
                values=[["dose 2 nM", "", "", "", "6 nM dose", "", "", ""], [*TIMES] * 2]
                + [[*A, *(3 * A)]] * 2,
            ),
            {},
        ),
        (
            sheet(
                "dose,time,A rep 1,A rep 2",
                values=[[2, "", "", "", 6, "", "", ""], [*TIMES] * 2] + [[*A, *(3 * A)]] * 2,
            ),
            {"observe": {"A": "1 * A"}},
        ),
    ],
)
def test_two_doses_stay_apart_however_a_sheet_arranges_them(text, options, tmp_path):
    (tmp_path / "data.csv").write_text(text)
    problem = ob.init(CHAIN, tmp_path / "data.csv", **options)
    assert problem.conditions["dose"].tolist() == [2, 6]
    assert problem.parameter_ids == ["k", "sigma_A"]
    assert len(problem.observed) == 16 and fits_exactly(problem)


@pytest.mark.parametrize(
    "header",
    [
        ("time,A (nM),,B (nM),", ",Rep 1,Rep 2,Rep 1,Rep 2"),
        ("time,A,,B,", "h,nM,nM,nM,nM"),
        ("time,A,,B,",),
        (",A,,B,", "time,Rep 1,Rep 2,Rep 1,Rep 2"),
        ("Experiment 3,,,Anna,12 March", "time,A,A,B,B"),
    ],
)
def test_a_heading_spans_its_replicates(header, tmp_path):
    (tmp_path / "data.csv").write_text(sheet(*header, values=[TIMES, A, A, B, B]))
    problem = ob.init(CHAIN, tmp_path / "data.csv")
    assert len(problem.conditions) == 1 and len(problem.observed) == 16 and fits_exactly(problem)


@pytest.mark.parametrize(
    "labels", [("low", "high"), ("dose 1 nM", "dose 1 µM"), ("dose 1 nM", "dose 1 nM + siRNA")]
)
def test_conditions_that_it_cannot_fill_in_are_named_last(labels, capsys):
    table = pd.DataFrame({"time": TIMES, **{f"A ({label})": A for label in labels}})
    problem = ob.init(CHAIN, table)
    assert problem.conditions.to_dict("list") == {"conditionName": list(labels)}
    assert "The 2 conditions do NOT differ yet" in capsys.readouterr().out.rpartition("\n- ")[2]


@pytest.mark.parametrize(
    "header", [(",low,,high,", "time,A,B,A,A"), ("low,,,high,", "time,A,A,A,A")]
)
def test_headings_keep_conditions_apart_that_it_cannot_fill_in(header, tmp_path):
    (tmp_path / "data.csv").write_text(sheet(*header, values=[TIMES, A, A, A, A]))
    rows = ob.init(CHAIN, tmp_path / "data.csv").measurements
    assert rows["simulationConditionId"].value_counts().to_dict() == {"low": 8, "high": 8}


@pytest.mark.parametrize(
    "header",
    [
        (",dose 2 nM,,dose 6 nM,", "", "time,A,A,A,A"),
        (",dose 2 nM,,dose 6 nM,", "Blot 3", "time,A,A,A,A"),
        (",dose 2 nM,,dose 6 nM,", ",rep 1,rep 2,rep 1,rep 2", "time,A,A,A,A"),
        (",dose 2 nM,,dose 6 nM,", "time,A,,A,", ",rep 1,rep 2,rep 1,rep 2"),
        (",dose 2 nM,,dose 6 nM,", "time,A,A,A,A", "h,nM,nM,nM,nM"),
        ("Experiment 3,,,Anna", "time,dose 2 nM,,dose 6 nM,", ",A,A,A,A"),
        (",Operator,Anna", "", ",dose 2 nM,,dose 6 nM,", "time,A,A,A,A"),
    ],
)
def test_headings_hold_across_a_third_row(header, tmp_path):
    (tmp_path / "data.csv").write_text(sheet(*header, values=SIDE_BY_SIDE))
    problem = ob.init(CHAIN, tmp_path / "data.csv")
    assert problem.conditions["dose"].tolist() == [2, 6]
    assert len(problem.observed) == 16 and fits_exactly(problem)


@pytest.mark.parametrize(
    ("header", "conditions"),
    [
        ((",WT,,KO,", ",low,high,low,high"), ["WT low", "WT high", "KO low", "KO high"]),
        (("Operator,Anna,Date,12 March", ""), ["experiment"]),
    ],
)
def test_rows_of_headings_combine_and_remarks_are_none(header, conditions, tmp_path):
    (tmp_path / "data.csv").write_text(sheet(*header, "time,A,A,A,A", values=SIDE_BY_SIDE))
    problem = ob.init(CHAIN, tmp_path / "data.csv")
    assert problem.conditions["conditionName"].tolist() == conditions
    assert len(problem.observed) == 16


def test_a_measurement_under_no_heading_is_refused(tmp_path):
    (tmp_path / "data.csv").write_text(sheet(",,low,,high", "time,A,A,A,A", values=SIDE_BY_SIDE))
    with pytest.raises(ob.OdeBayesError, match="column 2, 'A', is under no heading"):
        ob.init(CHAIN, tmp_path / "data.csv")
    # Start values are common to the conditions, and no measurement.
    values = [TIMES, 0 * A, A, A]
    (tmp_path / "data.csv").write_text(sheet(",,low,high", "time,B,A,A", values=values))
    assert len(ob.init(CHAIN, tmp_path / "data.csv", sets={"B": "B"}).observed) == 8


def test_labels_that_differ_by_a_slip_are_named(capsys):
    ob.init(CHAIN, WIDE.assign(subject=["Mouse 1", "mouse1", "Mouse 1.", "Mouse 10"]))
    said = " ".join(capsys.readouterr().out.split())
    assert "'Mouse 1', 'mouse1' and 'Mouse 1.' are NOT taken as the same" in said


def test_a_control_has_none_of_what_the_others_get():
    table = pd.DataFrame({"time": TIMES, "A control": 0 * A, "A 2 nM dose": A})
    assert fits_exactly(ob.init(CHAIN, table))


def test_spreads_and_totals_are_neither_replicates_nor_conditions():
    table = pd.DataFrame({"time": TIMES, "A (mean)": A, "A (SD)": 0.1, "A total": 2.0})
    assert ob.init(CHAIN, table).observed == pytest.approx(A)


def test_times_are_put_into_the_models_unit():
    values = 3e5 * 2 ** (-TIMES / 2.3)
    assert fits_exactly(ob.init(DECAY, pd.DataFrame({"time (min)": 60 * TIMES, "y": values})))
    assert fits_exactly(ob.init(CHAIN, WIDE.assign(time=24 * TIMES), time_unit="h:d"))


def test_bounds_reach_data_in_other_units():
    problem = ob.init(DECAY, pd.DataFrame({"time": TIMES, "y": A * [1.01, 0.99, 1.01, 0.99]}))
    estimates = ob.fit(problem, starts=5, workers=1).parameters["estimate"]
    assert estimates[["amplitude", "half_life"]].tolist() == pytest.approx([2, 1.386], rel=0.03)


def test_options_choose_noise_and_parameters():
    table = WIDE[["time", "B"]].assign(err=0.25)
    known = ob.init(CHAIN, table, sd="err", fix="dose", estimate="B", observe="scale * B + offset")
    assert known.parameter_ids == ["k", "initial_B", "scale", "offset"]
    x = np.array([np.log10(0.5), 0, 0, -1])
    assert known.log_likelihood(x) == pytest.approx(4 * stats.norm.logpdf(0, scale=0.25))
    relative = ob.init(CHAIN, table, noise="lognormal")
    expected = stats.lognorm.logpdf(B, 0.2, scale=B).sum()
    assert relative.log_likelihood(relative.nominal) == pytest.approx(expected)


def test_zeros_switching_times_and_exponents_are_not_treated_as_rates():
    values = {"k": 1, "n": 2, "pulse": 3, "leak": 0, "shift": -2}
    model = sbml(values, rules={"y": "k * time^n + leak + shift + piecewise(1, time > pulse, 0)"})
    problem = ob.init(model, WIDE[["time", "A"]], observe="y")
    space = problem.space
    assert dict(zip(space.ids, space.to_linear(space.upper), strict=True)) == pytest.approx(
        {"k": 1000, "n": 10, "shift": 18, "sigma_A": 15.6}
    )


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (WIDE.rename(columns={"time": "x"}), {}, "Name its column with --time"),
        (WIDE, {"time": "tme"}, "Did you mean 'time'"),
        (WIDE.set_axis(["time", "u", "v"], axis=1), {}, "could be 'u' or 'v'"),
        (WIDE.set_axis(["time", "u", "v"], axis=1), {"values": "u"}, "--observe"),
        (WIDE, {"observe": "A"}, "could be meant for A or B"),
        (WIDE, {"observe": {"A": "dos * A"}}, "Did you mean 'dose'"),
        (LONG.replace({"B": "Bb"}), {}, "row 6: nothing in the model is called 'Bb'"),
        (WIDE.assign(dose=[1, 2, 3, 4]), {}, "changes over time"),
        (pd.concat([WIDE.assign(dose=[9, 0, 0, 0], id=i) for i in "ab"]), {}, "changes over time"),
        (WIDE.assign(A=[1, "<0.1", 1, 1]), {}, "row 3: A is '<0.1'"),
        (WIDE.assign(A=["1,234", 1, 1, 1]), {}, "row 2: A '1,234' is ambiguous"),
        (WIDE.assign(A=[1, 1, 0, 1]), {"noise": "gamma"}, "row 4: the measurement is 0"),
        (WIDE.assign(time=[-1, 1, 2, 3]), {}, "row 2: the time -1 is before the start"),
    ],
)
def test_it_asks_where_it_would_have_to_guess(table, options, message):
    with pytest.raises(ob.OdeBayesError, match=message):
        ob.init(CHAIN, table, **options)


def test_it_replaces_its_own_files_but_never_edited_ones(tmp_path):
    ob.init(CHAIN, WIDE, tmp_path)
    second = ob.init(CHAIN, WIDE, tmp_path, fix="dose")
    assert ob.load(tmp_path).fingerprint == second.fingerprint
    edited = tmp_path / "parameters.tsv"
    edited.write_text(edited.read_text().replace("500.0", "50"))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ob.OdeBayesError, match="edited parameters.tsv"):
        ob.init(CHAIN, WIDE, tmp_path, noise="laplace")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_users_model_in_the_same_folder_stays_theirs(tmp_path):
    (tmp_path / "model.xml").write_text(CHAIN)
    ob.init(tmp_path / "model.xml", WIDE, tmp_path)
    with pytest.raises(ob.OdeBayesError, match="model.xml"):
        ob.init(DECAY, WIDE[["time", "A"]], tmp_path)


def test_the_files_are_valid_petab_even_with_local_parameters(tmp_path):
    from petab import v1

    local = '<listOfLocalParameters><localParameter id="k" value="0.5"/></listOfLocalParameters>'
    model = CHAIN.replace('value="0.5"', 'value="9"').replace(
        "</kineticLaw>", f"{local}</kineticLaw>"
    )
    problem = ob.init(model, WIDE, tmp_path, estimate="B")
    assert "reaction0_k" in problem.parameter_ids and "k" not in problem.parameter_ids
    assert problem.simulate()["simulation"][:4].to_numpy() == pytest.approx(A)
    assert not v1.lint_problem(v1.Problem.from_yaml(tmp_path / "problem.yaml"))


def init(model, data, folder, *options):
    result = invoke("init", model, data, "--out", folder, *options)
    assert result.exit_code == 0 and "Assumed" in result.output
    return ob.load(folder / "problem.yaml")


def test_published_plasma_levels_give_the_least_squares_fit(shared_data, tmp_path):
    reactions = [({"gut": -1}, "ka * gut"), ({"plasma": 1}, "ka * gut / V - ke * plasma")]
    values = {"ka": 1, "ke": 0.1, "V": 0.5, "dose": 1}
    (model := tmp_path / "oral.xml").write_text(
        sbml(values, {"gut": "dose", "plasma": 0}, reactions)
    )
    data = shared_data / "tables/Theoph.csv"
    subjects = init(model, data, tmp_path / "a", "--observe", "conc=plasma").split("Subject")
    assert len(subjects) == 12

    from scipy.optimize import curve_fit

    def level(t, ka, ke, volume):
        return 4.02 * ka / volume / (ka - ke) * (np.exp(-ke * t) - np.exp(-ka * t))

    first = pd.read_csv(data).query("Subject == 1")
    expected, _ = curve_fit(level, first["Time"], first["conc"], [1, 0.1, 0.5])
    fit = ob.fit(subjects[1].with_bounds("ke", upper=0.5), starts=8, workers=1)
    assert 10 ** fit.x[:3] == pytest.approx(expected, rel=1e-3)
    problem = init(DECAY, shared_data / "tables/Indometh.csv", tmp_path / "b")
    assert (len(problem.observed), len(problem.split("Subject"))) == (66, 6)


def test_published_single_cells_have_no_header_and_times_in_seconds(shared_data, tmp_path):
    data = next((shared_data / "tables").glob("*.xlsx"))
    rows = init(DECAY, data, tmp_path, "--time-unit", "s").measurements
    assert (len(rows), rows["cell"].nunique(), rows["time"].max()) == (180 * 825, 825, 30)
    assert rows.query("cell == 2")["measurement"].iloc[0] == 7.326
