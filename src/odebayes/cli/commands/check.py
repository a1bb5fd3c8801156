import typer

from odebayes.cli.shared import UNRELIABLE, ProblemArgument, Seed


def command(problem: ProblemArgument, seed: Seed = 0) -> None:
    """List every fault in a problem; if there is none, test its gradient."""
    import odebayes as ob

    print(result := ob.check(problem, seed=seed))
    if not result.reliable:
        raise typer.Exit(UNRELIABLE)
