"""The fits of many groups, a row each."""

from dataclasses import replace

import numpy as np

from squarely.language import said, tr
from squarely.linear.groups import Groups
from squarely.tables import Table
from squarely.views.blocks import Block, Notes, Paragraph
from squarely.views.dispatch import summary
from squarely.views.summaries.linear import design_notes, read_note
from squarely.views.tables import cell, grid

_FAILURES = 20  # that are listed


@summary.register
def groups(fits: Groups, reading: bool = True) -> list[Block]:
    table = fits.table()
    # By place, since a term may be named like a score: group, n, terms, their errors, scores.
    columns = table.columns
    terms = columns[2 : 2 + (len(columns) - 5) // 2]
    shown = grid(Table({name: table[name] for name in (*columns[:2], *terms, *columns[-3:])}))
    headings = [fits.by, "n", *(cell("term", term) for term in terms), tr("Sigma"), "R²", "RMSE"]
    notes = [
        tr("No fit for {group}. {reason}", group=group, reason=said(reason))
        for group, reason in list(fits.failed.items())[:_FAILURES]
    ]
    if len(fits.failed) > _FAILURES:
        notes.append(tr("Groups with no fit, in all: {n:,}.", n=len(fits.failed)))
    if fits.dropped:
        notes.append(
            tr("Rows dropped for a missing value or a weight of 0: {n:,}.", n=fits.dropped)
        )
    if fits.ungrouped:
        notes.append(tr("Rows dropped for having no {by}: {n:,}.", by=fits.by, n=fits.ungrouped))
    if any(np.isnan(table[name]).any() for name in terms):
        notes.append(tr("A NaN coefficient is aliased: that group's rows cannot tell its effect."))
    if fits.design.categories:
        notes.append(tr("A category's baseline is its first level within each group."))
    notes += design_notes(fits)
    if reading and fits.notes:
        notes.append(read_note(fits.notes))
    title = tr("{formula}, for each {by}", formula=fits.design.formula, by=fits.by)
    return [Paragraph(title), replace(shown, headings=headings), Notes(notes)]
