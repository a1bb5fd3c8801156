"""The two problems with real data: the published measurements on our own SBML."""

import warnings
from pathlib import Path
from typing import Any

import libsbml
import numpy as np
import pandas as pd

import odebayes as ob
from odebayes.problem.loading import bundled_folder
from odebayes.studies.downloads import fetch

# The best fit of Becker et al. 2010 in log10, as Data2Dynamics has it.
EPO_BEST = {
    "init_Epo": 3.1295,
    "init_EpoR_rel": -1.0360,
    "kD": 2.1519,
    "kon": -0.8200,
    "koff": -1.0932,
    "kt": -1.7955,
    "ke": -1.2560,
    "kex": -3.2381,
    "kdi": -2.8953,
    "kde": -1.9212,
}
# Our id, the published column, the name, and the species that are counted.
_EPO_COURSES = [
    ("medium", "Epo_ext_cpm", "Epo in the medium", "Epo + dEpo_e"),
    ("membrane", "Epo_mem_cpm", "Epo on the membrane", "Epo_EpoR"),
    ("cells", "Epo_int_cpm", "Epo in the cells", "Epo_EpoR_i + dEpo_i"),
]


def model_file(name: str) -> Path:
    return bundled_folder() / "models" / f"{name}.xml"


def epo_receptor(data: Path | None = None, *, decoupled: bool = True) -> Any:
    """Three time courses and a binding assay, with normal noise on log10."""
    courses, assay = (_sheet(f"epo-receptor/model{n}_data1.xlsx", data) for n in (1, 2))
    scale = "scale / init_Epo" if decoupled else "scale"
    capacity = "init_Epo * init_EpoR_rel" if decoupled else "init_EpoR / 4"
    free = "observableParameter1_bound"
    formulas = [(id, name, f"offset + {scale} * ({sum_})") for id, _, name, sum_ in _EPO_COURSES]
    formulas.append(("bound", "Bound Epo", f"{capacity} * {free} / (kD + {free})"))
    observables = pd.DataFrame(
        formulas, columns=["observableId", "observableName", "observableFormula"]
    ).assign(observableTransformation="log10")
    observables["noiseFormula"] = "sd_" + observables["observableId"]

    parts = [
        {"observableId": id, "time": courses["time"], "measurement": 10 ** courses[column]}
        for id, column, _, _ in _EPO_COURSES
    ]
    binding = {"measurement": 10 ** assay["Epo_bound"], "time": 0.0}
    parts.append(
        {"observableId": "bound", "observableParameters": 10 ** assay["epo_free"], **binding}
    )
    measurements = pd.concat(map(pd.DataFrame, parts), ignore_index=True)

    nominal = {name: 10**value for name, value in EPO_BEST.items()}
    nominal |= {"offset": 1e-5, "scale": 1.0, **dict.fromkeys(observables["noiseFormula"], 0.05)}
    if not decoupled:
        level = nominal["init_Epo"]
        nominal["init_EpoR"] = 4 * level * nominal.pop("init_EpoR_rel")
        nominal |= {"kon": nominal["kon"] / level, "scale": 1 / level}
    parameters = pd.DataFrame({"nominalValue": nominal}).assign(
        parameterScale="log10", lowerBound=1e-5, upperBound=1e3, estimate=1
    )
    parameters.loc["init_Epo", "upperBound"] = 1e4
    parameters.loc["init_Epo", "objectivePriorType"] = "parameterScaleNormal"
    parameters.loc["init_Epo", "objectivePriorParameters"] = f"{np.log10(2100)};0.5"
    return ob.from_petab(
        model_file(f"epo_receptor_{_form(decoupled)}"),
        parameters=parameters.reset_index(names="parameterId"),
        observables=observables,
        measurements=measurements.assign(simulationConditionId="uptake"),
        conditions=pd.DataFrame({"conditionId": ["uptake"]}),
        name="Epo receptor",
    )


def jak2_stat5(data: Path | None = None, *, decoupled: bool = True) -> Any:
    """The tables of Bachmann_MSB2011. Plain parameters get those bounds in their own units."""
    stems = {"parameters": "parameters", "observables": "observables"}
    stems |= {"measurements": "measurementData", "conditions": "experimentalCondition"}
    tables: dict[str, Any] = {
        kind: fetch(f"petab-benchmarks/Bachmann_MSB2011/{stem}_Bachmann_MSB2011.tsv", data)
        for kind, stem in stems.items()
    }
    if not decoupled:
        table = tables["parameters"] = pd.read_csv(tables["parameters"], sep="\t")
        units = _values("jak2_stat5_plain") / _values("jak2_stat5_decoupled")
        for column in ("lowerBound", "upperBound", "nominalValue"):
            table[column] = table[column] * table["parameterId"].map(units).fillna(1.0)
    return ob.from_petab(model_file(f"jak2_stat5_{_form(decoupled)}"), name="JAK2/STAT5", **tables)


def _form(decoupled: bool) -> str:
    return "decoupled" if decoupled else "plain"


def _sheet(file: str, data: Path | None) -> pd.DataFrame:
    path = fetch(file, data)
    with warnings.catch_warnings(action="ignore"):  # The workbooks have no default style.
        return pd.read_excel(path, sheet_name="Exp Data")


def _values(model: str) -> pd.Series:
    document = libsbml.readSBMLFromString(model_file(model).read_text(encoding="utf-8"))
    return pd.Series({p.getId(): p.getValue() for p in document.getModel().getListOfParameters()})
