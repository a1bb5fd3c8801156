from typing import Annotated

import typer

from odebayes.cli.shared import Out, ProblemArgument, finish


def command(
    problem: ProblemArgument,
    out: Out,
    time: Annotated[bool, typer.Option(help="Decouple the time scale too.")] = True,
) -> None:
    """Find scalings that no data can detect, and write the decoupled problem."""
    import odebayes as ob
    from odebayes.workflow.handover import hand_over

    result = ob.scalings(ob.load(problem), time=time, out=out)
    offered = {"decoupled": len(result.substitutions), "reduced": any(result.invariances["fix"])}
    for name, differs in offered.items():
        if differs:
            folder = out / "scalings" / name
            hand_over(folder, getattr(result, name).tables.files())
            print(f"The {name} problem: {folder / 'problem.yaml'}")
    finish(out, result)
