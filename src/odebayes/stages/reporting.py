"""The report of a run: a section for each stage, which is drawn once and kept."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from odebayes import __version__
from odebayes.errors import OdeBayesError
from odebayes.report import overview
from odebayes.report.page import Section, as_markup, write_report
from odebayes.stages.run import improved
from odebayes.workflow.directory import RunDirectory, StageFolder, is_unfinished, result_digest
from odebayes.workflow.files import read_json, replacing, write_json

if TYPE_CHECKING:
    from odebayes.stages.saved import Run


def report_run(run: "Run", path: Path | str | None = None, redraw: bool = False) -> list[Section]:
    """Writes the page and returns its sections. With `path`, nothing is written in the run."""
    directory = RunDirectory(run.path)
    folders = {name: StageFolder(directory, name) for name in run.stages}
    answers = {name: folder.result_settings() for name, folder in folders.items()}
    outdated = _outdated(run, folders, answers)
    sections = []
    facts: dict[str, object] = {}
    versions: dict[str, object] = {}
    for name, folder in folders.items():
        if (result := getattr(run, name)) is not None:
            section = result.section() if path else _kept_section(result, folder.section, redraw)
            if earlier := outdated.get(name):
                note = f"This is built on an earlier {earlier}; run the stage again to update it."
                section = replace(section, verdict=f"{section.verdict} {note}", reliable=False)
            sections.append(section)
        settings = folder.settings()
        if is_unfinished(settings, answers[name]):
            sections.append(_in_progress(folder))
        if settings:
            facts[f"Options of {name}"] = _listed(settings["options"], "=")
            versions["Versions"] = _listed(settings["versions"][-1], " ")
    with replacing(Path(path or directory.report)) as partial:
        write_report(
            partial,
            run.name,
            sections,
            simulated=directory.manifest()["problem"]["simulated"],
            facts=facts | versions,
            subtitle=overview.size(run.problem) if run.fit is not None else "",
            overview=overview.blocks(run.parameters, run.profiles, run.posterior),
        )
    return sections


def _kept_section(result: Any, file: Path, redraw: bool) -> Section:
    """Drawing takes longer than many a stage, and every command ends with the whole report."""
    key, kept = [__version__, result_digest(result)], None
    with suppress(OdeBayesError):
        kept = None if redraw else read_json(file)
    if not kept or kept["key"] != key:
        section = result.section()
        reliable = None if section.reliable is None else bool(section.reliable)
        drawn = replace(section, reliable=reliable, blocks=[as_markup(section.blocks)])
        write_json(file, kept := {"key": key, "section": asdict(drawn)})
    section = Section(**kept["section"])
    return replace(section, blocks=[*map(Markup, section.blocks)])


def _outdated(
    run: "Run", folders: dict[str, StageFolder], answers: dict[str, Any]
) -> dict[str, str]:
    """By stage, its input if that has been replaced since, by more starts or by a profile."""
    answers = {name: answer for name, answer in answers.items() if answer}
    replaced = {
        old: name
        for name, answer in answers.items()
        for old in answer["replaces"]
        if old != answer["digest"]
    }
    outdated = {name: replaced.get(answer["basis"], "") for name, answer in answers.items()}
    if "fit" in answers and "profiles" in answers:
        saved = folders["fit"].read(run.problem)
        if improved(saved, run.profiles) is not saved:
            for name, answer in answers.items():
                if name != "profiles" and answer["basis"] == answers["fit"]["digest"]:
                    outdated[name] = "fit"
    return outdated


def _in_progress(folder: StageFolder) -> Section:
    verdict = (
        f"This stage has not finished; {folder.tasks.count():,} of its tasks are saved. If it is "
        "no longer running, the same command resumes it."
    )
    return Section(f"{folder.name.capitalize().replace('_', ' ')}, in progress", verdict, False)


def _listed(values: dict[str, Any], joint: str) -> str:
    return ", ".join(
        f"{key}{joint}{value}" for key, value in values.items() if value not in (None, "", [])
    )
