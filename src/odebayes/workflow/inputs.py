"""A run's own copy of a problem."""

import hashlib
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

from odebayes.errors import OdeBayesError
from odebayes.workflow.files import write_bytes


def describe_problem(problem: Any) -> dict[str, Any]:
    """A plain density, or the None of a comparison, has no files."""
    files = problem.tables.files() if hasattr(problem, "tables") else {}
    return {
        "name": getattr(problem, "name", None),
        "fingerprint": getattr(problem, "fingerprint", None),
        "solver": getattr(problem, "solver", None),
        "simulated": bool(getattr(problem, "simulated", False)),
        "files": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    }


def write_problem(folder: Path, problem: Any) -> None:
    for name, content in problem.tables.files().items():
        write_bytes(folder / name, content)


class SavedProblem:
    """Stands for a problem on disk until it is used, since loading one takes seconds."""

    def __init__(self, folder: Path, about: dict[str, Any]) -> None:
        self.folder = folder.absolute()
        self.about = about
        self.name, self.simulated = about["name"], about["simulated"]

    @cached_property
    def loaded(self) -> Any:
        from odebayes.problem.loading import load

        for name, checksum in self.about["files"].items():
            path = self.folder / Path(name).name
            if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != checksum:
                raise OdeBayesError(
                    f"{path} has been edited or removed, so it is not what the results were "
                    "computed from. Restore it; to try a change, edit a copy and use a new --out."
                )
        return load(self.folder / "problem.yaml", name=self.name, solver=self.about["solver"])

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker may not see this disk, so it is the problem itself that travels."""
        return copy, (self.loaded,)
