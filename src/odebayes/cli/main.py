"""Finds the commands, and turns how one ends into an exit status."""

import atexit
import gc
import os
import pkgutil
import signal
import sys
from contextlib import suppress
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

    \b
    To try it:      odebayes analyze zirconium-hmgu --out runs/demo
    On your data:   odebayes init model.xml data.xlsx --out mine
                    odebayes analyze mine --out runs/mine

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
        command = import_module(f"{commands.__name__}.{name}").command
        # Without `short_help`, a long first line is cut off.
        app.command(name, short_help=(command.__doc__ or "").partition("\n")[0])(command)
    return app


def _stop(number: int, _: object) -> None:
    """Leaves at once. A run is safe against that, whereas an exception can be swallowed."""
    with suppress(OSError):
        os.write(2, b"\nStopped. Run the same command again to resume.\n")
    os._exit(128 + number)


def main() -> None:
    signal.signal(signal.SIGINT, _stop)
    signal.signal(signal.SIGTERM, _stop)
    # The libraries' objects are no garbage, yet looking through them takes half a second
    # while they are imported, and as long again when Python exits.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    try:
        application()(prog_name="odebayes")
    except OdeBayesError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
