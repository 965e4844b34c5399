"""A table is its own summary."""

from squarely.tables import Table
from squarely.views.blocks import Block
from squarely.views.dispatch import summary
from squarely.views.tables import grid


@summary.register
def table(found: Table) -> list[Block]:
    return [grid(found)]
