"""The `squarely` command. Each command imports what it needs, so that `--help` is instant."""

import typer

from squarely.cli import classic, descend, explain, fit, inference, penalised, saved, updating
from squarely.cli.running import run
from squarely.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (fit, saved, updating, inference, explain, descend, penalised, classic):
    for command in module.COMMANDS:
        app.command(context_settings=getattr(command, "settings", None))(command)


def _version(asked: bool) -> None:
    if asked:
        print(f"squarely {__version__}")
        raise typer.Exit


@app.callback()
def squarely(
    version: bool = typer.Option(False, "--version", callback=_version, help="Show the version."),
) -> None:
    """Linear regression that is exact, fast, and reads the files that you have.

    \b
    Example:
      squarely fit "dist ~ speed" cars.csv
    """


def main() -> None:
    run(app)
