"""A calibration, and the test of a hypothesis, in words and figures."""

import math

import numpy as np

from squarely.language import tr
from squarely.linear.calibration import Calibration
from squarely.linear.hypotheses import Test
from squarely.views.blocks import Block, Grid, Notes
from squarely.views.dispatch import summary
from squarely.views.tables import grid
from squarely.views.text import number, p_is

_SHOWN = 200  # measurements, past which they are shown as any long table is


@summary.register
def calibration(found: Calibration) -> list[Block]:
    table = found.table()
    if len(table) > _SHOWN:
        return [grid(table), Notes(calibration_notes(found))]
    rows = [[number(row["y"], 10), *_answer(row["x"], row["lower"], row["upper"])] for row in table]
    headings = [found.target, found.feature, tr("lower"), tr("upper")]
    blocks: list[Block] = [Grid(headings, rows, table.note), Notes(calibration_notes(found))]
    if found.in_days:
        dates = np.datetime_as_string(np.reshape(found.dates(), (3, -1)).T, "s").tolist()
        rows = [[row[0], *each] for row, each in zip(rows, dates, strict=True)]
        blocks.append(
            Grid(headings, rows, tr("The same, if {name} is a date.", name=found.feature))
        )
    return blocks


def calibration_notes(found: Calibration) -> list[str]:
    notes, names = [], {"feature": found.feature, "target": found.target}
    if found.transformed:
        notes.append(
            tr(
                "The model is {formula}, but these are values of {target} and {feature}.",
                formula=found.formula,
                **names,
            )
        )
    if found.in_days:
        notes.append(
            tr("Times ({names}) are in days; dates count from 1970-01-01 UTC.", names=found.feature)
        )
    if np.isinf([found.lower, found.upper]).any():
        notes.append(
            tr(
                "An interval is unbounded: at this level, {target} changes too little with "
                "{feature} to set a limit.",
                **names,
            )
        )
    if (np.isnan(found.lower) & ~np.isnan(found.x)).any():
        notes.append(tr("The fit's errors are undefined, so there is no interval."))
    if np.any(found.extrapolated):
        notes.append(tr("An answer is beyond the fitted range, where the line may not hold."))
    return notes


def _answer(x: float, lower: float, upper: float) -> list[str]:
    """With enough digits to tell the ends apart, as calendar years and timestamps need."""
    narrowness = abs(x) / (upper - lower) if 0 < upper - lower < abs(x) else 1.0
    digits = 10 if upper == lower else min(max(6, 3 + math.ceil(math.log10(narrowness))), 17)
    return [number(each, digits) for each in (x, lower, upper)]


@summary.register
def hypothesis(found: Test) -> list[Block]:
    columns = {
        tr("hypothesis"): found.equations,
        tr("left less right"): [number(each) for each in found.estimate],
        tr("std. error"): [number(each, 4) for each in found.std_err],
        "t": [number(each, 3) for each in found.t],
    }
    figures = f"F({found.df}, {found.df_error}) = {number(found.f)}, p {p_is(found.p)}"
    if math.isnan(found.p):
        verdict = tr("The fit's errors are 0 or undefined here, so there is no test.")
    elif found.p < 0.05:
        verdict = tr("The data speaks against the hypothesis, at the 5% level.")
    else:
        verdict = tr("The data does not rule the hypothesis out, at the 5% level.")
    notes = [figures, verdict]
    if found.se == "cluster":
        notes.append(tr("The test uses clustered standard errors."))
    elif found.se != "classical":
        notes.append(tr("The test uses robust {kind} standard errors.", kind=found.se))
    return [Grid.of(columns), Notes(notes)]
