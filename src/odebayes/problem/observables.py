"""Reads the observable table, which PEtab's versions share but for placeholders and noise."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import pandas as pd
import sympy as sp

from odebayes.model.algebra import substitute
from odebayes.model.system import resolve, symbol
from odebayes.problem.cells import Names, Row, rows_of
from odebayes.problem.definition import Observable
from odebayes.problem.tables import Faults


def symbols_read(observables: Mapping[str, Observable]) -> set[sp.Symbol]:
    return set().union(
        *(o.formula.free_symbols | o.noise.free_symbols for o in observables.values())
    )


def read_observables(
    frame: pd.DataFrame,
    names: Names,
    placeholders_of: Callable[[Row, str], Sequence[str]],
    noise_of: Callable[[Row], tuple[str, str]],
    faults: Faults,
) -> dict[str, Observable]:
    """`placeholders_of` takes "observable" or "noise"; `noise_of` gives distribution and scale.

    A noise formula may name its observable, and any formula an observable without placeholders.
    """
    rows = {row.text("observableId"): row for row in rows_of(frame, faults, "observableId")}
    slots = {
        name: [tuple(map(symbol, placeholders_of(row, kind))) for kind in ("observable", "noise")]
        for name, row in rows.items()
    }
    shared = {name: symbol(f"<observable {name}>") for name in rows if not slots[name][0]}
    observables = {}
    for name, row in rows.items():
        own = {s.name: s for group in slots[name] for s in group}
        others = {other: s for other, s in shared.items() if other != name}
        formula = row.formula("observableFormula", {**others, **names, **own})
        noise = row.formula("noiseFormula", {**others, name: formula, **names, **own})
        distribution, scale = noise_of(row)
        if distribution == "gamma" and scale != "lin":
            row.fault(
                "gamma noise is defined on the linear scale. Set observableTransformation to lin."
            )
        title, (observed, noisy) = row.text("observableName") or name, slots[name]
        observables[name] = Observable(
            name, title, formula, noise, observed, noisy, distribution, scale
        )
    formulas = {s: observables[name].formula for name, s in shared.items()}
    with faults.noting():
        values = resolve(formulas, {}, frame.attrs.get("source", "observable table"))
        for name, o in observables.items():
            observables[name] = replace(
                o, formula=substitute(o.formula, values), noise=substitute(o.noise, values)
            )
    return observables
