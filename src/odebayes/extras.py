"""The libraries that only some features need."""

from importlib import import_module
from typing import Any

from odebayes.errors import OdeBayesError

# By library, the extra that installs it.
_EXTRAS = {
    "distributed": "cluster",
    "pyvinecopulib": "copula",
    **dict.fromkeys(("cma", "pymoo", "pyscat"), "optimizers"),
}


def import_extra(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        library = module.partition(".")[0]
        raise OdeBayesError(
            f"This needs {library}. In a clone of odebayes: pip install '.[{_EXTRAS[library]}]'."
        ) from None
