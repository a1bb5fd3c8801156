import numpy as np
import pandas as pd
import pytest
from commands import invoke
from problems import build, observable, pairing_model, parameter, sbml
from standards.documents import (
    COMP,
    decay,
    document,
    functions,
    including,
    listed,
    math,
    parameters,
    rules,
    submodels,
)

from odebayes import OdeBayesError
from odebayes.model.dynamics import dynamics_of
from odebayes.model.sbml import read_sbml
from odebayes.problem.grammar import parse
from odebayes.stages.simulate import simulate

TIMES = np.array([0, 1, 4.0])
DECAYED = 3 * np.exp(-0.5 * TIMES)


def test_species_are_concentrations_unless_asked_for_as_amounts():
    for model in (decay(), decay(law="k * A", amounts="true")):
        table = simulate(document(model), TIMES)
        assert list(table) == ["time", "A"]
        np.testing.assert_allclose(table["A"], DECAYED)
        np.testing.assert_allclose(
            simulate(document(model), TIMES, amounts=["A"])["A"], 2 * DECAYED
        )


def test_times_keep_their_order_and_count_from_zero():
    table = simulate(document(decay()), [4, 1, 4, np.inf], variables=["A", "cell", "loss"])
    np.testing.assert_allclose(table["A"], [*DECAYED[[2, 1, 2]], 0], atol=1e-12)
    np.testing.assert_allclose(table["loss"], 0.5 * table["A"] * table["cell"])


@pytest.mark.parametrize("unit", [1e-21, 1e-12, 1.0, 1e18])
def test_accuracy_does_not_depend_on_the_units(unit):
    table = simulate(pairing_model(), [1, 1e3], values={"a0": unit, "k": 1 / unit})
    np.testing.assert_allclose(table["A"] / unit, [1 / 2, 1 / 1001], rtol=1e-7)


def test_a_local_parameter_can_be_estimated():
    problem = build(
        document(decay() + parameters(k=9)),
        [parameter("loss_k", 0.25, 0.01, 10)],
        [observable("y", "A", 1)],
        {"time": TIMES, "measurement": 0},
    )
    np.testing.assert_allclose(problem.simulate()["simulation"], 3 * np.exp(-0.25 * TIMES))


def test_a_growing_compartment_dilutes():
    growth = rules(("rate", "cell", "1"), ("assignment", "slope", "rateOf(A)"))
    model = decay('size="2" constant="false"', fast="") + parameters("false", slope=None) + growth
    table = simulate(document(model, version=2), TIMES, variables=["A", "slope"])
    np.testing.assert_allclose(table["A"], DECAYED * 2 / (2 + TIMES))
    np.testing.assert_allclose(table["slope"], -table["A"] * (0.5 + 1 / (2 + TIMES)))


def test_algebraic_rules_are_solved_together():
    equations = rules(("algebraic", "", "u + v - A"), ("algebraic", "", "A / (u - v) - 2"))
    model = document(decay() + parameters("false", u=0, v=0) + equations)
    table = simulate(model, TIMES, variables=["u", "v"])
    np.testing.assert_allclose(table[["u", "v"]], np.outer(DECAYED, [0.75, 0.25]))


def event(trigger, extra="", name="e", persistent="true"):
    change = f'<eventAssignment variable="A">{math("A + 1")}</eventAssignment>'
    return (
        f'<event id="{name}" useValuesFromTriggerTime="true">'
        f'<trigger initialValue="true" persistent="{persistent}">{math(trigger)}</trigger>'
        f"{extra}{listed('EventAssignments', change)}</event>"
    )


def package(name, required):
    address = f"http://www.sbml.org/sbml/level3/version1/{name}/version1"
    return f'xmlns:{name}="{address}" {name}:required="{required}"'


FIRST = f"<priority>{math(1)}</priority>"
REFUSALS = {
    "reaction 'loss': fast reactions": document(decay(fast="true")),
    "reaction 'loss': reactions without a kinetic law": document(decay(law="")),
    "flux balance": document(decay(law=""), package("fbc", "false")),
    "package 'qual'": document(decay(), package("qual", "true")),
    "reaction 'loss': the delay function": document(decay(law="delay(A, 1)")),
    "reaction 'loss': 'cel' is not defined. Did you mean 'cell'": document(decay(law="A * cel")),
    "reaction 'loss': the function 'f'": document(decay(law="f(A)")),
    "takes 1 arguments": document(functions(f="x") + decay(law="f(A, A)")),
    "cell has no value": document(decay('constant="true"', law="k * A")),
    "rate has no value": document(decay(law="rate * A") + parameters(rate=None)),
    "parameter 'A': this id is used twice": document(decay() + parameters(A=1)),
    "another rule or a reaction changes A": document(decay() + rules(("rate", "A", "1"))),
    "in a circle": document(
        parameters("false", u=0, v=0) + rules(("assignment", "u", "v"), ("assignment", "v", "u"))
    ),
    "cannot be rearranged": document(
        parameters("false", u=0) + rules(("algebraic", "", "u^2 - time"))
    ),
    "do not determine one variable each": document(
        parameters("false", u=0, v=0) + rules(("algebraic", "", "u + v"))
    ),
    "event 'e': event delays": document(
        decay() + listed("Events", event("time > 1", f"<delay>{math(1)}</delay>"))
    ),
    "event 'e': triggers that test": document(decay() + listed("Events", event("A == 1"))),
    "event 'e': events of equal priority": document(
        decay() + listed("Events", event("A < 1", FIRST), event("A < 1", FIRST, "other"))
    ),
    "event 'e': non-persistent": document(
        decay() + listed("Events", event("A < 1", persistent="false"), event("A < 1", name="other"))
    ),
    "did not reach time 4": document(parameters("false", u=1) + rules(("rate", "u", "u / 0"))),
    "not XML": "<sbml><model>",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_cannot_be_simulated_is_named(message):
    with pytest.raises(OdeBayesError, match=message):
        simulate(REFUSALS[message], TIMES)


def test_submodels_come_from_the_models_folder_alone(tmp_path, monkeypatch):
    folder = tmp_path / "models"
    folder.mkdir()
    (folder / "part.xml").write_text(document(decay()))
    (tmp_path / "part.xml").write_text(document(decay(law="0")))
    (folder / "link.xml").symlink_to(tmp_path / "part.xml")
    monkeypatch.chdir(tmp_path)
    top = folder / "top.xml"
    top.write_text(including("part.xml"))
    np.testing.assert_allclose(simulate(top, TIMES)["sub1__A"], DECAYED)
    for source in (
        "../part.xml",
        tmp_path / "part.xml",
        (tmp_path / "part.xml").as_uri(),
        "link.xml",
    ):
        top.write_text(including(source))
        with pytest.raises(OdeBayesError, match="outside the model's folder"):
            simulate(top, TIMES)
    top.write_text(including("top.xml"))
    with pytest.raises(OdeBayesError, match="includes itself"):
        simulate(top, TIMES)
    with pytest.raises(OdeBayesError, match="cannot be read from here"):
        simulate(including("part.xml"), TIMES)


def chain(step, count):
    names = {f"u{i}": 0 for i in range(count + 1)}
    steps = [("assignment", f"u{i + 1}", step.replace("#", f"u{i}")) for i in range(count)]
    return document(parameters("false", **names) + rules(("rate", "u0", f"u{count}"), *steps))


def calls(step, count):
    bodies = {f"f{i + 1}": step.replace("#", f"f{i}") for i in range(count)}
    return document(functions(f0="sin(x)", **bodies) + decay(law=f"f{count}(A)"))


def doubling_submodels(count):
    definitions = "".join(
        f'<comp:modelDefinition id="m{i}">{submodels(*[f"m{i - 1}"] * 2) if i else decay()}'
        "</comp:modelDefinition>"
        for i in range(count)
    )
    after = f"<comp:listOfModelDefinitions>{definitions}</comp:listOfModelDefinitions>"
    return document(submodels(f"m{count - 1}"), COMP, after)


def nested(count):
    inner = "<apply><sin/>" * count + "<ci>A</ci>" + "</apply>" * count
    return document(decay(law="A")).replace("<ci> A </ci>", inner)


OVERSIZED = {
    "doubling rules": lambda: chain("sin(#) + cos(#)", 60),
    "deep rules": lambda: chain("sin(#)", 2000),
    "doubling functions": lambda: calls("#(x + 1) * #(2 * x)", 40),
    "nested functions": lambda: calls("#(#(x))", 40),
    "recursive function": lambda: document(functions(f="f(x)") + decay(law="f(A)")),
    "deep formula": lambda: nested(300),
    "deep XML": lambda: nested(100_000),
    "doubling submodels": lambda: doubling_submodels(19),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_limits(name):
    with pytest.raises(OdeBayesError, match="limit"):
        read_sbml(OVERSIZED[name](), "model.xml")


def test_entities_are_not_expanded():
    text = document(decay()).replace("<sbml", '<!DOCTYPE sbml [<!ENTITY a "b">]><sbml', 1)
    with pytest.raises(OdeBayesError, match="entities"):
        read_sbml(text, "model.xml")


def test_long_but_plain_models_are_within_the_limits():
    long_sum = document(decay(law=" - ".join(["2001 * A", *["A"] * 800]) + " - 1199 * A"))
    np.testing.assert_allclose(simulate(long_sum, TIMES)["A"], 3 * np.exp(-TIMES))
    assert len(read_sbml(chain("# + 1", 3000), "model.xml").rules) == 3000


def test_numbers_behave_as_doubles():
    formulas = {"tower": "b^b^b^b^b", "pole": "1 / z", "edge": "ln(z)", "root": "sqrt(-b)"}
    model = sbml({"b": 9, "z": 0}, rules=formulas | {"scaled": "(2 * b)^1000000000"})
    values = simulate(model, [0], variables=[*formulas, "scaled"]).iloc[0, 1:]
    np.testing.assert_equal(values.tolist(), [np.inf, np.inf, -np.inf, np.nan, np.inf])
    assert float(parse("9^9^9^9^9")) == np.inf


@pytest.mark.parametrize(
    "text",
    ["__import__('os').getcwd()", "a.b", "a; b", "exec(a)", "a b", "", "(" * 999 + "a", "-" * 999],
)
def test_only_formulas_are_parsed(text):
    with pytest.raises(OdeBayesError):
        parse(text)


def test_ids_never_reach_generated_code():
    def digest(a, k):
        model = sbml({k: 1.0}, {a: 2}, [({a: -1}, f"{k} * {a}^2")])
        np.testing.assert_allclose(simulate(model, [1.5])[a], 0.5)
        return dynamics_of(read_sbml(model, "model.xml")).digest

    assert digest("A", "k") == digest("__import__", "std") == digest("t", "E") == digest("q0", "z0")


def test_command_writes_a_table_and_a_plot(tmp_path):
    (tmp_path / "decay.xml").write_text(document(decay()))
    options = ["--until", "4", "--points", "5", "--amounts", "A", "--set", "loss.k=1"]
    result = invoke("simulate", tmp_path / "decay.xml", "--out", tmp_path, *options)
    assert result.exit_code == 0, result.output
    table = pd.read_csv(tmp_path / "simulation.tsv", sep="\t")
    np.testing.assert_allclose(table["A"], 6 * np.exp(-np.arange(5)))
    assert (tmp_path / "simulation.png").read_bytes().startswith(b"\x89PNG")


def test_rules_are_reported_in_the_order_of_the_file():
    names = list("zyxwvu")
    model = sbml({}, rules={"total": " + ".join(names)} | dict.fromkeys(names, "time"))
    assert list(simulate(model, [1.0])) == ["time", "total", *names]
