"""The entry point of `hman`, and its exit statuses."""

import importlib
import pkgutil
import sys

import typer

from hman_control.cli import commands
from hman_drivers.errors import HmanError, InputError

BAD_INPUT, FAULT, INTERRUPTED = 2, 3, 130

COMMANDS = tuple(module.name for module in pkgutil.iter_modules(commands.__path__))


def build_app(names: tuple[str, ...]) -> typer.Typer:
    """Return the application with these commands."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )

    @app.callback()
    def hman() -> None:
        """Record how a person traces a curve, learn their style, and trace with them."""

    for name in names:
        app.command(name)(getattr(importlib.import_module(f"{commands.__name__}.{name}"), name))
    return app


def main() -> None:
    """Run the command line, turning each expected error into one message and a status."""
    called = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    try:
        build_app(called or COMMANDS)(prog_name="hman")
    except HmanError as error:
        print(f"hman: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAULT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
