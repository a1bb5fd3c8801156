from odebayes.cli.shared import Out, ProblemArgument, Scheduler, Seed, Starts, Workers, finish


def command(
    problem: ProblemArgument,
    out: Out,
    starts: Starts = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the best parameters, from many random starts."""
    from odebayes.problem.loading import load
    from odebayes.stages.fit import fit

    count = {} if starts is None else {"starts": starts}
    finish(
        out, fit(load(problem), seed=seed, out=out, workers=workers, executor=scheduler, **count)
    )
