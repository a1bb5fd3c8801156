from odebayes.errors import OdeBayesError


def command() -> None:
    """Check that this machine can compile models and run workers."""
    from odebayes.workflow.toolchain import CHECKS

    failed: list[str] = []
    for number, (name, check) in enumerate(CHECKS.items(), 1):
        if failed and number == len(CHECKS):
            break
        try:
            print(f"ok      {name}: {check()}", flush=True)
        except OdeBayesError as error:
            print(f"FAILED  {name}: {error}", flush=True)
            failed.append(name)
    if failed:
        raise OdeBayesError(f"This machine is not ready. See above: {', '.join(failed)}.")
