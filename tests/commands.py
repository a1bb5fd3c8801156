"""The command line, run in the test's own process."""

from typer.testing import CliRunner

from odebayes.cli.main import application


def invoke(*words):
    """The result has `exit_code` and `output`. Bad input raises, as it does in Python."""
    return CliRunner().invoke(application(), list(map(str, words)), catch_exceptions=False)
