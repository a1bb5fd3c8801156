"""Calibrate and compare ODE models in systems biology."""

from typing import Any

from odebayes.errors import OdeBayesError
from odebayes.importing import late_import

__version__ = "0.3.0"

# Imported on first use, so that the command line starts without the numerical libraries.
_HOMES = {
    "load": "problem.loading",
    "from_petab": "problem.loading",
    "init": "stages.init",
    "check": "exchange.checking",
    "Problem": "problem.problem",
    "simulate": "stages.simulate",
    "fit": "stages.fit",
    "profile": "stages.profile",
    "profile_pair": "stages.profile_pair",
    "profile_predictions": "stages.profile_predictions",
    "scalings": "stages.scalings",
    "simulate_data": "stages.bootstrap",
    "bootstrap": "stages.bootstrap",
    "sample": "stages.sample",
    "density": "stages.sample",
    "predict": "stages.predict",
    "evidence": "stages.evidence",
    "compare": "stages.compare",
    "analyze": "stages.analyze",
    "export": "stages.export",
    "open": "stages.saved",
    "study": "studies.running",
}

__all__ = ["OdeBayesError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'odebayes' has no attribute {name!r}")
    return getattr(late_import(f"odebayes.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
