"""A run directory: what it was computed from, and the checks that keep other work out of it."""

import platform
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from odebayes.errors import OdeBayesError
from odebayes.workflow.files import PARTIAL, read_json, refuse_existing, write_json, writing_to
from odebayes.workflow.inputs import SavedProblem, describe_problem, write_problem
from odebayes.workflow.options import changes, grows
from odebayes.workflow.progress import say
from odebayes.workflow.records import digest
from odebayes.workflow.store import (
    RESULT,
    TaskStore,
    copy_result,
    read_result,
    write_result,
)

FORMAT = 1
LIBRARIES = ("odebayes", "amici", "numpy", "scipy", "pandas", "sympy", "python-libsbml")


class RunDirectory:
    """The folder that `out=` names."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).expanduser()
        self.inputs = self.path / "inputs"
        self.report = self.path / "report.html"

    def manifest(self) -> dict[str, Any]:
        manifest = read_json(self.path / "run.json")
        if not isinstance(manifest, dict) or "format" not in manifest:
            raise OdeBayesError(
                f"{self.path} is not a run directory: it has no run.json written by odebayes. "
                "Give the folder that a command's --out named."
            )
        if manifest["format"] > FORMAT:
            raise OdeBayesError(
                f"{self.path} has run format {manifest['format']}, and this version of odebayes "
                f"reads formats up to {FORMAT}. Upgrade odebayes."
            )
        return manifest

    def claim(self, problem: Any) -> None:
        """Makes this the run of `problem`, unless it is already that of another."""
        with writing_to(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
        with _locked(self.path / ".lock", seconds=60):
            if not (self.path / "run.json").exists():
                refuse_existing([self.inputs, self.report], "run")
                about = describe_problem(problem)
                write_json(self.path / "run.json", {"format": FORMAT, "problem": about})
            self._check(problem)

    def problem(self) -> SavedProblem | None:
        """The copy of the problem in `inputs`; None if the run has none."""
        about = self.manifest()["problem"]
        return SavedProblem(self.inputs, about) if about["files"] else None

    def stages(self) -> list[str]:
        return sorted(path.parent.name for path in self.path.glob("*/stage.json"))

    def _check(self, problem: Any) -> None:
        about = self.manifest()["problem"]
        if about["fingerprint"] != getattr(problem, "fingerprint", None):
            raise OdeBayesError(
                f"{self.path} holds results for {about['name'] or 'a comparison'}, and this is "
                f"not the same problem: {self._difference(problem)}. "
                "Choose another --out, or delete this one to start again."
            )
        if about["solver"] != (solver := getattr(problem, "solver", None)):
            raise OdeBayesError(
                f"{self.path} was computed with solver={about['solver']!r}, not {solver!r}. "
                "Repeat that to resume it, or choose another --out."
            )
        # The copy follows the manifest, so that a kill between the two leaves a run to resume.
        if about["files"] and not self.inputs.exists():
            staging = self.path / ".inputs"
            write_problem(staging, problem)
            with writing_to(self.inputs):
                staging.rename(self.inputs)

    def _difference(self, problem: Any) -> str:
        differences = []
        files = problem.tables.files() if hasattr(problem, "tables") else {}
        for name, content in files.items():
            saved = self.inputs / name
            if saved.is_file() and (old := saved.read_bytes()) != content:
                pairs = zip(old.splitlines(), content.splitlines(), strict=False)
                lines = [number for number, (a, b) in enumerate(pairs, 1) if a != b]
                line = lines[0] if lines else min(old.count(b"\n"), content.count(b"\n")) + 1
                differences.append(f"{name} differs from {saved} at line {line}")
        return "; ".join(differences) or "its definition differs"


class StageFolder:
    """One stage's part of a run directory."""

    def __init__(self, run: RunDirectory, name: str) -> None:
        self.run = run
        self.name = name
        self.path = run.path / name
        self.tasks = TaskStore(self.path / "tasks")
        #: Its part of the report, as last drawn.
        self.section = run.path / ".report" / f"{name}.json"

    def settings(self) -> dict[str, Any] | None:
        """What the stage was last asked to do."""
        return read_json(self.path / "stage.json")

    def result_settings(self) -> dict[str, Any] | None:
        """What the saved result answers, which differs while the stage is being extended."""
        saved = read_json(self.path / RESULT)
        return saved and {key: saved[key] for key in ("options", "basis", "digest", "replaces")}

    def read(self, problem: Any) -> Any:
        fingerprint = self.run.manifest()["problem"]["fingerprint"]
        return read_result(self.path, {fingerprint: problem})

    @contextmanager
    def opened(
        self, options: dict[str, Any], extends: Collection[str], basis: str | None
    ) -> Iterator[None]:
        """Holds the stage for this process, once the request is known to fit what is saved."""
        with _locked(self.run.path / f".{self.name}.lock", seconds=1):
            saved = self.settings()
            if saved is None and any(self.path.glob("[!.]*")):
                refuse_existing([self.path], "run")
            if saved:
                self._check_options(saved["options"], options, extends)
            with writing_to(self.path):
                if saved and saved["basis"] != basis:
                    target = self.path.rename(self._superseded())
                    say(f"{self.name}: its input has changed; the earlier work is in {target}.")
                    saved = None
                for folder in (self.path, self.tasks.folder):
                    for leftover in folder.glob(f".*{PARTIAL}"):
                        leftover.unlink()
            history = saved["versions"] if saved else []
            if (versions := _versions()) not in history:
                last = history[-1] if history else versions
                if changed := changes({name: last.get(name) for name in versions}, versions):
                    say(f"{self.name}: continuing with other libraries ({changed}).")
                history = [*history, versions]
            settings = {"options": options, "basis": basis, "versions": history}
            if settings != saved:
                write_json(self.path / "stage.json", settings)
            yield

    def write(self, result: Any, options: dict[str, Any], basis: str | None) -> None:
        earlier = self.result_settings()
        if earlier and not grows(earlier["options"], options):
            with writing_to(self.path):
                copy_result(self.path, target := self._superseded())
            say(f"{self.name}: the earlier result is kept in {target}.")
        facts = {
            "options": options,
            "basis": basis,
            "digest": result_digest(result),
            "replaces": [*earlier["replaces"], earlier["digest"]] if earlier else [],
        }
        write_result(self.path, result, facts, self.run.manifest()["problem"]["fingerprint"])

    def _check_options(
        self, saved: dict[str, Any], asked: dict[str, Any], extends: Collection[str]
    ) -> None:
        def fixed(options: dict[str, Any]) -> dict[str, Any]:
            return {k: v for k, v in options.items() if k.rpartition(".")[2] not in extends}

        if changed := changes(fixed(saved), fixed(asked)):
            raise OdeBayesError(
                f"{self.path} was computed with other options: {changed}. Repeat those to resume "
                f"it, choose another --out, or delete {self.path} to start the stage again."
            )

    def _superseded(self) -> Path:
        folder = self.run.path / "superseded"
        folder.mkdir(exist_ok=True)
        return next(p for n in count(1) if not (p := folder / f"{self.name}-{n}").exists())


def is_unfinished(asked: dict[str, Any] | None, answered: dict[str, Any] | None) -> bool:
    """From a stage's `settings` and `result_settings`."""
    return not asked or not answered or asked["options"] != answered["options"]


def result_digest(result: object) -> str:
    """The same for a result and for its saved copy."""
    return digest(result, ignore=("problem",))


def _versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in LIBRARIES}
    return {"python": platform.python_version(), **libraries}


@contextmanager
def _locked(path: Path, seconds: float) -> Iterator[None]:
    """The operating system drops the lock when its holder dies, so a lock is never stale."""
    lock = FileLock(path, timeout=seconds)
    with writing_to(path):
        try:
            lock.acquire()
        except Timeout:
            raise OdeBayesError(
                f"Another command is running this stage in {path.parent}. Wait for it to end, "
                "or choose another --out."
            ) from None
    try:
        yield
    finally:
        lock.release()
