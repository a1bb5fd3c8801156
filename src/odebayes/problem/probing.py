"""Tables that ask what a model predicts, where nothing was measured."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import pandas as pd

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.problem.tables import Tables, as_text
from odebayes.problem.versions import default_label, labelled_measurements, main_start

# Values or formulas by target. The key "base" names a condition to take the other settings from.
type Settings = Mapping[str, float | str]

_OVERRIDES = ["observableParameters", "noiseParameters"]


def tables_with(tables: Tables, rows: pd.DataFrame, conditions: Mapping[str, Settings]) -> Tables:
    rows = as_text(rows.assign(measurement=rows.get("measurement", "")), "prediction")
    observables = tables.frames["observable"]
    formulas = sorted(set(rows["observableId"]) - set(observables["observableId"]))
    asked = pd.DataFrame(
        {"observableId": formulas, "observableFormula": formulas, "noiseFormula": "nan"},
        index=_places(f"prediction of {formula!r}" for formula in formulas),
    )
    design = _design_v1 if tables.version == 1 else _design_v2
    return tables.replacing(
        observable=pd.concat([observables, asked]), **design(tables, rows, conditions)
    )


def _design_v1(
    tables: Tables, rows: pd.DataFrame, conditions: Mapping[str, Settings]
) -> dict[str, pd.DataFrame]:
    known = tables.frames["condition"]
    new = []
    for name, settings in conditions.items():
        base = known[known["conditionId"] == _base(settings, list(known["conditionId"]))]
        labels = {"conditionId": name, "conditionName": name}
        new.append({**_first(base, list(known)), **_changes(settings), **labels})
    added = pd.DataFrame(new, index=_places(f"condition {name!r}" for name in conditions))
    kept = known[~known["conditionId"].isin(list(conditions))]
    return {"measurement": rows, "condition": pd.concat([kept, added])}


def _design_v2(
    tables: Tables, rows: pd.DataFrame, conditions: Mapping[str, Settings]
) -> dict[str, pd.DataFrame]:
    """A new condition is its base experiment, with the settings made as that starts."""
    known, steps, default = (
        tables.frames["condition"],
        tables.frames["experiment"],
        default_label(tables),
    )
    all_changes, all_steps = [known], [steps[~steps["experimentId"].isin(list(conditions))]]
    for name, settings in conditions.items():
        base = steps[steps["experimentId"] == _base(settings, [*steps["experimentId"], default])]
        start, label = main_start(base), f"condition {name!r}"
        at_start = base["time"].astype(float) == start
        inherited = known[known["conditionId"].isin(base["conditionId"][at_start])]
        changes = dict(zip(inherited["targetId"], inherited["targetValue"], strict=True))
        changes |= _changes(settings)
        all_changes.append(
            pd.DataFrame(
                {
                    "conditionId": label,
                    "targetId": list(changes),
                    "targetValue": list(map(str, changes.values())),
                },
                index=_places(label for _ in changes),
            )
        )
        first = {"experimentId": name, "time": start, "conditionId": label if changes else ""}
        all_steps += [
            base[~at_start].assign(experimentId=name),
            pd.DataFrame(first, _places([label])),
        ]
    if "simulationConditionId" in rows:
        labels = rows["simulationConditionId"]
        rows = rows.drop(columns="simulationConditionId").assign(
            experimentId=labels if default in conditions else labels.replace(default, "")
        )
    return {
        "measurement": rows,
        "condition": pd.concat(all_changes),
        "experiment": pd.concat(all_steps),
    }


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
    measured = labelled_measurements(tables)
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


def _places(names: Iterable[str]) -> pd.Index:
    return pd.Index(list(names), name="place")


def _changes(settings: Settings) -> dict[str, float | str]:
    return {target: value for target, value in settings.items() if target != "base"}


def _base(settings: Settings, names: Collection[str]) -> str | None:
    if "base" not in settings:
        return None
    if (base := str(settings["base"])) not in names:
        raise OdeBayesError(
            f"The base condition {base!r} is not defined.{did_you_mean(base, names)}"
        )
    return base
