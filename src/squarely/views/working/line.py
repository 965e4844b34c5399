"""The working for one feature: from the loss to the slope and intercept, by hand."""

import numpy as np

from squarely.language import sentences, tr
from squarely.linear.working import Line
from squarely.views.blocks import Block, Paragraph
from squarely.views.summaries.linear import equation
from squarely.views.text import number
from squarely.views.working.maths import Maths
from squarely.views.working.rounding import Rounded
from squarely.views.working.sheet import Section, Sheet


class ByHand:
    """Without an intercept the same steps hold, with 0 for b and for both means."""

    def __init__(self, sheet: Sheet, line: Line) -> None:
        self.sheet, found, steps = sheet, sheet.found, sheet.steps
        x, v = found.rows.x[:, -1], found.rows.weights
        dx, dy = x - line.centre, found.rows.y - found.centre
        spread, slope = (line.sxx / found.weight).sqrt(), found.coef[-1]
        self.x, self.sum_x = Rounded.data(x), Rounded(found.gram[0, -2], spread)
        self.mean_x = Rounded(line.centre, spread)
        self.dx, self.dy = Rounded.column(dx, spread), Rounded.column(dy, found.spread)
        self.products = Rounded.column(v * dx * dy, max(v) * spread * found.spread)
        self.squares = Rounded.column(v * dx * dx)
        self.sxx, self.sxy = Rounded(line.sxx), Rounded(line.sxy, (line.sxx * found.total).sqrt())
        self.w = Rounded(slope, found.spread / spread)
        cancelling = abs(found.centre) + abs(slope * line.centre) + found.spread
        self.b = Rounded(found.coef[0] * sheet.intercept, cancelling)
        if sheet.intercept:
            steps.line(self.mean_x, np.divide, self.sum_x, sheet.weight)
            steps.cells(self.dx, np.subtract, self.x, self.mean_x)
            steps.cells(self.dy, np.subtract, sheet.y, sheet.mean_y)
            steps.line(self.b, lambda y, w, x: y - w * x, sheet.mean_y, self.w, self.mean_x)
        across, up = (self.dx, self.dy) if sheet.intercept else (self.x, sheet.y)
        steps.cells(self.products, lambda v, dx, dy: v * dx * dy, sheet.weights, across, up)
        steps.cells(self.squares, lambda v, dx: v * dx * dx, sheet.weights, across)
        sheet.sums((self.sxy, self.products), (self.sxx, self.squares))
        steps.line(self.w, np.divide, self.sxy, self.sxx)
        steps.cells(sheet.fitted, lambda w, x, b: w * x + b, self.w, self.x, self.b)
        self._xy, self._xx = (
            (f"{sheet.v}(x − x̄)(y − ȳ)", f"{sheet.v}(x − x̄)²")
            if sheet.intercept
            else (f"{sheet.v_}x·y", f"{sheet.v_}x²")
        )
        self._slope = f"w = {{Σ{self._xy}}}/{{Σ{self._xx}}}"

    def opening(self) -> str:
        x, y = self.sheet.found.terms[-1], self.sheet.target
        return sentences(
            tr("Least squares finds the straight line that passes closest to the points."),
            tr("Here x is {x} and y is {y}.", x=x, y=y) * ((x, y) != ("x", "y")),
        )

    def sections(self) -> list[Section]:
        sheet, rule = self.sheet, f"ŷ = {self.w} × x"
        if sheet.intercept:
            rule += f" + {self.b}".replace("+ -", "− ")
        return [
            self._loss(),
            self._derivatives(),
            *([self._means()] if sheet.intercept else []),
            self._sums(),
            self._answer(),
            sheet.residuals([("x", self.x)], rule),
            sheet.scores(),
        ]

    def _loss(self) -> Section:
        v, b = self.sheet.v, self.sheet.intercept
        line = (
            tr("A line with slope w and intercept b predicts ŷ for each x.")
            if b
            else tr("With no intercept the line passes through 0, so only its slope w is unknown.")
        )
        loss = tr(
            "Each point misses the line by the vertical distance y − ŷ. The loss L adds up the "
            "squares of the misses, so that those above and below can't cancel. The best line "
            "has the least loss."
        )
        formulas = f"ŷ = w·x{' + b' * b}", f"L = Σ{v}(y − ŷ)² = Σ{v}(y − w·x{' − b' * b})²"
        return tr("The loss"), [Paragraph(sentences(line, loss)), Maths(*formulas)]

    def _derivatives(self) -> Section:
        v, b = self.sheet.v, self.sheet.intercept
        by_w = f"{{∂L}}/{{∂w}} = -2 Σ{self.sheet.v_}x(y − w·x{' − b' * b}) = 0"
        if not b:
            bowl = tr("The loss is shaped like a bowl, and at the bottom its derivative is 0.")
            return tr("Where the loss is least"), [Paragraph(bowl), Maths(by_w, self._slope)]
        return tr("Where the loss is least"), [
            Paragraph(
                tr(
                    "The loss is shaped like a bowl. At the bottom it is level whichever way w or "
                    "b moves, so both of its derivatives are 0."
                )
            ),
            Maths(f"{{∂L}}/{{∂b}} = -2 Σ{v}(y − w·x − b) = 0", by_w),
            Paragraph(
                tr(
                    "The first says that the line passes through the means, x̄ and ȳ, which gives "
                    "b. Putting that b into the second gives w."
                )
            ),
            Maths("b = ȳ − w·x̄", self._slope),
        ]

    def _means(self) -> Section:
        sheet = self.sheet
        mean = sheet.quotient("x̄", f"Σ{sheet.v_}x", self.sum_x, self.mean_x)
        return tr("The means"), [Maths(mean, sheet.mean_of_y())]

    def _sums(self) -> Section:
        sheet, worked = self.sheet, {self._xy: self.products, self._xx: self.squares}
        if sheet.intercept:
            worked = {"x − x̄": self.dx, "y − ȳ": self.dy} | worked
        table = sheet.table([("x", self.x), ("y", sheet.y)], worked, (self.sxy, self.sxx))
        sums = Maths(f"Σ{self._xy} = {self.sxy}", f"Σ{self._xx} = {self.sxx}")
        if not sheet.intercept:
            return tr("The sums"), [table, sums]
        text = tr(
            "Take its mean from each value, multiply, and add up. A product is positive where x "
            "and y are on the same side of their means."
        )
        return tr("The deviations from the means"), [Paragraph(text), table, sums]

    def _answer(self) -> Section:
        sheet, w = self.sheet, self.w
        formulas = [f"{self._slope} = {{{self.sxy}}}/{{{self.sxx}}} = {w}"]
        names = {"x": sheet.found.terms[-1], "y": sheet.target}
        slope, start = float(w.printed[0]), number(float(self.b.printed[0]), 4)
        among, _, monomial = sheet.fit.coding.basis.columns[-1]
        if among and not monomial and sheet.intercept:
            meaning = tr(
                "So w is how far the mean {y} of this level is from the baseline's.", y=sheet.target
            )
        elif not slope:
            meaning = tr("The line is flat: it predicts the same {y} for every {x}.", **names)
        elif slope > 0:
            by = number(slope, 4)
            meaning = tr("When {x} is 1 higher, the predicted {y} is {by} higher.", by=by, **names)
        else:
            by = number(-slope, 4)
            meaning = tr("When {x} is 1 higher, the predicted {y} is {by} lower.", by=by, **names)
        if sheet.intercept:
            formulas.append(f"b = ȳ − w·x̄ = {sheet.mean_y} − {w:()} × {self.mean_x:()} = {self.b}")
            at_zero = tr("Where {x} is 0, the line is at {b}.", x=names["x"], b=start)
            meaning = sentences(meaning, at_zero)
        written = [format(self.b)] * sheet.intercept + [format(w)]
        blocks: list[Block] = [Maths(*formulas), equation(sheet.fit, written), Paragraph(meaning)]
        return tr("The slope and the intercept") if sheet.intercept else tr("The slope"), blocks
