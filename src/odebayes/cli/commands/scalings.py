from typing import Annotated

import typer

from odebayes.cli.shared import Out, ProblemArgument, finish


def command(
    problem: ProblemArgument,
    out: Out,
    time: Annotated[bool, typer.Option(help="Decouple the time scale too.")] = True,
) -> None:
    """Find scalings that no data can detect, and write the decoupled problem."""
    from odebayes.problem.loading import load
    from odebayes.stages.scalings import scalings
    from odebayes.workflow.files import write_bytes

    result = scalings(load(problem), time=time, out=out)
    offered = {"decoupled": len(result.substitutions), "reduced": any(result.invariances["fix"])}
    for name, differs in offered.items():
        if differs:
            folder = out / "scalings" / name
            for file, content in getattr(result, name).tables.files().items():
                write_bytes(folder / file, content)
            print(f"The {name} problem: {folder / 'problem.yaml'}")
    finish(out, result)
