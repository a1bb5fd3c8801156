"""`ob.scalings`: what the structure of a problem says about its parameters, before any fit."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odebayes.arrays import Floats
from odebayes.stages.result import Result
from odebayes.stages.run import Out, open_stage

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.report.page import Section
    from odebayes.scaling.decoupling import Decoupling


@dataclass(frozen=True, eq=False)
class Scalings(Result):
    # A row for each scaling that changes no observable: scaling, fix (a parameter that may be
    # fixed), and set_by_prior_of (if a prior alone sets the scale; then nothing may be fixed).
    invariances: pd.DataFrame
    # A row for each concentration scale and for the time scale: scale, species, carrier (its one
    # parameter in the decoupled problem), and still_coupled (parameters kept for their priors).
    scales: pd.DataFrame
    # By new parameter of the decoupled problem: replaces, and its definition.
    substitutions: pd.DataFrame
    # The power of the factor by which each parameter is multiplied, in each invariance and scale.
    powers: pd.DataFrame
    time: bool

    reliable = True

    @property
    def reduced(self) -> "Problem":
        """The problem with one parameter of each invariance fixed at its nominal value."""
        from odebayes.problem.deriving import fix

        space = self.problem.space
        values = space.to_linear(space.typical)
        fixed = {
            name: np.nan_to_num(values[space.ids.index(name)]) or 1.0
            for name in filter(None, self.invariances["fix"])
        }
        return self.problem.derived(fix(self.problem.tables, fixed), "reduced")

    @property
    def decoupled(self) -> "Problem":
        """The same likelihood in parameters of which each scale has its own."""
        from odebayes.scaling.decoupling import decoupled_tables

        problem = self.problem
        tables = decoupled_tables(problem.tables, problem.definition, self._change())
        return self.problem.derived(tables, "decoupled")

    def to_decoupled(self, x: ArrayLike) -> Floats:
        """A point of the problem, or rows of them, as points of `decoupled`."""
        values = _products(self._change().forward, self.problem.space.to_linear(np.asarray(x)))
        return self.decoupled.space.from_linear(values)

    def to_original(self, x: ArrayLike) -> Floats:
        values = _products(self._change().backward, self.decoupled.space.to_linear(np.asarray(x)))
        return self.problem.space.from_linear(values)

    @property
    def verdict(self) -> str:
        count, fix = len(self.invariances), ", ".join(filter(None, self.invariances["fix"]))
        text = "No scaling of the parameters leaves every observable unchanged."
        if count:
            subject = "1 scaling leaves" if count == 1 else f"{count} scalings leave"
            text = f"{subject} every observable unchanged, whatever the data."
        if fix:
            text += f" You may fix {fix}."
        for names in filter(None, self.invariances["set_by_prior_of"]):
            text += f" One is set by the prior of {names} alone."
        carried = self.scales[self.scales["carrier"] != ""]
        for kind, carriers in carried.groupby("scale", sort=False)["carrier"]:
            plural = "scales are" if len(carriers) > 1 else "scale is"
            text += f" Once decoupled, the {kind} {plural} set by {', '.join(carriers)}."
        if len(carried) < len(self.scales):
            text += " To decouple the remaining scales, give their parameters bounds above zero."
        return text

    def overview(self) -> pd.DataFrame | None:
        return self.invariances if len(self.invariances) else None

    def plot(self) -> Any:
        """The table of `powers`."""
        from odebayes.report import scalings as figures

        return figures.plot(self)

    def section(self) -> "Section":
        from odebayes.report import scalings as figures

        return figures.section(self)

    def _change(self) -> "Decoupling":
        return _analyse(self.problem, self.time)[2]


def scalings(problem: "Problem", *, time: bool = True, out: Out = None) -> Scalings:
    """Find the scaling invariances, and decouple the concentration scales and the time scale.

    With `time=False` the time scale stays as it is.
    """
    from odebayes.scaling.decoupling import product_text

    with open_stage(
        "scalings", problem, {"time": time}, out=out, workers=1, extends=("time",)
    ) as stage:
        if stage.saved:
            return stage.saved
        symmetry, scales, change = _analyse(problem, time)
        ids, found = problem.parameter_ids, symmetry.invariances()
        shaped = np.isfinite(problem.space.prior_spreads())
        invariances = [
            (
                ", ".join(f"{ids[i]} {_factor(power)}" for i, power in one.powers.items()),
                "" if shaped[list(one.powers)].any() else ids[one.fixable],
                ", ".join(ids[i] for i in one.powers if shaped[i]),
            )
            for one in found
        ]
        described = [
            (
                "time" if scale.time else "concentration",
                ", ".join(scale.species),
                "" if carrier is None else change.ids[carrier],
                ", ".join(ids[index] for index in kept),
            )
            for scale, carrier, kept in zip(scales, change.carriers, change.kept, strict=True)
        ]
        substitutions = [
            (new, old, product_text(powers, ids))
            for new, old, powers in zip(change.ids, ids, change.forward, strict=True)
            if new != old
        ]
        names = [f"invariance {number + 1}" for number in range(len(found))]
        names += [f"{kind} ({carrier or species})" for kind, species, carrier, _ in described]
        powers = [[float(s.powers.get(i, 0)) for i in range(len(ids))] for s in (*found, *scales)]
        result = Scalings(
            pd.DataFrame(invariances, columns=["scaling", "fix", "set_by_prior_of"]),
            pd.DataFrame(described, columns=["scale", "species", "carrier", "still_coupled"]),
            pd.DataFrame(substitutions, columns=["parameter", "replaces", "definition"]),
            pd.DataFrame(powers, pd.Index(names, name="scaling"), ids),
            time,
            problem=problem,
        )
        return stage.save(result)


def _analyse(problem: "Problem", time: bool) -> tuple[Any, list[Any], "Decoupling"]:
    from odebayes.scaling.decoupling import decouple
    from odebayes.scaling.symmetry import Symmetry

    symmetry = Symmetry(problem.definition)
    scales = [scale for scale in symmetry.scales() if time or not scale.time]
    return symmetry, scales, decouple(problem.definition, symmetry, scales)


def _factor(power: Fraction) -> str:
    factor = "c" if abs(power) == 1 else f"c^{abs(float(power)):g}"
    return f"× {factor}" if power > 0 else f"÷ {factor}"


def _products(rows: tuple[dict[int, Fraction], ...], values: Floats) -> Floats:
    factors = [[values[..., i] ** float(power) for i, power in row.items()] for row in rows]
    return np.stack([np.prod(own, axis=0) for own in factors], axis=-1)
