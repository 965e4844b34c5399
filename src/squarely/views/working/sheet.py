"""What every working has: the data's columns, the residuals, and the four scores."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

import numpy as np

from squarely.language import sentences, tr
from squarely.linear.estimate import Estimate
from squarely.linear.working import FIRST, LAST, Working
from squarely.views.blocks import Block, Grid, Paragraph
from squarely.views.summaries.linear import r2_meaning
from squarely.views.text import number
from squarely.views.working.maths import Maths
from squarely.views.working.rounding import Rounded, Steps

Section = tuple[str, list[Block]]  # a step's title, and its content


class Sheet:
    """The figures, and the steps between them. Write nothing out until the steps are settled."""

    def __init__(self, fit: Estimate, found: Working) -> None:
        self.fit, self.found, self.steps = fit, found, Steps()
        self.target, self.intercept = str(fit.design.formula.target), fit.design.formula.intercept
        self.weighted, self.whole = fit.design.weights is not None, len(found.rows.y) == fit.n
        # How the formulas write a row's weight before a bracket or a letter, and their sum.
        self.v, self.v_, self.n = ("v", "v·", "Σv") if self.weighted else ("", "", "n")
        rows = found.rows
        self.y, self.weights = Rounded.data(rows.y), Rounded.data(rows.weights)
        self.weight, self.sum_y = Rounded(found.weight), Rounded(found.gram[0, -1], found.spread)
        self.mean_y = Rounded(found.centre, found.spread)
        self.fitted = Rounded.column(rows.y - rows.residuals, found.spread)
        self.e = Rounded.column(rows.residuals, found.rmse or found.spread)
        self.squares = Rounded.column(rows.weights * rows.residuals**2)
        self.sizes = Rounded.column(rows.weights * abs(rows.residuals), found.rmse)
        self.spreads = Rounded.column(rows.weights * (rows.y - found.centre) ** 2)
        self.loss, self.absolute = Rounded(found.loss), Rounded(found.absolute)
        self.total, self.mse = Rounded(found.total), Rounded(found.mse)
        self.rmse, self.mae = Rounded(found.rmse), Rounded(found.mae)
        self.r2 = Rounded(found.r2, Decimal("0.1"))
        while found.loss and self.r2.printed[0] == 1 and self.r2.can_grow:
            self.r2.grow()
        self._link()

    def _link(self) -> None:
        steps, v = self.steps, self.weights
        if self.intercept:
            steps.line(self.mean_y, np.divide, self.sum_y, self.weight)
        steps.cells(self.e, np.subtract, self.y, self.fitted)
        steps.cells(self.squares, lambda v, e: v * e * e, v, self.e)
        steps.cells(self.sizes, lambda v, e: v * abs(e), v, self.e)
        steps.cells(self.spreads, lambda v, y, mean: v * (y - mean) ** 2, v, self.y, self.mean_y)
        self.sums((self.loss, self.squares), (self.absolute, self.sizes))
        self.sums((self.total, self.spreads), (self.weight, v))
        steps.line(self.mse, np.divide, self.loss, self.weight)
        steps.line(self.rmse, np.sqrt, self.mse)
        steps.line(self.mae, np.divide, self.absolute, self.weight)
        if self.found.total:
            steps.line(self.r2, lambda loss, total: 1 - loss / total, self.loss, self.total)

    def sums(self, *pairs: tuple[Rounded, Rounded]) -> None:
        """Totals and their columns, which a reader can add up only if every row is shown."""
        for total, column in pairs if self.whole else ():
            self.steps.total(total, column)

    def table(
        self,
        data: Sequence[tuple[str, Rounded]],
        worked: Mapping[str, Rounded] | None = None,
        totals: Sequence[Rounded] = (),
    ) -> Grid:
        """The shown rows' data and weights, then `worked`, whose last columns have `totals`."""
        columns = [*data, *[("v", self.weights)] * self.weighted, *(worked or {}).items()]
        numbers = list(map(str, self.found.rows.numbers))
        rows = list(zip(numbers, *(each.cells() for _, each in columns), strict=True))
        note = ""
        if not self.whole:
            rows.insert(FIRST, ("…",) * (len(columns) + 1))
            note = sentences(
                tr("These are the first {first} rows and the last {last}.", first=FIRST, last=LAST),
                tr("The sums are of all {n:,}.", n=self.fit.n) if totals else "",
            )
        if totals:
            rows.append(("Σ", *[""] * (len(columns) - len(totals)), *map(format, totals)))
        return Grid([tr("row"), *(name for name, _ in columns)], rows, note, total=bool(totals))

    def quotient(self, name: str, rule: str, total: Rounded, mean: Rounded) -> str:
        """The formula of a mean, then its figures."""
        return f"{name} = {{{rule}}}/{{{self.n}}} = {{{total}}}/{{{self.weight}}} = {mean}"

    def mean_of_y(self) -> str:
        return self.quotient("ȳ", f"Σ{self.v_}y", self.sum_y, self.mean_y)

    def residuals(self, data: Sequence[tuple[str, Rounded]], rule: str) -> Section:
        text = sentences(
            tr("A residual e is what the model misses by: the real y less the predicted ŷ."),
            tr("The sum of their squares is the loss, now as small as it can be."),
            tr("The last column is for R²."),
        )
        worked = {"ŷ": self.fitted, "e": self.e, f"{self.v_}e²": self.squares}
        worked |= {f"{self.v}|e|": self.sizes, self._baseline: self.spreads}
        table = self.table([*data, ("y", self.y)], worked, (self.loss, self.absolute, self.total))
        return tr("The residuals"), [Paragraph(text), Maths(rule, "e = y − ŷ"), table]

    def scores(self) -> Section:
        squares = f"Σ{self.v_}e²"
        rmse, mae, target = _short(self.found.rmse), _short(self.found.mae), self.target
        return tr("How good is the fit?"), [
            Maths(self.quotient("MSE", squares, self.loss, self.mse)),
            Paragraph(
                tr(
                    "The mean squared error is in the units of {target}, squared. Squaring makes "
                    "a large miss count for much more than a small one.",
                    target=target,
                )
            ),
            Maths(f"RMSE = √{{MSE}} = √{{{self.mse}}} = {self.rmse}"),
            Paragraph(
                tr(
                    "The root mean squared error is back in the units of {target}: a typical "
                    "prediction misses by about {rmse}.",
                    target=target,
                    rmse=rmse,
                )
            ),
            Maths(self.quotient("MAE", f"Σ{self.v}|e|", self.absolute, self.mae)),
            Paragraph(
                tr(
                    "The mean absolute error is also in the units of {target}: the average miss "
                    "is {mae}. One large miss sways it less than it does RMSE.",
                    target=target,
                    mae=mae,
                )
            ),
            *self._r2(f"R² = 1 − {{{squares}}}/{{Σ{self._baseline}}}"),
        ]

    @property
    def _baseline(self) -> str:
        return f"{self.v}(y − ȳ)²" if self.intercept else f"{self.v_}y²"

    def _r2(self, rule: str) -> list[Block]:
        if self.found.total:
            rule += f" = 1 − {{{self.loss}}}/{{{self.total}}} = {self.r2}"
        meaning = r2_meaning(self.target, self.fit.r2, self.intercept)
        guess = _short(self.found.spread)
        compared = (
            tr(
                "It compares the loss with that of always guessing the mean, which has an RMSE "
                "of {rmse}: 1 is a perfect fit, and 0 is no better than the guess.",
                rmse=guess,
            )
            if self.intercept
            else tr("It compares the loss with that of always guessing 0.")
        )
        here = tr("In this case: {meaning}.", meaning=meaning)
        return [Maths(rule), Paragraph(sentences(tr("R² has no unit."), compared, here))]


def _short(value: Decimal) -> str:
    return number(float(value), 3)
