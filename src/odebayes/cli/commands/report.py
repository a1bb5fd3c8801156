from odebayes.cli.shared import RunArgument


def command(directory: RunArgument) -> None:
    """Write report.html from what a run has saved, even while it is running."""
    from odebayes.stages.saved import Run

    run = Run(directory)
    print(run)
    print(f"Report: {run.report().absolute()}")
