"""Tables that ask what a model predicts, where nothing was measured."""

from collections.abc import Mapping, Sequence

import pandas as pd

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.problem.tables import Tables, as_text

# Values or formulas by target. The key "base" names a condition to take the other settings from.
type Settings = Mapping[str, float | str]

_OVERRIDES = ["observableParameters", "noiseParameters"]


def tables_with(tables: Tables, rows: pd.DataFrame, conditions: Mapping[str, Settings]) -> Tables:
    rows = as_text(rows.assign(measurement=rows.get("measurement", "")), "prediction")
    observables, known = tables.frames["observable"], tables.frames["condition"]
    formulas = sorted(set(rows["observableId"]) - set(observables["observableId"]))
    asked = pd.DataFrame(
        {"observableId": formulas, "observableFormula": formulas, "noiseFormula": "nan"},
        index=pd.Index([f"prediction of {formula!r}" for formula in formulas], name="place"),
    )
    new = pd.DataFrame(
        [
            {**_base(known, settings), **settings, "conditionId": name, "conditionName": name}
            for name, settings in conditions.items()
        ],
        index=pd.Index([f"condition {name!r}" for name in conditions], name="place"),
    ).drop(columns="base", errors="ignore")
    kept = known[~known["conditionId"].isin(list(conditions))]
    return tables.replacing(
        measurement=rows,
        observable=pd.concat([observables, asked]),
        condition=pd.concat([kept, new]),
    )


def grid(
    tables: Tables,
    formulas: Sequence[str],
    times: Sequence[float] | Floats,
    conditions: Sequence[str] | Mapping[str, Settings] | None,
) -> tuple[pd.DataFrame, Mapping[str, Settings]]:
    """Rows for `tables_with`, and the new conditions among them.

    A condition keeps the pre-equilibration that it, or its base, was measured with. An observable
    takes its overrides from its first measurement in that condition, or else in any.
    """
    measured = tables.frames["measurement"]
    new = conditions if isinstance(conditions, Mapping) else {}
    rows = []
    for condition in (
        measured["simulationConditionId"].unique() if conditions is None else conditions
    ):
        base = new.get(condition, {}).get("base", condition)
        within = measured[measured["simulationConditionId"] == base]
        setup = _first(within, ["preequilibrationConditionId"])
        for formula in formulas:
            alike = [frame[frame["observableId"] == formula] for frame in (within, measured)]
            row = {**setup, **_first(pd.concat(alike), _OVERRIDES), "observableId": formula}
            rows += [{**row, "simulationConditionId": condition, "time": time} for time in times]
    return pd.DataFrame(rows), new


def _first(frame: pd.DataFrame, columns: list[str]) -> dict[str, str]:
    return {column: frame[column].iloc[0] for column in columns if column in frame and len(frame)}


def _base(conditions: pd.DataFrame, settings: Settings) -> dict[str, str]:
    if "base" not in settings:
        return {}
    names, base = conditions["conditionId"], str(settings["base"])
    if base not in set(names):
        raise OdeBayesError(
            f"The base condition {base!r} is not defined.{did_you_mean(base, names)}"
        )
    return _first(conditions[names == base], list(conditions))
