from odebayes.cli.shared import By, Out, ProblemArgument, Scheduler, Seed, Starts, Workers, finish


def command(
    problem: ProblemArgument,
    out: Out,
    starts: Starts = None,
    by: By = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the best parameters, from many random starts."""
    import odebayes as ob

    given = {name: value for name, value in {"starts": starts, "by": by}.items() if value}
    fit = ob.fit(ob.load(problem), seed=seed, out=out, workers=workers, executor=scheduler, **given)
    finish(out, fit)
