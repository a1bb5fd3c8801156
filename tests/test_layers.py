"""Imports point downward only."""

import ast
from pathlib import Path

import odebayes

SOURCE = Path(odebayes.__file__).parent
ALGORITHMS = ("fitting", "profiling", "resampling", "sampling", "selection", "prediction")
LAYERS = (
    ("errors", "wording", "arguments", "arrays", "importing", "extras", "tasks"),
    ("model",),
    ("problem",),
    ("exchange", "scaling"),
    ALGORITHMS,
    ("workflow",),
    ("report",),
    ("stages",),
    ("studies",),
    ("cli",),
    ("__init__", "__main__"),
)
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


def imports():
    """(file, its package, imported name) for every import, those inside functions too."""
    for path in sorted(SOURCE.rglob("*.py")):
        package = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, package, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from ((path, package, f"{node.module}.{alias.name}") for alias in node.names)


def test_no_package_imports_one_above_it():
    upward = []
    for path, package, name in imports():
        assert package in HEIGHT, f"{package} has no layer"
        top, _, rest = name.partition(".")
        if top == "odebayes" and rest != "__version__":
            # The public names, such as odebayes.fit, are those of the stages.
            height = HEIGHT.get(rest.partition(".")[0], HEIGHT["stages"])
            if height > HEIGHT[package]:
                upward.append(f"{path.relative_to(SOURCE)} imports {name}")
    assert upward == []


def test_algorithms_know_no_model_format_or_file():
    foreign = ("amici", "libsbml", "pathlib", "matplotlib")
    assert [
        f"{path.relative_to(SOURCE)} imports {name}"
        for path, package, name in imports()
        if package in ALGORITHMS and name.startswith(foreign)
    ] == []


def test_the_yardsticks_are_for_tests_and_benchmarks():
    yardsticks = {"petab", "pypesto", "fides", "roadrunner", "dynesty"}
    assert [str(path) for path, _, name in imports() if name.split(".")[0] in yardsticks] == []
