"""The commands, in the order that `--help` lists them."""

import click

from squarely.cli import classic, explain, fit, inference, saved, searched, updating
from squarely.version import __version__


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrder,
    commands=[
        *(fit.fit, saved.predict, saved.score, updating.update, updating.merge),
        *(inference.invert, inference.compare, explain.explain),
        *(searched.descend, searched.ridge, searched.lasso),
        *(classic.logistic, classic.knn, classic.tree, classic.kmeans, classic.pca),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
    epilog="Each command has its own --help. The examples' tables are in Squarely's examples/.",
)
@click.version_option(__version__, message="squarely %(version)s")
def app() -> None:
    """Linear regression that is exact, fast, and reads the files that you have.

    \b
    Example:
      squarely fit "dist ~ speed" cars.csv
    """
