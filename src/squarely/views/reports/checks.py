"""A fit's checks as part of its report: the verdicts, then the plots that they can be seen in."""

import numpy as np

from squarely.language import listed, sentences, tr
from squarely.linear.checks import Check
from squarely.views.blocks import Grid, Notes, Paragraph
from squarely.views.dispatch import show
from squarely.views.plots.checks import charts
from squarely.views.reports.page import Part, Widget
from squarely.views.reports.pictures import Gallery


def parts(found: Check) -> list[Part]:
    badges = {
        "ok": ("good", tr("Passed")),
        "note": ("", tr("Note")),
        "warning": ("bad", tr("Warning")),
        "skipped": ("", tr("Skipped")),
    }
    verdicts = [
        (*badges[each.status], each.title, sentences(each.verdict, each.advice))
        for each in found.findings
    ]
    rule = tr(
        "A check warns only of a fault that is both unlikely by chance and large enough to matter."
    )
    shown: list[Part] = [Paragraph(rule), Widget("verdicts", [verdicts])]
    if np.isfinite(found.sample.standardized).any():
        shown += [Gallery(charts(found)), Notes(_notes(found))]
    return shown + [block for block in show("summary", found) if isinstance(block, Grid)]


def caution(found: Check) -> str:
    """A sentence for the top of the report, so that nobody takes the finding without it."""
    if not found.warnings:
        return ""
    names = listed(each.title.lower() for each in found.warnings)
    return tr(
        "Read the checks below before relying on this: not all passed ({names}).", names=names
    )


def _notes(found: Check) -> list[str]:
    notes = [tr("Rings mark the rows that a check warns of.")] if len(found.influential) else []
    if len(found.sample) < found.n:
        notes.append(
            tr(
                "The checks use all {total:,} rows. The plots show {shown:,}: a random sample, "
                "and the most extreme.",
                total=found.n,
                shown=len(found.sample),
            )
        )
    return notes
