"""Rewrites a problem so that each concentration scale, and the time scale, has one parameter."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import libsbml
import numpy as np
import pandas as pd

from odebayes.model.system import unused
from odebayes.problem.definition import Definition, Parameter
from odebayes.problem.scales import LOG_BASES, from_linear
from odebayes.problem.tables import Tables
from odebayes.scaling.exponents import combine
from odebayes.scaling.symmetry import Powers, Scale, Symmetry


@dataclass(frozen=True)
class Decoupling:
    """A change of estimates. Each new one takes the place of an old one."""

    ids: tuple[str, ...]
    # Each new estimate as a product of powers of the old ones, and the reverse.
    forward: tuple[Powers, ...]
    backward: tuple[Powers, ...]
    # For each scale, the estimate that carries it, if one can.
    carriers: tuple[int | None, ...]
    # For each scale, the estimates that still depend on it because they have a prior.
    kept: tuple[tuple[int, ...], ...]


def decouple(definition: Definition, symmetry: Symmetry, scales: Sequence[Scale]) -> Decoupling:
    """One scale after another, divides each estimate by the fitting power of a carrier."""
    estimated = definition.estimated
    forward: list[Powers] = [{index: Fraction(1)} for index in range(len(estimated))]
    backward = list(forward)
    carriers: list[int | None] = []
    kept = []
    for scale in scales:
        powers = [sum((p * scale.powers.get(i, 0) for i, p in new.items()), 0) for new in forward]
        moved = [index for index, power in enumerate(powers) if power]
        able = [
            index
            for index in moved
            if index in symmetry.dynamic - set(carriers)
            and all(0 < bound < math.inf for bound in _bounds(forward[index], estimated))
        ]
        # By preference: one with a prior; a start value, or for time a rate; a plain power.
        carrier = min(
            able,
            key=lambda i: (
                estimated[i].prior is None,
                (i in symmetry.initial) == scale.time,
                powers[i] != (-1 if scale.time else 1),
            ),
            default=None,
        )
        carriers.append(carrier)
        others = [] if carrier is None else [index for index in moved if index != carrier]
        kept.append(tuple(index for index in others if estimated[index].prior))
        if carrier is None:
            continue
        for index in set(others) - set(kept[-1]):
            ratio = Fraction(powers[index], powers[carrier])
            forward[index] = combine((1, forward[index]), (-ratio, forward[carrier]))
            backward = [
                combine((1, old), (old.get(index, 0), {carrier: ratio})) for old in backward
            ]
    taken = {*definition.system.symbols, *definition.observables}
    taken |= {parameter.id for parameter in definition.parameters}
    ids = tuple(
        parameter.id if len(new) == 1 else unused(f"{parameter.id}_rel", taken.__contains__)
        for parameter, new in zip(estimated, forward, strict=True)
    )
    return Decoupling(ids, tuple(forward), tuple(backward), tuple(carriers), tuple(kept))


def decoupled_tables(tables: Tables, definition: Definition, change: Decoupling) -> Tables:
    """The replaced parameters leave the table, and the model computes them from the new ones.

    New bounds hold every point of the old ones.
    """
    estimated, frame = definition.estimated, tables.frames["parameter"].copy()
    old_ids = [parameter.id for parameter in estimated]
    replaced = [index for index, name in enumerate(old_ids) if name != change.ids[index]]
    document = libsbml.readSBMLFromString(tables.sbml)
    if (document.getLevel(), document.getVersion()) < (2, 2):
        document.setLevelAndVersion(2, 4, False)
    model = document.getModel()
    for index in replaced:
        parameter, powers = estimated[index], change.forward[index]
        lower, upper = _bounds(powers, estimated)
        cells = {
            "parameterId": change.ids[index],
            "parameterName": product_text(powers, old_ids),
            "lowerBound": lower,
            "upperBound": upper,
            "nominalValue": math.prod(estimated[i].nominal ** float(p) for i, p in powers.items()),
        }
        if tables.version == 1:
            cells |= _start_range(parameter, powers, index, estimated)
        row = frame["parameterId"] == parameter.id
        for column, value in cells.items():
            frame.loc[row, column] = "" if pd.isna(value) else str(value)
        for source in (index, *change.backward[index]):
            _declare(model, change.ids[source])
        _declare(model, parameter.id)
        model.removeInitialAssignment(parameter.id)
        assignment = model.createInitialAssignment()
        assignment.setSymbol(parameter.id)
        formula = product_text(change.backward[index], change.ids)
        assignment.setMath(libsbml.parseL3FormulaWithModel(formula, model))
    return replace(tables.replacing(parameter=frame), sbml=libsbml.writeSBMLToString(document))


def product_text(powers: Powers, ids: Sequence[str]) -> str:
    def factor(index: int, power: Fraction) -> str:
        if power == 1:
            return ids[index]
        return f"{ids[index]}^{power}" if power.denominator == 1 else f"{ids[index]}^({power})"

    above = [factor(index, power) for index, power in powers.items() if power > 0]
    below = [factor(index, -power) for index, power in powers.items() if power < 0]
    return " / ".join([" * ".join(above) or "1", *below])


def _bounds(powers: Powers, estimated: Sequence[Parameter]) -> tuple[float, float]:
    ends = [
        [bound ** float(power) for bound in (estimated[index].lower, estimated[index].upper)]
        for index, power in powers.items()
    ]
    corners = [math.prod(corner) for corner in itertools.product(*ends)]
    return min(corners), max(corners)


def _start_range(
    parameter: Parameter, powers: Powers, index: int, estimated: Sequence[Parameter]
) -> dict[str, object]:
    """Starts spread as widely as before, not over the far wider bounds."""
    middles = {i: math.sqrt(estimated[i].lower * estimated[i].upper) for i in powers if i != index}
    shift = math.prod(middle ** float(powers[i]) for i, middle in middles.items())
    with np.errstate(all="ignore"):
        ends = np.array([parameter.lower, parameter.upper]) * shift
        low, high = from_linear(ends, LOG_BASES[parameter.scale])
    kind, span = (
        ("parameterScaleUniform", f"{low};{high}") if math.isfinite(high - low) else ("", "")
    )
    return {"initializationPriorType": kind, "initializationPriorParameters": span}


def _declare(model: libsbml.Model, name: str) -> None:
    if model.getElementBySId(name) is None:
        parameter = model.createParameter()
        parameter.setId(name)
        parameter.setValue(1.0)
        parameter.setConstant(True)
