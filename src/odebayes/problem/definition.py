"""A problem in symbolic form, whichever version of PEtab it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd
import sympy as sp

from odebayes.model.system import System, Values, symbol
from odebayes.problem.priors import Prior


@dataclass(frozen=True)
class Parameter:
    """Values and bounds are on the linear scale."""

    id: str
    name: str
    scale: str
    lower: float
    upper: float
    nominal: float
    estimate: bool
    prior: Prior | None = None
    start_prior: Prior | None = None
    # What the model calls it, where a mapping table says that this differs.
    model_id: str = ""

    @property
    def symbol(self) -> sp.Symbol:
        return symbol(self.model_id or self.id)


@dataclass(frozen=True)
class Observable:
    id: str
    name: str
    formula: sp.Expr
    noise: sp.Expr
    observable_placeholders: tuple[sp.Symbol, ...] = ()
    noise_placeholders: tuple[sp.Symbol, ...] = ()
    distribution: str = "normal"
    transformation: str = "lin"

    @property
    def placeholders(self) -> tuple[sp.Symbol, ...]:
        """Filled for each measurement, in this order, from its `overrides`."""
        return self.observable_placeholders + self.noise_placeholders

    @property
    def on_ratios(self) -> bool:
        return self.transformation != "lin" or self.distribution == "gamma"


@dataclass(frozen=True)
class Period:
    """Part of an experiment, which lasts until the next one starts.

    A start of -inf means: from time zero until the steady state.
    """

    start: float
    # Start values that replace the model's before its initial assignments are carried out. In a
    # later period the constants begin afresh, and states not named here carry over. With None,
    # everything carries over.
    presets: Values | None = None
    # Made at once after that, from the values at that moment. A constant may only be changed to a
    # function of constants; see `System.with_states`.
    changes: Values = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Definition:
    system: System
    parameters: tuple[Parameter, ...]
    observables: Mapping[str, Observable]
    experiments: Mapping[str, tuple[Period, ...]]
    # One row for each measurement: observable, experiment, time, value, and overrides, a tuple of
    # floats and symbols.
    rows: pd.DataFrame

    @property
    def estimated(self) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.parameters if parameter.estimate)
