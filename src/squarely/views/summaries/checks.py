"""A fit's diagnostics in words: each finding with its advice, then the figures behind them."""

import math
from collections.abc import Sequence

from squarely.language import said, sentences, tr
from squarely.linear.checks import Check, Finding, Statistic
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
        blocks.append(figures(made, found.breusch_pagan))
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


def figures(findings: Sequence[Finding], breusch_pagan: Statistic | None = None) -> Grid:
    rows = []
    for each in findings:
        tests = [(said(each.test), each.statistic, each.p)]
        if each.name == "spread" and breusch_pagan:
            tests.append(("Breusch-Pagan", breusch_pagan.statistic, breusch_pagan.p))
        for test, statistic, p in tests:
            rows.append(
                [each.title, test, number(statistic, 4), "" if math.isnan(p) else p_value(p)]
            )
    return Grid([tr("check"), tr("test"), tr("statistic"), "p"], rows, left=[1])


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
