"""A model, measurements and priors: the likelihood, with the tables that define it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.model.integrator import Accuracy
from odebayes.problem import deriving, probing, subsets, tuning, versions
from odebayes.problem.likelihood import Likelihood
from odebayes.problem.tables import Tables


class Problem(Likelihood):
    """Points `x` are on the estimation scale, with shape (d,) or, for a batch, (n, d)."""

    def __init__(
        self,
        tables: Tables,
        name: str,
        *,
        solver: str = "auto",
        probing: bool = False,
        remembers: bool = False,
    ) -> None:
        """With `remembers`, checked tolerances go to the cache. Derived problems are too many."""
        self.tables, self._remembers = tables, remembers
        super().__init__(versions.definition_of(tables, probing), name, solver)

    def __repr__(self) -> str:
        data = f"{len(self.observed)} {'simulated ' if self.simulated else ''}measurements"
        return f"<Problem {self.name}: {len(self.space)} parameters, {data}>"

    def _repr_html_(self) -> str:
        estimated = self.definition.estimated
        table = pd.DataFrame(
            [(p.nominal, p.lower, p.upper, p.scale, p.prior and p.prior.family) for p in estimated],
            pd.Index(self.parameter_ids, name="parameter"),
            ["nominal", "lower_bound", "upper_bound", "scale", "prior"],
        ).fillna({"prior": "flat"})
        rows = table.to_html(max_rows=30, float_format="{:.6g}".format, border=0)
        return f"<p>{escape(repr(self)[1:-1])}</p>{rows}"

    @property
    def fingerprint(self) -> str:
        return self.tables.fingerprint

    @cached_property
    def measurements(self) -> pd.DataFrame:
        return versions.measurements_of(self.tables)

    @property
    def conditions(self) -> pd.DataFrame:
        """What each simulation condition sets, a column for each target."""
        return versions.conditions_of(self.tables)

    @property
    def simulated(self) -> bool:
        marks = self.tables.frames["measurement"].get("simulated", ())
        return any(mark.lower() in ("true", "1", "yes") for mark in set(marks))

    def _cache_key(self) -> str | None:
        as_loaded = self._remembers and not self._one_accuracy
        return f"{self.fingerprint} {self.solver}" if as_loaded else None

    def simulate(self, x: ArrayLike | None = None) -> pd.DataFrame:
        """PEtab's simulation table at one point, by default the nominal one."""
        x = self._points(self.nominal if x is None else x)
        if x.ndim > 1:
            raise OdeBayesError(f"x has shape {x.shape}. Simulate one point at a time.")
        return versions.simulation_table(self.tables, self.observe(x, self.solve(x))[0])

    # Other problems from this one. Values and bounds are on the linear scale.

    def derived(self, tables: Tables, note: str = "") -> "Problem":
        """From other tables, with the same solver, and `note` added to the name."""
        return Problem(tables, f"{self.name}, {note}" if note else self.name, solver=self.solver)

    def fix(self, *which: str | Mapping[str, float], **values: float) -> "Problem":
        """Parameters held at given values, or where only the id is given, at their nominal ones."""
        return self.derived(deriving.fix(self.tables, *which, **values))

    def free(
        self,
        name: str,
        lower: float | None = None,
        upper: float | None = None,
        *,
        scale: str | None = None,
    ) -> "Problem":
        """A fixed parameter, or a constant of the model, estimated too."""
        return self.derived(deriving.free(self.tables, name, lower, upper, scale=scale))

    def with_bounds(
        self, name: str, lower: float | None = None, upper: float | None = None
    ) -> "Problem":
        return self.derived(deriving.with_bounds(self.tables, name, lower, upper))

    def with_prior(self, name: str, kind: str | None, *arguments: float) -> "Problem":
        """`kind` is one of PEtab's prior types, or None for no prior."""
        return self.derived(deriving.with_prior(self.tables, name, kind, *arguments))

    def with_nominal(self, values: Mapping[str, float]) -> "Problem":
        return self.derived(deriving.with_nominal(self.tables, values))

    def keep(
        self, *, observables: Sequence[str] | None = None, conditions: Sequence[str] | None = None
    ) -> "Problem":
        """Only the measurements of these observables and conditions."""
        return self.derived(
            deriving.keep(self.tables, observables=observables, conditions=conditions)
        )

    def with_tables(self, **tables: deriving.Table) -> "Problem":
        """With other PEtab tables, as DataFrames or files, named as in `from_petab`."""
        return self.derived(deriving.with_tables(self.tables, **tables))

    def with_noise(self, sizes: ArrayLike) -> "Problem":
        """With a known size of the noise for each measurement, in place of the noise formulas."""
        return self.derived(deriving.with_noise(self.tables, sizes))

    def with_observed(self, values: Floats) -> "Problem":
        """The same design with simulated measurements."""
        twin = self.with_accuracy(self.accuracy)
        twin._one_accuracy, twin._remembers = self._one_accuracy, False
        twin.observed = np.array(values, dtype=float)
        frame = self.tables.frames["measurement"].assign(
            measurement=twin.observed, simulated="true"
        )
        twin.tables = self.tables.replacing(measurement=frame)
        twin.definition = replace(
            self.definition, rows=self.definition.rows.assign(value=twin.observed)
        )
        for stale in ("noise", "measurements"):
            vars(twin).pop(stale, None)
        return twin

    def with_measurements(
        self, table: pd.DataFrame, conditions: Mapping[str, probing.Settings] | None = None
    ) -> "Problem":
        """The same parameters with other rows, for predictions: `measurement` may be blank.

        An `observableId` may also be a formula, whose noise is NaN. `conditions` adds conditions,
        each of which may set species, constants and estimated parameters.
        """
        tables = probing.tables_with(self.tables, table, conditions or {})
        other = Problem(tables, self.name, solver=self.solver, probing=True)
        x, rtol = self._reference_point(), self.accuracy.rtol
        sizes = tuning.sizes_from(lambda trial: other.with_accuracy(trial).solve(x), rtol)
        other._checked_at = x
        return other.with_accuracy(Accuracy(rtol, sizes=sizes))

    def probe(
        self,
        formulas: Sequence[str],
        times: Sequence[float] | Floats,
        conditions: Sequence[str] | Mapping[str, probing.Settings] | None = None,
    ) -> "Problem":
        """`with_measurements` for every condition, then formula or observable, then time."""
        return self.with_measurements(*probing.grid(self.tables, formulas, times, conditions))

    def split(self, column: str) -> dict[Any, "Problem"]:
        """One independent problem for each value of a column of the measurement table."""
        return {
            value: self.derived(tables, f"{column} {value}")
            for value, tables in subsets.split(self.tables, column).items()
        }
