from pathlib import Path

from . import decay, epo_receptor, examples, jak2_stat5, zirconium


def documents() -> dict[str, str]:
    """The SBML text of every model, by file name."""
    modules = (examples, decay, zirconium, epo_receptor, jak2_stat5)
    return {f"{model.id}.xml": model.sbml() for module in modules for model in module.models()}


if __name__ == "__main__":
    for name, text in documents().items():
        (Path(__file__).parents[1] / name).write_text(text, encoding="utf-8")
