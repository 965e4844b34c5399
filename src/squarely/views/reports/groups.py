"""The report of one fit for each group."""

import os
from typing import Any

from squarely.language import tr
from squarely.linear.groups import Groups
from squarely.views.blocks import Paragraph
from squarely.views.dispatch import report, show
from squarely.views.plots.groups import charts, omitted
from squarely.views.reports import findings
from squarely.views.reports.linear import python_call
from squarely.views.reports.page import Page, Part, Section, write
from squarely.views.reports.pictures import Gallery


@report.register
def groups(
    fits: Groups,
    path: str | os.PathLike[str],
    x: Any = None,
    y: Any = None,
    *,
    command: str | None = None,
    **options: Any,
) -> None:
    drawn = fits and x is not None
    pictures: list[Part] = (
        [Gallery(charts(fits, x, y, **options)), Paragraph(omitted(fits))] if drawn else []
    )
    by = fits.by_columns[0] if len(fits.by_columns) == 1 else list(fits.by_columns) or ...
    page = Page(
        tr("Linear regression by group"),
        findings.title(fits.design),
        show("summary", fits),
        [Section(tr("The fit in pictures"), pictures)],
        python_call("fit_groups", fits.design, by=by),
    )
    write(path, page, command)
