"""`ob.study`: runs a published study, and writes its tables, figures and report."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from odebayes import __version__
from odebayes.arguments import require_choice, require_count
from odebayes.errors import OdeBayesError
from odebayes.report.page import Heading, Table, write_report
from odebayes.studies.findings import Findings
from odebayes.studies.setting import Study
from odebayes.workflow.files import read_json, refuse_existing, replacing, write_json, write_table

# Each is a module with TITLE, SOURCE, SIZES as {name: (default, published)}, and run(study).
NAMES = (
    "jak2-stat5",
    "epo-receptor",
    "zirconium",
    "single-cell",
    "dimerization",
    "analytic-evidence",
    "noise-model",
    "optimizers",
)
_WRITTEN = ("report.html", "runs", "tables", "figures")


def study(
    name: str,
    out: Path | str,
    *,
    full: bool = False,
    data: Path | str | None = None,
    sizes: Mapping[str, int] | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
) -> Findings:
    """Reproduce a published study in `out`. Calling it again with the same `out` resumes.

    `full` uses the published sample sizes, and `sizes` sets some by name. `data` is a folder of
    measurements to use instead of downloaded or simulated ones.
    """
    require_choice("study", name, NAMES)
    module = import_module(f"odebayes.studies.{name.replace('-', '_')}")
    chosen = _sizes(module.SIZES, full, sizes or {})
    folder = None if data is None else Path(data).expanduser()
    if folder and not folder.is_dir():
        raise OdeBayesError(f"--data {folder} is not a folder.")
    out = Path(out).expanduser()
    _claim(out, {"study": name, "full": bool(full), "seed": int(seed)})

    setting = Study(out, chosen, folder, seed, workers, executor)
    parts = list(module.run(setting))
    findings = Findings(name, parts, setting.simulated, out / "report.html")
    claims = findings.claims
    write_table(out / "tables" / "claims.tsv", claims)
    shown = claims.rename(columns=str.capitalize).rename_axis("Subject")
    opening = Table(shown, f"From {module.SOURCE}.", (claims["outcome"] == "differs").tolist())
    facts = {"Sizes": ", ".join(f"{key}={size:,}" for key, size in chosen.items())}
    with replacing(findings.report) as partial:
        write_report(
            partial,
            module.TITLE,
            [part.section for part in parts],
            simulated=setting.simulated,
            facts=facts | {"Seed": str(seed), "Version": f"odebayes {__version__}"},
            opening=[Heading("The published claims and our results"), opening],
        )
    return findings


def _sizes(
    known: Mapping[str, tuple[int, int]], full: bool, given: Mapping[str, int]
) -> dict[str, int]:
    sizes = {key: published if full else default for key, (default, published) in known.items()}
    for key, size in given.items():
        require_choice("size", key, known)
        sizes[key] = require_count(f"The size {key}", size, 2)
    return sizes


def _claim(out: Path, request: dict[str, Any]) -> None:
    saved = read_json(out / "study.json")
    if saved is None:
        refuse_existing((out / name for name in _WRITTEN), "study")
        write_json(out / "study.json", request)
    elif saved != request:
        raise OdeBayesError(
            f"{out} holds another study or other options: {saved}. Repeat those to resume it, or "
            "choose another --out."
        )
