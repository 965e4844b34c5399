"""A fit's diagnostics in words: each finding with its advice, then the figures behind them."""

import math
from collections.abc import Sequence

from squarely.language import said, sentences, tr
from squarely.linear.checks import Check, Finding
from squarely.linear.checks.wording import place
from squarely.views.blocks import Block, Figures, Grid, Paragraph
from squarely.views.dispatch import summary
from squarely.views.text import number, p_value

_LISTED = 10  # influential rows


@summary.register
def check(found: Check) -> list[Block]:
    words = [(f.title, status(f), sentences(f.verdict, f.advice)) for f in found.findings]
    blocks: list[Block] = [Paragraph(headline(found)), Figures(words)]
    if made := [each for each in found.findings if each.status != "skipped"]:
        blocks.append(figures(made))
    return [*blocks, influential(found)] if len(found.influential) else blocks


def headline(found: Check) -> str:
    if all(each.status == "skipped" for each in found.findings):
        return tr("No check could be made.")
    if (count := len(found.warnings)) > 1:
        return tr("Checks of {n:,} rows: {count} warnings.", n=found.n, count=count)
    if count:
        return tr("Checks of {n:,} rows: 1 warning.", n=found.n)
    return tr("Checks of {n:,} rows: no warnings.", n=found.n)


def status(finding: Finding) -> str:
    words = {"ok": tr("ok"), "note": tr("note"), "warning": tr("WARNING"), "skipped": tr("skipped")}
    return words[finding.status]


def figures(findings: Sequence[Finding]) -> Grid:
    columns = {
        tr("check"): [each.title for each in findings],
        tr("test"): [said(each.test) for each in findings],
        tr("statistic"): [number(each.statistic, 4) for each in findings],
        "p": ["" if math.isnan(each.p) else p_value(each.p) for each in findings],
    }
    return Grid.of(columns, left=[1])


def influential(found: Check) -> Grid:
    table = found.influential
    headings = {
        "residual": tr("residual"),
        "leverage": tr("leverage"),
        "studentized": tr("studentised"),
        "cooks": tr("Cook's distance"),
    }
    columns = {
        heading: [number(each, 3) for each in table[name][:_LISTED]]
        for name, heading in headings.items()
    }
    return Grid.of({tr("rows to look at"): list(map(place, table["where"][:_LISTED])), **columns})
