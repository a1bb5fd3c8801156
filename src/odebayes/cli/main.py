"""Finds the commands, and turns how one ends into an exit status."""

import pkgutil
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from odebayes import __version__
from odebayes.cli import commands
from odebayes.errors import OdeBayesError

BAD_INPUT = 2
# The order of work, for the help. Other commands follow by name.
FIRST = ("analyze", "init", "check", "fit", "profile", "sample", "predict", "evidence", "compare")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"odebayes {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Calibrate and compare ODE models in systems biology.

    Start with: odebayes analyze zirconium-hmgu --out runs/demo

    Exit status: 0 done, 2 bad input, 3 finished but unreliable, 1 a bug.
    """


def application() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [n for n in FIRST if n in found] + [n for n in found if n not in FIRST]:
        app.command(name)(import_module(f"{commands.__name__}.{name}").command)
    return app


def _stop(number: int, _: object) -> None:
    """Unwinds the stack, which ends the workers and releases the run directory."""
    signal.signal(number, signal.SIG_DFL)
    raise _Stopped(number)


class _Stopped(BaseException):
    pass


def main() -> None:
    signal.signal(signal.SIGINT, _stop)
    signal.signal(signal.SIGTERM, _stop)
    try:
        application()(prog_name="odebayes")
    except OdeBayesError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except _Stopped as stop:
        print("Stopped. Run the same command again to resume.", file=sys.stderr)
        sys.exit(128 + stop.args[0])
